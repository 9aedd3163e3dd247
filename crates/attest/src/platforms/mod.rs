//! What is particular to each platform: how its quotes are authenticated, and its policy's rules.
//!
//! To add a platform, write a module with its authentication and its [`Rules`], and give it a
//! variant of [`Platform`] and a field of [`Tables`]. The compiler then names the matches to extend.
//! A new vendor also needs its root in [`Roots`], and a variant of [`Collateral`].

mod dcap;
mod rules;
mod sgx;
pub(crate) mod simulated;
mod snp;
mod tdx;

use serde::Deserialize;

pub(crate) use self::rules::{Rules, check_listed};
use crate::{Claims, Collateral, Need, Platform, Refusal, Roots};

/// A policy file, which has a table for each platform. An unknown key is an error, so a misspelt
/// rule is never dropped.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tables {
    pub(crate) simulated: simulated::SimulatedRules,
    sgx: sgx::SgxRules,
    tdx: tdx::TdxRules,
    snp: snp::SnpRules,
}

impl Tables {
    /// Returns the rules of a hardware platform, or `None` for the simulated one.
    pub(crate) fn rules(&self, platform: Platform) -> Option<&dyn Rules> {
        match platform {
            Platform::Simulated => None,
            Platform::Sgx => Some(&self.sgx),
            Platform::Tdx => Some(&self.tdx),
            Platform::Snp => Some(&self.snp),
        }
    }
}

impl Need {
    /// Returns the collateral to try for an unverified quote, in order. There can be several
    /// candidates, because an old SEV-SNP report does not name its processor.
    pub fn candidates(
        platform: Platform,
        quote: &[u8],
        offered: &[Vec<u8>],
    ) -> Result<Vec<Self>, Refusal> {
        match platform {
            Platform::Simulated => Ok(Vec::new()),
            Platform::Sgx | Platform::Tdx => Ok(vec![dcap::need(platform, quote)?]),
            Platform::Snp => snp::needs(quote, offered),
        }
    }
}

/// Verifies a hardware quote up to its vendor's root at the time `now`, and returns its claims.
pub(crate) fn authenticate(
    quote: &[u8],
    collateral: &Collateral,
    roots: &Roots,
    now: i64,
) -> Result<Claims, Refusal> {
    match collateral {
        Collateral::None => Err(Refusal::Collateral("certificate")),
        Collateral::Intel(intel) => {
            let verified = dcap::authenticate(quote, intel, roots, now)?;
            sgx::claims(&verified).or_else(|| tdx::claims(&verified)).ok_or(Refusal::Malformed)
        }
        Collateral::Amd(amd) => snp::authenticate(quote, amd, roots, now),
    }
}
