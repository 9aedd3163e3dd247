//! Stopping a call from another thread.

use std::time::Duration;

use davy_error::{Error, Result};
use tokio::sync::watch;

const GRACE: Duration = Duration::from_secs(10);

/// An interruption arrives as an ordinary error, so every clean-up that follows a failure runs.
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

    /// Lets interrupted work clean up, but not for as long as a store cares to keep it waiting.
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
