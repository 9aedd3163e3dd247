//! Stops a call from another thread.

use std::time::Duration;

use davy_error::{Error, Result};
use tokio::sync::watch;

/// How long interrupted work may take to clean up.
const GRACE: Duration = Duration::from_secs(10);

/// A flag that asks the running call to stop. Clones share the flag.
///
/// The call sees an ordinary error, so it cleans up as it does after any failure.
#[derive(Clone, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }

    pub fn clear(&self) {
        self.0.send_replace(false);
    }

    /// Runs `work`, and abandons it if it has not ended `GRACE` after an interruption. A store that
    /// never answers therefore cannot hold up the user.
    pub async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let overdue = async {
            self.raised().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            outcome = work => outcome,
            () = overdue => Err(Error::interrupted()),
        }
    }

    /// Runs `work`, and drops it as soon as the interrupt is raised.
    pub async fn or<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.raised() => Err(Error::interrupted()),
            outcome = work => outcome,
        }
    }

    /// Waits until the interrupt is raised.
    async fn raised(&self) {
        // Waiting fails only once every sender is gone, and `self` is one.
        drop(self.0.subscribe().wait_for(|raised| *raised).await);
    }
}
