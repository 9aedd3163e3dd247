//! Reads and writes the objects of a store (a folder, S3 or HDFS), and fetches from the web.
//!
//! This crate can neither open nor make anything sealed: it does not depend on the code that can.

#![forbid(unsafe_code)]

mod folder;
mod store;
mod uploads;
pub mod web;

pub use store::{Store, StoreError};
pub use uploads::Uploads;
