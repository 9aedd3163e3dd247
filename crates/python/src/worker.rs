//! Runs the client's calls off Python's thread, which stays free to notice Ctrl-C.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use davy_analyzer::STACK_LEN;
use davy_client::Session;
use davy_control::Interrupt;
use davy_error::{Error, Result};
use pyo3::prelude::*;
use tokio::runtime::Runtime;

use crate::error::to_python;
use crate::warnings::{PlanWarning, ReuseWarning, TableWarning, warn};

const SIGNALS_EVERY: Duration = Duration::from_millis(50);

/// Lends the session to one call at a time.
#[derive(Default)]
pub struct Worker {
    session: Mutex<Option<Session>>,
    pub interrupt: Interrupt,
}

impl Worker {
    pub fn call<T: Send>(
        &self,
        py: Python<'_>,
        work: impl AsyncFnOnce(&mut Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (value, [of_reuse, of_tables, of_plans]) = self.with_slot(py, async |slot| {
            let session = slot.as_mut().ok_or(Error::query("this session has been stopped"))?;
            let (value, catalog) = (work(session).await?, session.catalog());
            Ok((
                value,
                [catalog.warnings.take(), catalog.table_warnings.take(), session.take_warnings()],
            ))
        })?;
        warn::<ReuseWarning>(py, of_reuse)?;
        warn::<TableWarning>(py, of_tables)?;
        warn::<PlanWarning>(py, of_plans).map(|()| value)
    }

    pub fn with_slot<T: Send>(
        &self,
        py: Python<'_>,
        work: impl AsyncFnOnce(&mut Option<Session>) -> Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            std::thread::scope(|scope| {
                let (running, ended) = channel::<()>();
                let thread = std::thread::Builder::new().stack_size(STACK_LEN).spawn_scoped(
                    scope,
                    move || {
                        let _running = running;
                        let mut slot = self.session.lock().unwrap_or_else(PoisonError::into_inner);
                        self.interrupt.clear();
                        runtime().block_on(self.interrupt.bounded(work(&mut slot)))
                    },
                )?;
                let mut signal = Ok(());
                while ended.recv_timeout(SIGNALS_EVERY) == Err(RecvTimeoutError::Timeout) {
                    signal = signal.and_then(|()| Python::attach(|py| py.check_signals()));
                    if signal.is_err() {
                        self.interrupt.raise();
                    }
                }
                let outcome = thread.join().unwrap_or_else(|panic| Err(Error::from_panic(panic)));
                signal.and_then(|()| outcome.map_err(to_python))
            })
        })
    }
}

/// Runs work that needs no session on a stack that holds a deep query. A panic becomes an error.
pub fn on_deep_stack<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    Worker::default().with_slot(py, async |_| work())
}

fn runtime() -> &'static Runtime {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    let start = || {
        tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(davy_operators::depth::STACK_LEN)
            .enable_all()
            .build()
    };
    RUNTIME.get_or_init(|| start().expect("cannot start threads"))
}
