//! Runs blocking work, such as reading files, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use davy_error::{Error, Result};
use futures::{Stream, stream};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

/// Hands an item on. Fails once nobody wants any more.
pub type Emit<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

/// Returns the items that `work` emits, and then its error if it fails. It stays one item ahead.
pub fn produce<T: Send + 'static>(
    work: impl FnOnce(Emit<T>) -> Result<()> + Send + 'static,
) -> impl Stream<Item = Result<T>> + Unpin {
    let (sender, mut receiver) = mpsc::channel(1);
    spawn_blocking(move || {
        let mut emit = |item| sender.blocking_send(Ok(item)).map_err(|_| Error::interrupted());
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut emit)));
        if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            // The receiver may be gone, and then nobody needs the error.
            drop(sender.blocking_send(Err(error)));
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = spawn_blocking(work).await;
    ended.map_err(|error| error.try_into_panic().map_or_else(Error::bug, Error::from_panic))?
}
