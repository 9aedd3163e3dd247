//! Runs planning on a thread of its own. DataFusion's rules never yield, so on the caller's thread
//! they would keep the caller from noticing an interruption.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use davy_analyzer::{Numbering, STACK_LEN, while_wanted};
use davy_error::{Error, Result};

/// Runs `work` on a new thread. If the future is dropped, `work` fails at the optimizer's next
/// step.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (done, outcome) = tokio::sync::oneshot::channel();
    let (waiting, work) = (Arc::new(()), Numbering::carried_into(work));
    let waiter = Arc::downgrade(&waiting);
    let run = move || {
        let work = || while_wanted(move || waiter.strong_count() > 0, work);
        if done.send(catch_unwind(AssertUnwindSafe(work))).is_err() {
            tracing::debug!("planning ended after its query was interrupted");
        }
    };
    let started = std::thread::Builder::new().stack_size(STACK_LEN).spawn(run);
    started.map_err(|cause| Error::environment(format!("cannot start a thread: {cause}")))?;
    outcome.await.expect("the thread always answers").unwrap_or_else(|panic| resume_unwind(panic))
}
