//! Converts plain files to and from rows.
//!
//! [`read`] seals the rows of the user's files, and [`write`](mod@write) prints a checked result.

#![forbid(unsafe_code)]

pub mod read;
pub mod write;
