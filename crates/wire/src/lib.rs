//! Everything that the untrusted parts are meant to understand.
//!
//! Nothing here is secret and nothing here is believed: a value of this crate says where to look,
//! and the `sealed` crate decides whether what was found there is right.

#![forbid(unsafe_code)]

pub mod frame;
mod id;
mod name;
pub mod order;
mod outline;

pub use id::Id;
pub use name::ObjectName;
pub use outline::{Outline, Pick, Picks, StageOutline, TaskId};

/// Bytes that do not follow the protocol. It names the part and never quotes the bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("malformed {0}")]
pub struct Malformed(pub &'static str);

impl From<Malformed> for davy_error::Error {
    fn from(malformed: Malformed) -> Self {
        Self::integrity(format_args!("an untrusted part sent a {malformed}"))
    }
}
