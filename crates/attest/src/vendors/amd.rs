//! AMD's processors, and the patch levels of their firmware.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A line of processors under one root key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Product {
    Milan,
    /// Bergamo and Siena too.
    Genoa,
    Turin,
}

/// The security patch level of each part. Only Turin has an `fmc`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tcb {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fmc: Option<u8>,
    pub bootloader: u8,
    pub tee: u8,
    pub snp: u8,
    pub microcode: u8,
}

impl Product {
    pub(crate) const ALL: [Self; 3] = [Self::Milan, Self::Genoa, Self::Turin];

    pub(crate) fn of_cpu(family: u8, model: u8) -> Option<Self> {
        match (family, model) {
            (0x19, 0x00..=0x0f) => Some(Self::Milan),
            (0x19, 0x10..=0x1f | 0xa0..=0xaf) => Some(Self::Genoa),
            (0x1a, 0x00..=0x1f) => Some(Self::Turin),
            _ => None,
        }
    }

    /// How much of a report's 64 bytes for the chip's id are used.
    pub(crate) fn chip_len(self) -> usize {
        if self == Self::Turin { 8 } else { 64 }
    }

    /// The levels that fix AMD-SB-3019. Below them a host can load microcode of its own.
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

    /// In every part: a later microcode does not make up for an earlier firmware.
    pub(crate) fn is_at_least(self, floor: Self) -> bool {
        let parts =
            |tcb: Self| [tcb.fmc.unwrap_or(0), tcb.bootloader, tcb.tee, tcb.snp, tcb.microcode];
        parts(self).into_iter().zip(parts(floor)).all(|(level, floor)| level >= floor)
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// As a policy writes it.
impl fmt::Display for Tcb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fmc, bootloader, tee, snp, microcode } = self;
        let fmc = fmc.map(|level| format!("fmc = {level}, ")).unwrap_or_default();
        write!(f, "{{ {fmc}bootloader = {bootloader}, tee = {tee}, ")?;
        write!(f, "snp = {snp}, microcode = {microcode} }}")
    }
}
