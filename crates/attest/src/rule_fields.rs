//! A policy as TOML. A key that is not known is an error, so a misspelt rule is never dropped.

use std::collections::BTreeMap;
use std::fmt;

use dcap_qvl::TcbStatus;
use serde::Deserialize;

use crate::claims::TDX_REGISTER_LEN;
use crate::{Measurement, Policy, Product, Tcb};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

/// The rules for each real platform.
#[derive(Debug, Clone, Default)]
pub struct Hardware {
    pub(super) sgx: IntelRules<Digest<32>>,
    pub(super) tdx: IntelRules<Registers>,
    pub(super) snp: AmdRules,
}

impl Policy {
    pub fn from_toml(text: &str) -> Result<Self, PolicyError> {
        let File { simulated, sgx, tdx, snp } = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            PolicyError(format!("line {}: {}", before.split('\n').count(), error.message()))
        })?;
        Ok(Self {
            simulated: simulated.measurements.into_iter().map(|hex| Measurement(hex.0)).collect(),
            allow_remote_simulated: false,
            hardware: Hardware { sgx, tdx, snp },
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    simulated: SimulatedRules,
    sgx: IntelRules<Digest<32>>,
    tdx: IntelRules<Registers>,
    snp: AmdRules,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SimulatedRules {
    measurements: Vec<Hex>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct IntelRules<M> {
    pub measurements: Vec<M>,
    pub tcb_statuses: Option<Vec<TcbStatus>>,
    #[serde(default)]
    pub min_tcb_evaluation: u32,
    pub chips: Option<Vec<Hex>>,
    pub collateral: Option<Url>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AmdRules {
    pub measurements: Vec<Digest<48>>,
    #[serde(default)]
    pub min_tcb: BTreeMap<Product, Levels>,
    #[serde(default)]
    pub waive_alias_check: bool,
    pub chips: Option<Vec<Hex>>,
    pub providers: Option<Vec<String>>,
    pub collateral: Option<Url>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Levels {
    fmc: Option<u8>,
    bootloader: Option<u8>,
    tee: Option<u8>,
    snp: Option<u8>,
    microcode: Option<u8>,
}

impl Levels {
    /// Raising one part must not lower another.
    pub fn or(self, floor: Tcb) -> Tcb {
        Tcb {
            fmc: self.fmc.or(floor.fmc),
            bootloader: self.bootloader.unwrap_or(floor.bootloader),
            tee: self.tee.unwrap_or(floor.tee),
            snp: self.snp.unwrap_or(floor.snp),
            microcode: self.microcode.unwrap_or(floor.microcode),
        }
    }
}

/// MRTD covers only the firmware, so none of these may be left out.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Registers {
    mrtd: Digest<TDX_REGISTER_LEN>,
    rtmr0: Digest<TDX_REGISTER_LEN>,
    rtmr1: Digest<TDX_REGISTER_LEN>,
    rtmr2: Digest<TDX_REGISTER_LEN>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Hex(pub Vec<u8>);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Hex")]
pub(super) struct Digest<const LEN: usize>(Vec<u8>);

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Url(pub String);

impl TryFrom<String> for Hex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        hex::decode(&text).map(Self).map_err(|_| format!("{text:?} is not hexadecimal"))
    }
}

impl<const LEN: usize> TryFrom<Hex> for Digest<LEN> {
    type Error = String;

    fn try_from(hex: Hex) -> Result<Self, String> {
        match hex.0.len() {
            len if len == LEN => Ok(Self(hex.0)),
            len => Err(format!("this measurement must have {LEN} bytes, not {len}")),
        }
    }
}

impl TryFrom<String> for Url {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
        match rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(['?', '#'])) {
            true => Ok(Self(text.trim_end_matches('/').to_owned())),
            false => Err(format!("{text:?} is not a URL such as https://HOST:PORT")),
        }
    }
}

impl<const LEN: usize> From<&Digest<LEN>> for Measurement {
    fn from(digest: &Digest<LEN>) -> Self {
        Self(digest.0.clone())
    }
}

impl From<&Registers> for Measurement {
    fn from(Registers { mrtd, rtmr0, rtmr1, rtmr2 }: &Registers) -> Self {
        Self([mrtd, rtmr0, rtmr1, rtmr2].map(|register| &register.0[..]).concat())
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}
