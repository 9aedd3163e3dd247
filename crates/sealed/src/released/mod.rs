//! Reads format 1, which had no log.
//!
//! Each version was one manifest under the table's key, with the hash of the one before. A *head*
//! in the store said which was current. All that is still written is the *marker* that takes a
//! head's place when its table gets a log.

mod head;
mod manifest;

pub use self::head::{Head, MAX_HEAD_LEN};
pub use self::manifest::{Parent, ReleasedManifest};

pub(crate) const INVITATION: &[u8; 8] = b"DAVYINV1";
