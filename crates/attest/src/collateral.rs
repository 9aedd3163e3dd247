//! Collateral: the certificates, revocation lists and ratings that a vendor publishes for its
//! chips. All of it is signed, so it may come from anywhere.

use crate::{AmdCollateral, IntelCollateral, Platform, Product, SigningKey, Tcb};

#[derive(Debug, Clone)]
pub enum Collateral {
    /// For a simulated enclave, which needs no collateral.
    None,
    Intel(Box<IntelCollateral>),
    Amd(AmdCollateral),
}

/// Which collateral to fetch. Unverified evidence decides this, so it holds only numbers and fixed
/// words: nothing in it can name a host or a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Intel {
        platform: Platform,
        /// The family, model, stepping and platform type.
        fmspc: [u8; 6],
        /// Which of Intel's CAs issued the PCK certificate: `processor` or `platform`.
        authority: &'static str,
    },
    Amd {
        product: Product,
        key: SigningKey,
        chip: Vec<u8>,
        tcb: Tcb,
        /// The chip's certificate, if it came with the evidence.
        offered: Option<Vec<u8>>,
    },
}
