//! Carries an enclave's evidence to its owners, and their grants back.

use std::io::{self, Write};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use bytes::Bytes;
use davy_store::{Store, StoreError};
use davy_wire::frame::MAX_DATA;
use davy_wire::order::{Instruction, Notice};
use davy_wire::{Id, ObjectName};

/// How long an enclave waits for a client that may be gone.
const GRANT_TIMEOUT: Duration = Duration::from_secs(120);

/// The route by which evidence and grants travel.
pub enum Attestation<'a> {
    Pipe(&'a Receiver<io::Result<Instruction>>),
    Store,
}

impl Attestation<'_> {
    /// Sends `evidence`, and returns a grant from each owner. `request` must be a fresh id.
    pub async fn grants(
        &self,
        store: &Store,
        job: Id,
        request: Id,
        evidence: &[u8],
        owners: usize,
    ) -> io::Result<Vec<Bytes>> {
        match self {
            Self::Pipe(instructions) => {
                notify(&Notice::Evidence(evidence.to_vec()))?;
                let grant = |_| match instructions.recv() {
                    Ok(Ok(Instruction::Grant(grant))) => Ok(grant.into()),
                    _ => Err(io::Error::other("the client sent no grant")),
                };
                (0..owners).map(grant).collect()
            }
            Self::Store => {
                let object = ObjectName::evidence(job).child(request);
                store.put(&object, evidence.to_vec()).await.map_err(io::Error::other)?;
                let grants = (0..owners)
                    .map(|owner| wait_for(store, job, ObjectName::grant(job, request, owner)));
                futures::future::try_join_all(grants).await
            }
        }
    }
}

/// Writes a line to the scheduler.
pub fn notify(notice: &Notice) -> io::Result<()> {
    writeln!(io::stdout(), "{notice}")
}

/// Returns whether the client has removed the sealed job from the store.
pub async fn job_is_over(store: &Store, job: Id) -> bool {
    matches!(store.size(&ObjectName::job(job)).await, Err(StoreError::Missing(_)))
}

async fn wait_for(store: &Store, job: Id, grant: ObjectName) -> io::Result<Bytes> {
    let start = Instant::now();
    while start.elapsed() < GRANT_TIMEOUT && !job_is_over(store, job).await {
        tokio::time::sleep(
            (start.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(500)),
        )
        .await;
        match store.read(&grant, 0..MAX_DATA as u64).await {
            Err(StoreError::Missing(_)) => {}
            found => return found.map_err(io::Error::other),
        }
    }
    Err(io::Error::other("no grant came: is the client still running, and using this store?"))
}
