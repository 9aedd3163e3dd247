//! The messages and names that untrusted parts are meant to understand: frames, lines, object names
//! and a job's outline.
//!
//! Nothing here is secret, and nothing here is trusted: a value of this crate says where to look,
//! and `davy-sealed` decides whether what was found there is authentic.

#![forbid(unsafe_code)]

pub mod frame;
mod id;
mod name;
pub mod order;
mod outline;
pub mod results;

pub use id::Id;
pub use name::ObjectName;
pub use outline::{Outline, Pick, Picks, StageOutline, TaskId};

/// Bytes that do not follow the protocol. The error names the malformed part, and never quotes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("malformed {0}")]
pub struct Malformed(pub &'static str);

impl From<Malformed> for davy_error::Error {
    fn from(malformed: Malformed) -> Self {
        Self::integrity(format_args!("an untrusted part sent a {malformed}"))
    }
}
