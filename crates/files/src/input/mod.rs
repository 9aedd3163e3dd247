//! Finds the files that the user named, and gives their bytes, wherever they are.

mod contents;
mod entry;
mod listing;
mod source;

pub use self::contents::Contents;
pub use self::listing::{Listed, Listing, for_seal, for_spark};
pub use self::source::Source;
