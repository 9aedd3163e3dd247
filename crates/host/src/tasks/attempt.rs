//! Runs one attempt of one task, and serves the enclave's reads and writes.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use davy_store::{Store, StoreError, Uploads};
use davy_wire::frame::{MAX_DATA, Reply, Task, ToEnclave, ToHost};
use davy_wire::order::{Order, State};
use davy_wire::{Id, ObjectName, Picks};
use tokio::runtime::Handle;
use tracing::{debug, info};

use super::attestation::{Attestation, job_is_over};
use super::enclave::{Enclave, KillSwitch, Sender};
use super::options::{Mode, Options};

const WATCH_EVERY: Duration = Duration::from_secs(2);

/// Runs tasks one after another, and reuses its enclave from task to task.
pub struct Host<'a> {
    options: &'a Options,
    runtime: &'a Handle,
    store: Store,
    attestation: Attestation<'a>,
    kill_switch: KillSwitch,
    enclave: Option<Enclave>,
}

struct Attempt {
    task: Task,
    uploads: Uploads,
    output_len: u64,
    /// The store's first error. The enclave's receipt is sealed, so the host keeps its own record.
    store_error: Arc<OnceLock<StoreError>>,
}

impl<'a> Host<'a> {
    pub fn new(
        options: &'a Options,
        runtime: &'a Handle,
        store: Store,
        attestation: Attestation<'a>,
        kill_switch: KillSwitch,
    ) -> Self {
        Self { options, runtime, store, attestation, kill_switch, enclave: None }
    }

    /// Runs one attempt. An error means that the enclave has died or could not start.
    pub fn run(&mut self, order: Order) -> io::Result<State> {
        let picks = match self.runtime.block_on(self.picks(order)) {
            Ok(picks) => picks,
            Err(StoreError::Missing(_)) => return Ok(State::Refused),
            Err(error) => return Ok(State::broken(error)),
        };
        let task = Task { job: order.job, id: order.task, output: Id(rand::random()), picks };
        let mut attempt = Attempt {
            task,
            uploads: Uploads::new(&self.store),
            output_len: 0,
            store_error: Arc::default(),
        };
        let mut enclave =
            self.enclave.take().map_or_else(|| self.kill_switch.launch(self.options), Ok)?;

        let watching = self.runtime.spawn(kill_when_job_ends(
            self.store.clone(),
            order.job,
            self.kill_switch.clone(),
        ));
        let ending = self.serve(&mut enclave, &mut attempt);
        watching.abort();
        self.runtime.block_on(self.clean_up(&attempt));
        match ending {
            Ok(state) => {
                self.enclave = Some(enclave);
                Ok(state)
            }
            Err(error) => Err(self.explain_crash(&enclave, error)),
        }
    }

    async fn picks(&self, order: Order) -> Result<Picks, StoreError> {
        let Some(picks) = order.picks else { return Ok(Picks::default()) };
        let object = ObjectName::picks(order.job, picks);
        let listed = self.store.read(&object, 0..MAX_DATA as u64).await?;
        Picks::decode(&listed).map_err(|_| StoreError::Missing(object))
    }

    fn serve(&self, enclave: &mut Enclave, attempt: &mut Attempt) -> io::Result<State> {
        enclave.to.send(&ToEnclave::Task(attempt.task.clone()))?;
        let Task { job, output, .. } = attempt.task;
        loop {
            match enclave.receive()? {
                ToHost::Evidence(evidence) => {
                    let grants = self.attestation.grants(
                        &self.store,
                        job,
                        output,
                        &evidence,
                        self.options.owners.len(),
                    );
                    for grant in self.runtime.block_on(grants)? {
                        enclave.to.send(&ToEnclave::Grant(grant))?;
                    }
                }
                ToHost::Read { request, object, offset, len } => {
                    let range = offset..offset.saturating_add(len.into());
                    let reply = attempt.replier(&enclave.to, request);
                    match self.store.file(&object, range.clone()) {
                        Some(Ok(part)) => enclave.to.send_file(request, part)?,
                        Some(Err(error)) => reply(Err(error))?,
                        None => {
                            let store = self.store.clone();
                            self.runtime
                                .spawn(async move { reply(store.read(&object, range).await) });
                        }
                    }
                }
                ToHost::Append { request, object, data, last } => {
                    if object == ObjectName::output(job, output) {
                        attempt.output_len += data.len() as u64;
                    }
                    let appended =
                        self.runtime.block_on(attempt.uploads.append(&object, data, last));
                    attempt.replier(&enclave.to, request)(appended.map(|()| Bytes::new()))?;
                }
                ToHost::Done { receipt } => {
                    return Ok(State::Done {
                        output,
                        size: attempt.output_len,
                        receipt: receipt.into(),
                    });
                }
                ToHost::Failed { receipt } => {
                    return Ok(attempt.retriable_or(State::Failed { receipt: receipt.into() }));
                }
                ToHost::Refused => return Ok(attempt.retriable_or(State::Refused)),
            }
        }
    }

    /// Discards unfinished uploads. On a cluster it also removes the scratch folder of a job that
    /// is over, because a straggler may have written after the client cleaned up.
    async fn clean_up(&self, attempt: &Attempt) {
        attempt.uploads.abandon().await;
        let job = attempt.task.job;
        if self.options.mode == Mode::Cluster
            && job_is_over(&self.store, job).await
            && let Err(error) = self.store.remove_folder(&ObjectName::scratch(job)).await
        {
            debug!(%job, %error, "cannot remove the job's scratch folder");
        }
    }

    fn explain_crash(&self, enclave: &Enclave, error: io::Error) -> io::Error {
        match (error.kind(), self.kill_switch.kill()) {
            (io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe, status) => {
                let status = status.map_or("stopped".to_owned(), |status| status.to_string());
                let cause = format!("the enclave died ({status}): {}", enclave.stderr_start());
                io::Error::other(cause.trim_end_matches(": "))
            }
            _ => error,
        }
    }
}

impl Attempt {
    fn replier(
        &self,
        to: &Sender,
        request: u32,
    ) -> impl FnOnce(Result<Bytes, StoreError>) -> io::Result<()> + use<> {
        let (to, store_error) = (to.clone(), self.store_error.clone());
        move |outcome| {
            if let Err(error) = &outcome {
                store_error.get_or_init(|| error.clone());
            }
            let reply = match outcome {
                Ok(data) => Reply::Done(data),
                Err(StoreError::Missing(_)) => Reply::Missing,
                Err(StoreError::Failed(_)) => Reply::Failed,
            };
            to.send(&ToEnclave::Reply { request, reply })
        }
    }

    /// Returns a state that the scheduler may retry if the store caused the failure, or
    /// `otherwise`.
    fn retriable_or(&self, otherwise: State) -> State {
        match self.store_error.get() {
            Some(error @ StoreError::Failed(_)) => State::broken(error),
            Some(StoreError::Missing(object)) => object
                .id()
                .filter(|output| *object == ObjectName::output(self.task.job, *output))
                .map_or(otherwise, |output| State::Lost { output }),
            None => otherwise,
        }
    }
}

/// Kills the enclave when its job is over, because a cluster does not always stop a task's program.
async fn kill_when_job_ends(store: Store, job: Id, kill_switch: KillSwitch) {
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        if job_is_over(&store, job).await {
            info!(%job, "the job is over, so its enclave is stopped");
            kill_switch.kill();
            return;
        }
    }
}
