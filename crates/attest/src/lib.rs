//! Evidence that an enclave runs certain code for certain owners, and its verification.
//!
//! The only platform so far is `simulated`: the real protocol with evidence that any process could
//! have made. The verifier therefore asks how the evidence arrived.

#![forbid(unsafe_code)]

mod evidence;
mod identity;
mod policy;
mod verify;

pub use evidence::{Evidence, Platform};
pub use identity::{CodeDigest, Measurement};
pub use policy::{Policy, PolicyError};
pub use verify::{Channel, Refusal, VerifiedEnclave, verify};
