//! A table's files: Parquet with modular encryption, each under its own key and hash.

pub mod cells;
mod lookup;
mod numbered;
mod read;
mod sink;
mod write;

pub(crate) use lookup::EncodedLookup;
pub use lookup::{Lookup, LookupExec};
pub use read::{STORE_URL, SealedFiles};
pub use sink::WriteExec;
pub use write::{GROUP_BYTES, Piece, pieces, write_files};
