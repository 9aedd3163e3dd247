//! Rows between tasks: one object for each task, with one sealed stream in it for each consumer.

mod layout;
mod read;
mod write;

pub use read::{Batches, open_inputs};
pub use write::{OutputWriter, without_slack};
