//! Knows which version of each table is current, and commits the next.
//!
//! The [`Home`] is the only trusted state. It holds the owner's keys and, for each table, a *pin*:
//! the hash of the current manifest. The store holds the manifests, the files, and each table's
//! *head*: a signed copy of the pin, by which a colleague or a restored home finds the table.
//!
//! Pins and heads never leave this crate. A query asks for a [`Catalog::snapshot`]. A write begins
//! a [`Draft`], fills the draft's folder, and ends in [`Catalog::commit`].

#![forbid(unsafe_code)]

mod catalog;
mod home;
mod sealer;
mod storage;

pub use self::catalog::{Catalog, Draft, OnRowsLost, SaveMode, Vacuumed, Version, Written};
pub use self::home::{Claim, Destination, Home, KEYS_FILE, Places, create, is_protected};
pub use self::sealer::Sealer;
pub use self::storage::{ClientStorage, verdict};
