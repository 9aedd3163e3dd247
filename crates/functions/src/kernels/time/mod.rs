//! Functions of dates, timestamps and intervals.

pub mod dates;
pub mod intervals;
pub mod patterns;
pub mod timestamps;
