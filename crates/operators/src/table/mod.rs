//! A table's files: Parquet with modular encryption, each under its own key and hash.

pub mod cells;
mod numbered;
mod read;
mod sink;
mod write;

pub use read::{STORE_URL, SealedFiles};
pub use sink::WriteExec;
pub use write::{GROUP_BYTES, Piece, pieces, write_files};
