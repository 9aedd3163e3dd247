//! The untrusted side: access to stores, which the client shares with the `davy-host` binary.
//!
//! This crate can neither open nor make anything sealed: it does not depend on the code that can.

#![forbid(unsafe_code)]

mod folder;
mod store;
mod uploads;

pub use store::{Store, StoreError};
pub use uploads::Uploads;
