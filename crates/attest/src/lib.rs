//! Evidence that an enclave runs certain code for certain owners, and its verification.
//!
//! An enclave gets [`Evidence`] from its [`Device`]. The [`Verifier`] is given that evidence, the
//! vendor's [`Collateral`], the time and a [`Policy`], and has no clock, file or network of its own.
//!
//! The `simulated` platform is the real protocol with evidence that any process could have made.
//! The verifier therefore asks how the evidence arrived.

#![forbid(unsafe_code)]

mod amd;
mod claims;
mod collateral;
mod device;
mod evidence;
mod identity;
mod intel;
mod policy;
mod refusal;
mod roots;
mod verify;
mod x509;

pub use amd::{Product, SigningKey, Tcb};
pub use claims::Claims;
pub use collateral::{AmdCollateral, Collateral, IntelCollateral, Need};
pub use device::{Device, Files, SystemFiles};
pub use evidence::{Evidence, Platform};
pub use identity::{CodeDigest, Measurement};
pub use policy::{Policy, PolicyError};
pub use refusal::Refusal;
pub use roots::Roots;
pub use verify::{Channel, VerifiedEnclave, Verifier};
pub use x509::to_der;
