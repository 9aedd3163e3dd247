//! Decides what the owner who runs a job is told when one of its tasks fails.

use datafusion_common::{DataFusionError, Result};
use davy_error::Error;
use futures::FutureExt;

use crate::redact;

/// Runs a task's `work` on the runtime's threads, and returns its failure as the receipt may carry
/// it. A panic becomes a bug, a refusal of memory becomes `out_of_memory`, and in a joint job every
/// other error is redacted, bugs included.
pub async fn report<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
    is_joint: bool,
    out_of_memory: Error,
) -> Result<T, Error> {
    let outcome = davy_sealed_io::spawn(work.map(Ok)).await;
    outcome.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => out_of_memory,
        _ if is_joint => redact::error(&Error::from(&error)),
        _ => Error::from(&error),
    })
}
