//! Approves a joint job, which is the only way to have its keys granted.

use std::ops::ControlFlow;
use std::time::Duration;

use davy_attest::Refusal;
use davy_catalog::Catalog;
use davy_error::{Error, Result, refuse};
use davy_runtime::{Executor, JointOwners, Options, Outcome, ReadyJob};
use davy_store::StoreError;

use crate::record::record;
use crate::review::Reviewed;

/// How long an owner waits for the others, unless the user says otherwise.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(600);

/// A job that this home has agreed to, and has recorded.
pub struct Approval<'a> {
    job: &'a ReadyJob,
    owners: JointOwners,
}

impl<'a> Approval<'a> {
    /// Checks the settings and the store, pays for the job, and records the approval. `wait` is how
    /// long another owner may take over any one answer. An owner who `accepts_changes` has been shown
    /// what differs from an earlier exact job.
    pub async fn new(
        catalog: &Catalog,
        reviewed: &'a Reviewed,
        options: &Options,
        wait: Duration,
        accepts_changes: bool,
    ) -> Result<Self> {
        let job = &reviewed.ready;
        if options.memory.is_some_and(|cap| Some(cap) != reviewed.summary.memory) {
            refuse!(
                "an enclave's memory is part of what all owners approve; propose with --memory"
            );
        }
        // Reading the policy now also finds a broken one before any run comes.
        if options.policy()?.is_none() && !options.allow_simulated {
            return Err(Refusal::JointSimulation.into());
        }
        let owners = JointOwners {
            store: catalog.store.clone(),
            proposal: reviewed.id,
            all: reviewed.owners.clone(),
            own_index: reviewed.own_index,
            recipients: reviewed.recipients.clone(),
            wait,
        };
        let approval = Self { job, owners };
        approval.check_store().await?;
        reviewed.check_budgets()?;
        for usage in &job.usages {
            catalog.record_approval(usage, accepts_changes).await?;
        }
        record(&catalog.home, reviewed)?;
        Ok(approval)
    }

    pub fn is_recipient(&self) -> bool {
        self.owners.recipient_index().is_some()
    }

    /// Runs the job to its end, while the other owners serve their grants.
    pub async fn run(&self, executor: &mut Executor) -> Result<Outcome> {
        executor.run(self.job, Some(&self.owners)).await
    }

    /// Grants the job to other owners' runs, until the wait is over or `on_result` breaks.
    ///
    /// Fails if a recipient has waited in vain, so that silence cannot pass for an empty result.
    pub async fn serve(
        &self,
        executor: &Executor,
        mut on_result: impl FnMut(Outcome) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut has_result = false;
        let receive = |outcome| {
            has_result = true;
            on_result(outcome)
        };
        executor.serve(self.job, &self.owners, receive).await?;
        if self.is_recipient() && !has_result && !self.owners.wait.is_zero() {
            return Err(Error::environment(format!(
                "no result came in {} s: either nobody ran the job on this store, or its run \
                 failed; approve it again, and have one owner run it meanwhile",
                self.owners.wait.as_micros() as f64 / 1e6
            )));
        }
        Ok(())
    }

    /// Checks that the store has one file of each owner. Owners who use different stores would
    /// otherwise wait for each other in vain.
    async fn check_store(&self) -> Result<()> {
        let (store, job) = (&self.owners.store, &self.job.job);
        for (index, owner) in (0..).zip(&self.owners.all) {
            let Some(at) = job.holders.iter().position(|holder| holder.owner == index) else {
                continue;
            };
            match store.size(&job.files[at].parse()?.data()).await {
                Err(StoreError::Missing(_)) => {
                    return Err(Error::integrity(format!(
                        "{store} lacks a table that {owner} has offered, and all owners must use one store"
                    )));
                }
                found => found?,
            };
        }
        Ok(())
    }
}
