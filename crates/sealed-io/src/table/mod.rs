//! A table's files: Parquet with modular encryption, each under its own key and hash.

pub mod cells;
mod read;
pub mod statistics;
mod strings;
mod write;

pub use read::{Reader, SealedFiles};
pub use write::{BatchSink, GROUP_BYTES, RowGroupSource, row_groups, write_files};
