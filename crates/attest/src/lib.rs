//! Remote attestation: evidence that an enclave runs certain code for certain owners, and its
//! verification.
//!
//! The [`Verifier`] is given an enclave's [`Evidence`], the vendor's [`Collateral`], the time and a
//! [`Policy`]. It has no clock, file or network of its own. A [`VerifiedEnclave`] comes from it
//! alone, and means all of the following:
//!
//! 1. **Authenticity.** The quote's certificate chain ends in a pinned root, and is current.
//! 2. **Identity.** The measurement, which covers the code and the owners' keys, is in the policy.
//! 3. **Platform state.** Debugging is off, and the patch level and chip satisfy the policy.
//! 4. **Binding and freshness.** The report data commits to the enclave's public key and to the
//!    job's random id, which serves as the nonce.
//!
//! The `simulated` platform runs the same protocol with unsigned evidence, which any process could
//! make. It is accepted only over a [`Channel`] that the client controls, or by explicit consent.
//!
//! To add a platform, see the module `platforms`. `davy-tee` produces the evidence.

#![forbid(unsafe_code)]

mod claims;
mod collateral;
mod evidence;
mod identity;
mod platforms;
mod policy;
mod refusal;
mod roots;
mod rule_fields;
mod vendors;
mod verify;
mod x509;

pub use claims::Claims;
pub use collateral::{Collateral, Need};
pub use evidence::{Channel, Evidence, Platform, report_data, simulated_quote};
pub use identity::{CodeDigest, Measurement};
pub use policy::{Policy, PolicyError};
pub use refusal::Refusal;
pub use roots::Roots;
pub use vendors::amd::{AmdCollateral, Product, SigningKey, Tcb};
pub use vendors::intel::IntelCollateral;
pub use verify::{VerifiedEnclave, Verifier};
pub use x509::to_der;
