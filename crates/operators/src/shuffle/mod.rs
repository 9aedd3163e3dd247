//! Operators that route rows to other tasks, and that read what other tasks have sent.

mod input;
mod range;
mod route;

pub use input::{InputExec, Inputs};
pub use route::{Method, Router, Routing, SortKey};
