//! Davy's additions to DataFusion: sealed tables, sealed shuffles, users' code, and the codec for plans.
//!
//! The client and the enclave both use this crate, the one to build and encode plans and to read
//! results, the other to decode and run them.

#![forbid(unsafe_code)]

mod batch;
pub mod chain;
pub mod code;
pub mod codec;
pub mod depth;
pub mod failure;
pub mod functions;
pub mod memory;
pub mod oblivious;
mod plan;
pub mod random;
pub mod redact;
pub mod shuffle;
pub mod slice;
pub mod table;

pub use self::plan::{Batches, Plan, config, partitions};
