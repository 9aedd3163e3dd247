//! From a planned job to checked rows.
//!
//! The [`Executor`] seals a job and leads a `run` of it. The `schedule` hands tasks to an untrusted
//! `runner`; each enclave that passes [`attest`]ation gets its `grants`; and the `result` passes the
//! guard before anybody sees a row. A job of one owner is a joint job with no other `owners`.

#![forbid(unsafe_code)]

pub mod attest;
mod code;
mod executor;
mod grant_server;
mod grants;
mod guest;
mod job;
mod options;
mod owners;
mod report;
mod result;
mod run;
mod runner;
mod schedule;

pub use self::executor::Executor;
pub use self::job::{Outcome, OwnJob, ReadyJob};
pub use self::options::{Binaries, Options, Progress};
pub use self::owners::JointOwners;
pub use self::report::{Assurance, Enclaves, Report, Reused, SparkReport};
pub use self::runner::{SparkRequest, SparkRows};
