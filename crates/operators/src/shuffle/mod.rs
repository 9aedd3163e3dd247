//! Rows between tasks: one object for each task, one sealed stream in it for each consumer.

mod input;
mod known;
mod layout;
mod range;
mod read;
mod route;
mod write;

pub(crate) use input::EncodedInput;
pub use input::{InputExec, Inputs, as_schema};
pub use read::{Batches, open_inputs};
pub use route::{Method, Router, Routing, SortKey};
pub use write::OutputWriter;
pub(crate) use write::without_slack;
