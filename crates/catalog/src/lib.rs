//! The home and the store together: which version of a table is current, and committing the next.
//!
//! The [`Home`] is the only trusted state. It holds the owner's keys and a pin for each table, and
//! pins never leave this crate. A query asks for a [`Catalog::snapshot`]. A write begins a [`Draft`],
//! fills the draft's folder, and ends in [`Catalog::commit`].

#![forbid(unsafe_code)]

mod catalog;
mod home;
mod sealer;
mod storage;

pub use self::catalog::{Catalog, Draft, OnRowsLost, SaveMode, Vacuumed, Version, Written};
pub use self::home::{Claim, Destination, Home, KEYS_FILE, Places, create, is_protected};
pub use self::sealer::Sealer;
pub use self::storage::{ClientStorage, verdict};
