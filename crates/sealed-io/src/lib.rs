//! Reads and writes sealed rows on storage that is not trusted.
//!
//! Every byte that is read is checked before a decoder sees it. The client and the enclave share
//! this code, and differ only in their [`io::Storage`].

#![forbid(unsafe_code)]

pub mod io;
pub mod spool;
pub mod stream;
pub mod table;
