//! Reads a job's result. The client is the last consumer, and applies the same guard as every task.

use davy_catalog::{ClientStorage, verdict};
use davy_error::{Error, Result};
use davy_sealed::Violation;
use davy_sealed::job::Job;
use davy_sealed::stream::Views;
use davy_sealed_io::io::Fault;
use davy_sealed_io::spool::Spool;
use davy_sealed_io::stream::open_inputs;
use davy_store::Store;
use davy_wire::{Id, Picks, TaskId};
use futures::{StreamExt, TryStreamExt, stream};

use crate::grants::Grants;

#[expect(
    clippy::large_enum_variant,
    reason = "there is one for a job, and it is taken apart at once"
)]
pub enum Read {
    /// Every stream, in the order of the tasks, read to its last block.
    Rows(Spool, Views),
    /// The store no longer has this output, so its task must run again.
    Lost(Id),
}

/// Reads and checks the streams that the last stage wrote for one of the job's recipients.
pub async fn read(
    recipient: u32,
    store: &Store,
    job: &Job,
    grants: &Grants<'_>,
    picks: &Picks,
) -> Result<Read> {
    let (_, io) = ClientStorage::new(store);
    let (id, secret) = (grants.grant.job.id, grants.grant.share.result_secret());
    let rows = async {
        let (inputs, views) = open_inputs(
            &io,
            job,
            id,
            &secret,
            TaskId { stage: job.client() + recipient, task: 0 },
            picks,
        )
        .await?;
        let (mut batches, mut rows) =
            (stream::iter(inputs.into_iter().flatten()).flatten(), Spool::default());
        while let Some(batch) = batches.try_next().await? {
            rows.push(batch).map_err(|cause| Error::unwritable(&std::env::temp_dir(), cause))?;
        }
        Ok::<_, Error>(Read::Rows(rows, views))
    };
    let rows = rows.await;
    if let Some(Fault::Integrity(Violation::Missing(object))) = io.fault()
        && let Some(output) = object.id()
    {
        return Ok(Read::Lost(output));
    }
    verdict(&io, rows)
}
