//! A log: numbered entries, each signed, sealed and chained by hashes to those before it.
//!
//! Each table has a log of its versions, and each owner has a log of its tables' names. An entry
//! carries all that is needed to judge it, so a reader need not replay those before:
//!
//! - Its [`Charter`] is the owner's signed word on who the members are. It wraps the key of the
//!   entry to each of them.
//! - Its signature is the owner's, or that of a member whom the charter lets write.
//! - Its [`Links`] reach any earlier entry in one step for each bit of the number.
//!
//! These are stored formats, so fields may be added but never renumbered.

mod body;
mod charter;
mod checkpoint;
mod entry;
mod links;
mod opened;
mod terms;
#[cfg(test)]
mod tests;

pub use self::body::{Body, Naming, Version};
pub use self::charter::Charter;
pub use self::checkpoint::Checkpoint;
pub use self::entry::{Entry, MAX_NUMBER};
pub use self::links::{Link, Links};
pub use self::opened::{Change, Opened, Unopened};
pub use self::terms::{MAX_MEMBERS, Member, OWNER, Released, Terms};
