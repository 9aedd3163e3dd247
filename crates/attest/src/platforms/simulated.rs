//! The simulated platform. Its quotes are unsigned, so only their channel can make them credible.

use serde::Deserialize;

use crate::claims::Vendor;
use crate::rule_fields::Hex;
use crate::{Channel, Claims, Measurement, Platform, Refusal};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SimulatedRules {
    pub measurements: Vec<Hex>,
}

/// Parses a quote that came from the client's own child, or from elsewhere with consent.
pub(crate) fn claims(
    quote: &[u8],
    channel: Channel,
    allow_remote: bool,
) -> Result<Claims, Refusal> {
    match (channel, allow_remote) {
        (Channel::OwnChild, _) | (_, true) => {}
        (Channel::Image, false) => return Err(Refusal::ImageSimulation),
        (Channel::Store, false) => return Err(Refusal::RemoteSimulation),
    }
    let (report_data, measurement) = quote
        .split_first_chunk()
        .filter(|(_, measurement)| measurement.len() == 32)
        .ok_or(Refusal::Malformed)?;
    Ok(Claims {
        platform: Platform::Simulated,
        measurement: Measurement(measurement.to_vec()),
        report_data: *report_data,
        vendor: Vendor::None,
        details: serde_json::Value::Null,
    })
}
