//! Davy's additions to DataFusion: sealed tables, sealed shuffles, users' code, and the codec for
//! plans.
//!
//! The client uses this crate to build and encode plans and to read results. The enclave uses it to
//! decode and run them. A new operator gets a module here, and an entry in [`codec`].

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
pub mod privacy;
pub mod random;
pub mod redact;
pub mod shuffle;
pub mod slice;
pub mod table;

pub use self::plan::{Batches, Plan, config, partitions};
