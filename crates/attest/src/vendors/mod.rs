//! The chip vendors' plain data types. The checks on them are in `platforms`.

pub mod amd;
pub mod intel;
