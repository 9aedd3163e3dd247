//! AMD's processors, patch levels and collateral, and what an SEV-SNP report says about a machine.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The most certificates that are read from a host's table.
const MAX_OFFERED: usize = 8;

/// A line of processors under one root key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Product {
    Milan,
    /// Includes Bergamo and Siena.
    Genoa,
    Turin,
}

/// The security patch level of each firmware component. Only Turin has an `fmc`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tcb {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fmc: Option<u8>,
    pub bootloader: u8,
    pub tee: u8,
    pub snp: u8,
    pub microcode: u8,
}

/// The kind of key that signs a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SigningKey {
    /// The endorsement key of one chip.
    Vcek,
    /// The endorsement key of one cloud provider.
    Vlek,
}

#[derive(Debug, Clone, Default)]
pub struct AmdCollateral {
    /// The VCEK or VLEK, the ASK or ASVK, and the ARK: in DER, in any order.
    pub certificates: Vec<Vec<u8>>,
    /// The ARK's revocation list, in DER. No key is released without it.
    pub revocations: Option<Vec<u8>>,
}

#[derive(Debug, Clone)]
pub(crate) struct AmdClaims {
    pub product: Product,
    pub reported_tcb: Tcb,
    pub launch_tcb: Tcb,
    pub vmpl: u32,
    pub migration_agent: bool,
    pub alias_check: bool,
    /// A VCEK names its chip, and a VLEK its cloud provider.
    pub chip: Option<Vec<u8>>,
    pub provider: Option<String>,
    pub revocation_checked: bool,
}

impl Product {
    pub(crate) const ALL: [Self; 3] = [Self::Milan, Self::Genoa, Self::Turin];

    pub(crate) fn from_cpu(family: u8, model: u8) -> Option<Self> {
        match (family, model) {
            (0x19, 0x00..=0x0f) => Some(Self::Milan),
            (0x19, 0x10..=0x1f | 0xa0..=0xaf) => Some(Self::Genoa),
            (0x1a, 0x00..=0x1f) => Some(Self::Turin),
            _ => None,
        }
    }

    /// Returns how many of the 64 bytes of a report's chip id are used.
    pub(crate) fn chip_len(self) -> usize {
        if self == Self::Turin { 8 } else { 64 }
    }

    /// Returns the levels that fix AMD-SB-3019. Below them a host can load microcode of its own.
    pub(crate) fn floor(self) -> Tcb {
        match self {
            Self::Milan => Tcb { snp: 24, ..Tcb::default() },
            Self::Genoa => Tcb { snp: 23, ..Tcb::default() },
            Self::Turin => Tcb { microcode: 71, ..Tcb::default() },
        }
    }
}

impl Tcb {
    pub(crate) fn decode(product: Product, bytes: [u8; 8]) -> Self {
        match (product, bytes) {
            (Product::Turin, [fmc, bootloader, tee, snp, .., microcode]) => {
                Self { fmc: Some(fmc), bootloader, tee, snp, microcode }
            }
            (_, [bootloader, tee, .., snp, microcode]) => {
                Self { fmc: None, bootloader, tee, snp, microcode }
            }
        }
    }

    /// Compares each component: a later microcode does not make up for an earlier firmware.
    pub(crate) fn is_at_least(self, floor: Self) -> bool {
        let parts =
            |tcb: Self| [tcb.fmc.unwrap_or(0), tcb.bootloader, tcb.tee, tcb.snp, tcb.microcode];
        parts(self).into_iter().zip(parts(floor)).all(|(level, floor)| level >= floor)
    }
}

impl AmdCollateral {
    /// Returns the certificates in a host's table. Each entry is a GUID, an offset and a length,
    /// and an entry of zeros ends the table. The GUIDs are ignored, as each certificate names
    /// itself.
    pub fn in_table(table: &[u8]) -> Vec<Vec<u8>> {
        let entries = table.as_chunks::<24>().0.iter().take_while(|entry| **entry != [0; 24]);
        let certificate = |entry: &[u8; 24]| {
            let number = |at: usize| u32::from_le_bytes(entry.as_chunks().0[at]) as usize;
            table.get(number(4)..)?.get(..number(5))
        };
        entries.take(MAX_OFFERED).filter_map(certificate).flat_map(crate::to_der).collect()
    }
}

impl fmt::Display for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vcek => "VCEK",
            Self::Vlek => "VLEK",
        })
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Prints the levels in a policy's syntax.
impl fmt::Display for Tcb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fmc, bootloader, tee, snp, microcode } = self;
        let fmc = fmc.map(|level| format!("fmc = {level}, ")).unwrap_or_default();
        write!(f, "{{ {fmc}bootloader = {bootloader}, tee = {tee}, ")?;
        write!(f, "snp = {snp}, microcode = {microcode} }}")
    }
}
