//! Operators that route rows to other tasks, and that read what other tasks have sent.

mod input;
mod known;
mod range;
mod route;

pub(crate) use input::EncodedInput;
pub use input::{InputExec, Inputs, as_schema};
pub use route::{Method, Router, Routing, SortKey};
