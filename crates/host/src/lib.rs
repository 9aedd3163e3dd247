//! The untrusted side: access to stores and to the web, which the client shares with the `davy-host` binary.
//!
//! This crate can neither open nor make anything sealed: it does not depend on the code that can.

#![forbid(unsafe_code)]

mod folder;
mod store;
mod uploads;
pub mod web;

pub use store::{Store, StoreError};
pub use uploads::Uploads;
