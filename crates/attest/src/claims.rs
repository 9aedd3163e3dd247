//! What a quote says, once its signatures have been checked.

use serde_json::{Map, Value, json};

use crate::vendors::amd::AmdClaims;
use crate::vendors::intel::{IntelClaims, TDX_REGISTER_LEN};
use crate::{Measurement, Platform};

/// The authenticated claims of an enclave that is not in debug mode. A policy has yet to judge
/// them.
#[derive(Debug, Clone)]
pub struct Claims {
    pub(crate) platform: Platform,
    pub(crate) measurement: Measurement,
    pub(crate) report_data: [u8; 64],
    pub(crate) vendor: Vendor,
    /// Further fields for display, on which no decision depends.
    pub(crate) details: Value,
}

/// The claims about the machine, which differ by vendor.
#[derive(Debug, Clone)]
pub(crate) enum Vendor {
    None,
    Intel(IntelClaims),
    Amd(AmdClaims),
}

impl Claims {
    /// Returns the claims as one JSON object. On TDX `measurement` is MRTD alone, and the other
    /// registers have fields of their own.
    pub fn to_json(&self) -> String {
        let measurement = &self.measurement.0;
        let first = measurement.get(..TDX_REGISTER_LEN).unwrap_or(measurement);
        let common = json!({
            "platform": self.platform.to_string(),
            "measurement": hex::encode(first),
            "report_data": hex::encode(self.report_data),
            "debug": false,
        });
        let parts = [common, self.vendor.to_json(), self.details.clone()];
        let fields = parts.iter().filter_map(Value::as_object).flat_map(Map::clone);
        Value::Object(fields.filter(|(_, value)| !value.is_null()).collect()).to_string()
    }
}

impl Vendor {
    fn to_json(&self) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Intel(claims) => json!({
                "tcb_status": claims.status,
                "advisories": claims.advisories,
                "tcb_evaluation": claims.evaluation,
                "chip": hex::encode(&claims.ppid),
                "platform_instance": claims.instance.as_ref().map(hex::encode),
                "miscselect": claims.features.map(|features| format!("{:#x}", features.miscselect)),
                "xfrm": claims.features.map(|features| format!("{:#x}", features.xfrm)),
            }),
            Self::Amd(claims) => json!({
                // AMD publishes patch levels, but does not rate them.
                "tcb_status": "NotRated",
                "product": claims.product.to_string(),
                "reported_tcb": claims.reported_tcb,
                "launch_tcb": claims.launch_tcb,
                "vmpl": claims.vmpl,
                "migration_agent": claims.migration_agent,
                "alias_check": claims.alias_check,
                "chip": claims.chip.as_ref().map(hex::encode),
                "provider": claims.provider,
                "revocation_checked": claims.revocation_checked,
            }),
        }
    }
}
