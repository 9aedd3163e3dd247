//! Reads and writes the objects of a store (a folder, S3 or HDFS), and fetches from the web.
//!
//! This crate can neither open nor make a sealed object: it does not depend on `davy-sealed`.

#![forbid(unsafe_code)]

mod folder;
mod location;
mod store;
mod uploads;
pub mod web;

pub use location::redacted;
pub use store::{PlainEntry, Store, StoreError};
pub use uploads::Uploads;
