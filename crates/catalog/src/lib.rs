//! Knows which version of each table is current, and commits the next.
//!
//! Each table has a *log* in the store: a chain of signed entries, of which the newest names the
//! current manifest. A commit creates the next entry, if nobody else has. The [`Home`] is the only
//! trusted state. It holds the owner's keys and, for each log, a *pin*: the newest entry that it has
//! seen. It accepts only a log that goes on from there.
//!
//! Logs and pins never leave this crate. A query asks for a [`Catalog::snapshot`]. A write begins
//! a [`Draft`], fills the draft's folder, and ends in [`Catalog::commit`].

#![forbid(unsafe_code)]

mod catalog;
mod home;
mod log;
mod sealer;
mod storage;

pub use self::catalog::{
    Catalog, Draft, Epsilon, Grant, Member, OnRowsLost, Recovery, SaveMode, Usage, Vacuumed,
    Version, Written,
};
pub use self::home::{Claim, Destination, Home, KEYS_FILE, Places, create, is_protected};
pub use self::sealer::Sealer;
pub use self::storage::{ClientStorage, verdict};
