//! Stopping a call from another thread.

use tokio::sync::watch;

use crate::{Error, Result};

/// An interruption arrives as an ordinary error, so every clean-up that follows a failure runs.
#[derive(Clone, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    pub fn clear(&self) {
        self.0.send_replace(false);
    }

    pub(crate) async fn or<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut raised = self.0.subscribe();
        tokio::select! {
            biased;
            _ = raised.wait_for(|raised| *raised) => Err(Error::Interrupted),
            outcome = work => outcome,
        }
    }
}
