//! The interface through which a guest that runs an RDD stage reads and writes batches.

use crate::Result;

/// The input and output of an RDD stage, encoded by [`batch`](crate::batch). An error stops the
/// guest.
pub trait Pipe: Send {
    fn pull(&mut self) -> Result<Option<Vec<u8>>>;
    fn push(&mut self, batch: &[u8]) -> Result<()>;
}
