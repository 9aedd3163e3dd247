//! Approving a joint job, and running it.
//!
//! A run has an id and shares of its own, so a job can be run again after any failure. Its runner
//! announces it, waits until every owner is there, and goes on as for any job, except that an
//! enclave's evidence goes to all the owners and the result stays until all its recipients have it.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use davy_attest::Refusal;
use davy_error::{Error, Result, refuse, unsupported};
use davy_sealed::grant::Grant;
use davy_sealed::keys::Share;
use davy_sealed::random_id;
use davy_sealed_io::spool::Spool;
use davy_store::StoreError;
use davy_wire::{Id, ObjectName};

use super::attend::Attendant;
use super::circle::Circle;
use super::grants::{Expectation, Grants};
use super::schedule::Scheduler;
use super::{Executor, Outcome, Report, Runner, Settings, child, result};
use crate::{Catalog, Interrupt, Reviewed};

/// A job that this home has agreed to and recorded: the only way to its grants.
pub struct Approval<'a> {
    pub job: &'a Reviewed,
    pub circle: Circle<'a>,
    catalog: &'a Catalog,
    expectation: &'a Expectation,
    settings: &'a Settings,
}

impl Executor {
    /// Serves the job's runs for `wait`, or until `on_result` has had enough.
    pub async fn approve(
        &self,
        job: &Reviewed,
        wait: Duration,
        interrupt: &Interrupt,
        mut on_result: impl FnMut(Outcome) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self { catalog, expectation, settings, .. } = self;
        let approval =
            interrupt.or(Approval::new(job, wait, catalog, expectation, settings)).await?;
        // It writes nothing of its own, but keeps `vacuum` from the versions that it has offered.
        let claim = catalog.claim(&ObjectName::scratch(random_id()), &job.own_tables)?;
        let served = interrupt.or(async {
            let (start, mut attendant) = (Instant::now(), Attendant::new(&approval));
            // A slow store must not draw a step out, and get grants after the time that was agreed.
            while let Some(left) = wait.checked_sub(start.elapsed())
                && let Ok(results) = tokio::time::timeout(left, attendant.step()).await
            {
                if results?.into_iter().try_for_each(&mut on_result).is_break() {
                    break;
                }
                attendant.pause().await;
            }
            Ok(())
        });
        let served = served.await;
        claim.release();
        served
    }

    /// Approves the job and runs it. There are rows only for a recipient.
    pub async fn run_jointly(
        &mut self,
        job: &Reviewed,
        wait: Duration,
        interrupt: &Interrupt,
    ) -> Result<(Option<Spool>, Report)> {
        self.seat(&job.owners).await;
        let Self { catalog, expectation, settings, runner, .. } = self;
        let approval =
            interrupt.or(Approval::new(job, wait, catalog, expectation, settings)).await?;
        let (id, ended) = (random_id(), Cell::new(None));
        let announcement = ObjectName::runs(job.id).child(id);
        let claim = catalog.claim(&ObjectName::scratch(id), &job.own_tables)?;

        let lead = async {
            let outcome = approval.lead(id, &announcement, runner).await?;
            let _ = catalog.store.remove(std::slice::from_ref(&announcement)).await;
            ended.set(Some(Instant::now()));
            Ok::<_, Error>(outcome)
        };
        // Two owners may both start a run. Each then needs the other to see its run through.
        let attend = async {
            let mut attendant = Attendant::new(&approval);
            while ended.get().is_none_or(|at| attendant.is_busy() && at.elapsed() < wait) {
                attendant.step().await?;
                attendant.pause().await;
            }
            Ok(())
        };
        let outcome = interrupt.or(async { Ok(tokio::try_join!(lead, attend)?.0) }).await;

        let is_spoilt = outcome.is_err() && job.job.memory > 0 && settings.runner.is_none();
        runner.stop(if is_spoilt { child::Which::All } else { child::Which::Busy }).await;
        let _ = catalog.store.remove(&[announcement]).await;
        let _ = catalog.discard(claim).await;
        outcome
    }
}

impl<'a> Approval<'a> {
    async fn new(
        job: &'a Reviewed,
        wait: Duration,
        catalog: &'a Catalog,
        expectation: &'a Expectation,
        settings: &'a Settings,
    ) -> Result<Self> {
        if settings.oblivious == Some(true) {
            unsupported!("a job of several owners in oblivious mode");
        }
        if settings.no_enclave || settings.trust_host {
            unsupported!("a job of several owners with --no-enclave or --trust-host");
        }
        if settings.memory.is_some_and(|cap| cap != job.job.memory) {
            refuse!(
                "an enclave's memory is part of what all owners approve; propose with --memory"
            );
        }
        if settings.policy.is_none() && !settings.allow_simulated {
            return Err(Refusal::JointSimulation.into());
        }
        let circle = Circle { store: &catalog.store, owners: &job.owners, seat: job.seat, wait };
        let approval = Self { job, circle, catalog, expectation, settings };
        // A policy that cannot be read is better found now than when a run comes.
        approval.grants(Id::default())?;
        approval.check_store().await?;
        catalog.home.record(job)?;
        Ok(approval)
    }

    /// This home's grant for one run, and the job as it would seal it for that run.
    pub fn grants(&self, id: Id) -> Result<(Grants<'a>, Vec<u8>)> {
        let share = Share::generate();
        let (job, sealed) = self.job.job.seal(id, &share);
        let grant = Grant { job, share, file_keys: self.job.file_keys.clone() };
        let grants = Grants::new(&self.catalog.home, grant, self.expectation, self.settings)?;
        Ok((grants.among(self.circle), sealed))
    }

    /// Owners who use different stores would wait for each other in vain.
    async fn check_store(&self) -> Result<()> {
        let (store, job) = (self.circle.store, &self.job.job);
        for (seat, owner) in (0..).zip(self.circle.owners) {
            let Some(at) = job.holders.iter().position(|holder| holder.owner == seat) else {
                continue;
            };
            match store.size(&job.files[at].parse()?.data()).await {
                Err(StoreError::Missing(_)) => {
                    return Err(Error::integrity(format!(
                        "{} lacks a table that {owner} has offered, and all owners must use one store",
                        store.location()
                    )));
                }
                found => found?,
            };
        }
        Ok(())
    }

    async fn lead(
        &self,
        id: Id,
        announcement: &ObjectName,
        runner: &mut Runner,
    ) -> Result<(Option<Spool>, Report)> {
        let (Self { job, circle, .. }, (grants, sealed)) = (self, self.grants(id)?);
        let (store, everyone) = (circle.store, 0..circle.owners.len());
        store.put(&ObjectName::job(id), sealed).await?;
        store.put(&ObjectName::ready(id, circle.seat), vec![1]).await?;
        store.put(announcement, vec![1]).await?;
        circle.hear(everyone, |seat| ObjectName::ready(id, seat), "approval").await?;

        let progress = self.settings.progress.as_ref();
        let mut scheduler = Scheduler::new(job.job.outline(id), store, &grants, progress);
        let (rows, picks) = loop {
            let picks = scheduler.complete(runner).await?;
            let Some(place) = job.place() else { break (None, picks) };
            match result::read_as(place, store, &job.job, &grants, &picks).await? {
                result::Read::Rows(rows, _) => break (Some(rows), picks),
                result::Read::Lost(output) => scheduler.lose(output)?,
            }
        };
        if job.recipients != [circle.seat] {
            store.put(&ObjectName::result(id), picks.encode()).await?;
            let taken = |seat| ObjectName::taken(id, seat);
            circle.hear(job.recipients.clone(), taken, "word that it has the result").await?;
        }
        Ok((rows, scheduler.report(job.versions.clone())))
    }
}

impl Reviewed {
    /// This home's place among the recipients.
    pub(crate) fn place(&self) -> Option<u32> {
        self.recipients.iter().position(|seat| *seat == self.seat).map(|place| place as u32)
    }
}
