//! One run of a job, from putting it in the store to reading its result.
//!
//! Each run has an id and shares of its own, so a job can be run again after any failure. With
//! other owners, the run is announced first and waits until all of them are there, and its result
//! stays in the store until every recipient has it.

use davy_catalog::Catalog;
use davy_error::Result;
use davy_sealed::grant::Grant;
use davy_sealed::keys::Share;
use davy_sealed_io::spool::Spool;
use davy_wire::{Id, ObjectName};

use crate::grants::{Grants, InstalledEnclave};
use crate::job::{Outcome, ReadyJob};
use crate::options::Options;
use crate::owners::JointOwners;
use crate::result::{self, Read};
use crate::runner::Runner;
use crate::schedule::Scheduler;

/// This owner's part in the runs of one job.
pub struct Party<'a> {
    pub catalog: &'a Catalog,
    pub enclave: &'a InstalledEnclave,
    pub options: &'a Options,
    pub job: &'a ReadyJob,
    /// `None` if the job is this owner's alone.
    pub owners: Option<&'a JointOwners>,
}

impl<'a> Party<'a> {
    /// Draws this owner's share for the run `id`. Returns the grant, and the job sealed for that run.
    pub fn grants(&self, id: Id) -> Result<(Grants<'a>, Vec<u8>)> {
        let share = Share::generate();
        let (job, sealed) = self.job.job.seal(id, &share);
        let ReadyJob { file_keys, noise_secrets, usages, .. } = self.job;
        let (file_keys, noise_secrets) = (file_keys.clone(), noise_secrets.clone());
        let grant = Grant { job, share, file_keys, noise_secrets };
        let Self { catalog, owners, enclave, options, .. } = *self;
        Ok((Grants::new(catalog, grant, usages, owners, enclave, options)?, sealed))
    }

    /// Runs the job's tasks on `runner` until the guard accepts a result.
    pub async fn lead(&self, id: Id, runner: &mut Runner) -> Result<Outcome> {
        let (store, job) = (&self.catalog.store, &self.job.job);
        let (grants, sealed) = self.grants(id)?;
        store.put(&ObjectName::job(id), sealed).await?;
        if let Some(owners) = self.owners {
            owners.announce(id).await?;
        }

        let recipient = self.owners.map_or(Some(0), JointOwners::recipient_index);
        let progress = self.options.progress.as_ref();
        let mut scheduler = Scheduler::new(job.outline(id), store, &grants, progress);
        let (picks, rows, accumulator_updates) = loop {
            let picks = scheduler.complete(runner).await?;
            let Some(recipient) = recipient else { break (picks, Spool::default(), vec![]) };
            match result::read(recipient, store, job, &grants, &picks).await? {
                Read::Rows(rows, _) if job.code.is_empty() => break (picks, rows, vec![]),
                Read::Rows(rows, views) => {
                    break (picks, rows, scheduler.accumulator_updates(&views)?);
                }
                Read::Lost(output) => scheduler.lose(output)?,
            }
        };

        if let Some(owners) = self.owners {
            owners.hand_over(id, &picks).await?;
            owners.withdraw(id).await;
        }
        let report = scheduler.report(self.job.versions.clone());
        Ok(Outcome { rows, accumulator_updates, report })
    }
}
