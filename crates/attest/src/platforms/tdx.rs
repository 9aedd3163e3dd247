//! Intel TDX. The measurement is MRTD followed by RTMR0 to 2, and `dcap` authenticates the quote.

use dcap_qvl::QuoteClaims;
use serde::Deserialize;
use serde_json::json;

use super::Rules;
use super::dcap::{self, IntelRules};
use crate::rule_fields::{Digest, Url};
use crate::vendors::intel::TDX_REGISTER_LEN;
use crate::{Claims, Measurement, Platform, Refusal};

/// The registers' names, in the order in which they make up a [`Measurement`].
const REGISTERS: [&str; 4] = ["mrtd", "rtmr0", "rtmr1", "rtmr2"];

pub(super) type TdxRules = IntelRules<Registers>;

/// One accepted measurement. MRTD covers only the firmware, so every register is required.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registers {
    mrtd: Digest<TDX_REGISTER_LEN>,
    rtmr0: Digest<TDX_REGISTER_LEN>,
    rtmr1: Digest<TDX_REGISTER_LEN>,
    rtmr2: Digest<TDX_REGISTER_LEN>,
}

/// Returns the claims of a verified quote, or `None` if the quote is not TDX's.
pub(super) fn claims(verified: &QuoteClaims) -> Option<Claims> {
    let domain = verified.report.as_td10()?;
    let registers = [domain.mr_td, domain.rt_mr0, domain.rt_mr1, domain.rt_mr2];
    Some(Claims {
        platform: Platform::Tdx,
        measurement: Measurement(registers.concat()),
        report_data: domain.report_data,
        vendor: dcap::vendor(verified, None),
        details: json!({
            "mrtd": hex::encode(domain.mr_td),
            "rtmr0": hex::encode(domain.rt_mr0),
            "rtmr1": hex::encode(domain.rt_mr1),
            "rtmr2": hex::encode(domain.rt_mr2),
            "rtmr3": hex::encode(domain.rt_mr3),
            "td_attributes": hex::encode(domain.td_attributes),
            "fmspc": hex::encode_upper(verified.platform.pck.fmspc),
            "version": verified.header.version,
        }),
    })
}

impl Rules for TdxRules {
    fn measurements(&self) -> Vec<Measurement> {
        self.measurements.iter().map(Into::into).collect()
    }

    fn accepts_any_chip(&self) -> bool {
        self.chips.is_none()
    }

    fn collateral_cache(&self) -> Option<&Url> {
        self.collateral.as_ref()
    }

    fn check_measurement(&self, found: &Measurement) -> Result<(), Refusal> {
        // RTMR2, the last register, is checked first: users copy the registers from the other
        // refusal into their policy, and a zero there would accept any program.
        if found.0.ends_with(&[0; TDX_REGISTER_LEN]) {
            return Err(Refusal::UnmeasuredInitramfs);
        }
        let accepted = self.measurements();
        if accepted.contains(found) { Ok(()) } else { Err(mismatch(found, &accepted)) }
    }

    fn check_machine(&self, claims: &Claims) -> Result<(), Refusal> {
        self.judge(claims)
    }
}

/// Returns a refusal that names the registers in which the nearest accepted measurement differs.
fn mismatch(found: &Measurement, accepted: &[Measurement]) -> Refusal {
    let registers = |measurement: &Measurement| -> Vec<_> {
        let named = REGISTERS.iter().zip(measurement.0.chunks(TDX_REGISTER_LEN));
        named.map(|(name, value)| format!("{name} = \"{}\"", hex::encode(value))).collect()
    };
    let found = registers(found);
    let differences = accepted.iter().map(|entry| {
        registers(entry).into_iter().filter(|register| !found.contains(register)).collect()
    });
    let nearest: Vec<_> = differences.min_by_key(Vec::len).unwrap_or_default();
    Refusal::Measurement {
        found: format!("{{ {} }}", found.join(", ")),
        expected: nearest.join(", "),
    }
}

impl From<&Registers> for Measurement {
    fn from(Registers { mrtd, rtmr0, rtmr1, rtmr2 }: &Registers) -> Self {
        Self([mrtd, rtmr0, rtmr1, rtmr2].map(|register| &register.0[..]).concat())
    }
}
