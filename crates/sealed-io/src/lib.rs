//! Reads and writes sealed rows on storage that is not trusted.
//!
//! Every byte that is read is checked before a decoder sees it. The client and the enclave share
//! this code, and differ only in their [`io::Storage`].

#![forbid(unsafe_code)]

pub mod io;
pub mod spool;
pub mod stream;
pub mod table;

use davy_error::{Error, Result};

/// Starts `work` on another thread at once. Dropping the returned future cancels the work.
pub fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let mut task = tokio::task::JoinSet::new();
    task.spawn(work);
    async move {
        let ended = task.join_next().await.expect("one task was spawned");
        ended.map_err(|error| error.try_into_panic().map_or_else(Error::bug, Error::from_panic))?
    }
}
