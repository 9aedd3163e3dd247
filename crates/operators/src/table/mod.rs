//! Operators that read and write the files of sealed tables.

mod bind;
mod lookup;
mod sink;

pub use bind::{STORE_URL, bind};
pub use lookup::{Lookup, LookupExec};
pub use sink::WriteExec;
