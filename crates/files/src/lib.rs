//! Converts plain files to and from rows, with one reader and one writer for each format.
//!
//! [`read`] seals the rows of the user's files, and [`write`](mod@write) writes a checked result.

#![forbid(unsafe_code)]

mod encoding;
mod format;
mod input;
mod limits;
mod option_map;
mod packing;
pub mod read;
mod spark_schema;
pub mod write;

pub use self::format::Format;
pub use self::option_map::OptionMap;
