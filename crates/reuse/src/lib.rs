//! Finds and keeps results, so that nothing is computed twice.
//!
//! A query is looked up whole, before it is optimised. On a miss it becomes a chain of ordinary
//! jobs: its small aggregates are looked up, merged or computed (`parts`), and so are the results of
//! its marked functions (`functions`). What is found travels in the next job's plan. So only the
//! client reads and writes entries, and all that goes into one has passed the guard.

#![forbid(unsafe_code)]

mod chain;
mod entries;
mod fingerprint;
mod ledger;
mod merge;
mod options;
mod policy;
mod rows;
mod service;
mod sites;
mod upkeep;

pub use self::chain::{Chain, Driver};
pub use self::options::{Context, ReuseSettings};
pub use self::upkeep::{ReuseEntry, clear, forget_derived, list};
