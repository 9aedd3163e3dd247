//! A job's life: seal it, have its tasks run, check and open the result, clean up.

mod ask;
mod attend;
mod child;
mod circle;
mod cluster;
mod grants;
mod here;
mod joint;
mod local;
mod report;
mod result;
mod schedule;
mod settings;

use std::collections::HashMap;
use std::sync::Arc;

use davy_error::{Result, refuse};
use davy_operators::code::Linker;
use davy_operators::codec::Codec;
use davy_sealed::grant::Grant;
use davy_sealed::job::Job;
use davy_sealed::keys::{OwnerId, Share};
use davy_sealed::random_id;
use davy_sealed_io::spool::Spool;
use davy_wire::order::{Order, State};
use davy_wire::{ObjectName, TaskId};

pub use self::ask::Answered;
use self::cluster::Cluster;
use self::grants::{Expectation, Grants};
use self::local::Local;
pub use self::report::{Enclaves, Report, SparkReport};
use self::schedule::Scheduler;
pub use self::settings::{Binaries, MIN_MEMORY, Progress, Settings, cores};
use crate::Interrupt;
use crate::catalog::Catalog;
use crate::code::{Shipper, Target};
use crate::exposed::Question;
use crate::plan::{Planned, Work};

/// Runs jobs, and keeps its enclaves or its cluster's driver from one to the next.
pub struct Executor {
    catalog: Arc<Catalog>,
    binaries: Binaries,
    expectation: Expectation,
    settings: Settings,
    runner: Runner,
    /// Those for whom the runner starts enclaves.
    owners: Vec<OwnerId>,
    shipper: Shipper,
}

/// What the guard let through of a job.
pub struct Outcome {
    pub rows: Spool,
    /// What users' code added to accumulators.
    pub notes: Vec<Vec<u8>>,
    pub report: Report,
}

/// Whoever decides where tasks run. It is told numbers and answers with states.
enum Runner {
    Local(Local),
    Cluster(Box<Cluster>),
}

/// Takes each task's state as it comes. An error stops the wave.
type OnEnd<'a> = dyn FnMut(TaskId, State) -> Result<()> + 'a;

impl Executor {
    pub fn new(catalog: Arc<Catalog>, binaries: Binaries) -> Self {
        let settings = Settings::default();
        let owners = vec![catalog.home.secret().owner()];
        let runner = Runner::new(&catalog, &binaries, &settings, &owners);
        Self {
            expectation: Expectation::new(&binaries.enclave),
            shipper: Shipper::new(binaries.compiler()),
            catalog,
            binaries,
            settings,
            runner,
            owners,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The enclave that is installed with this client.
    pub fn enclave(&self) -> &std::path::Path {
        &self.binaries.enclave
    }

    pub async fn configure(&mut self, settings: Settings) {
        let placing = |of: &Settings| (of.runner.clone(), of.enclaves, of.memory, of.image.clone());
        if placing(&settings) != placing(&self.settings) {
            self.stop().await;
            self.runner = Runner::new(&self.catalog, &self.binaries, &settings, &self.owners);
        }
        self.settings = settings;
    }

    pub async fn run(&mut self, planned: &Planned, interrupt: &Interrupt) -> Result<Outcome> {
        if let Work::Here(plan) = &planned.work {
            return here::run(&self.catalog, plan, &planned.snapshot, interrupt).await;
        }
        self.seat(&[self.catalog.home.secret().owner()]).await;
        let (job, grant, sealed) = interrupt.or(self.seal(planned)).await?;
        let Catalog { home, store, .. } = &*self.catalog;
        let id = grant.job.id;
        let grants = Grants::new(home, grant, &self.expectation, &self.settings)?;

        let claim = self.catalog.claim(&ObjectName::scratch(id), &planned.snapshot.ids())?;
        let outcome = interrupt.or(async {
            store.put(&ObjectName::job(id), sealed).await?;
            let mut scheduler =
                Scheduler::new(job.outline(id), store, &grants, self.settings.progress.as_ref());
            let (rows, views) = loop {
                let picks = scheduler.complete(&mut self.runner).await?;
                match result::read(store, &job, &grants, &picks).await? {
                    result::Read::Rows(rows, views) => break (rows, views),
                    result::Read::Lost(output) => scheduler.lose(output)?,
                }
            };
            let notes = if job.code.is_empty() { vec![] } else { scheduler.notes(&views)? };
            Ok(Outcome { rows, notes, report: scheduler.report(planned.snapshot.versions()) })
        });
        let outcome = outcome.await;

        // Stop whatever might still write before removing what it wrote. If the store will not
        // delete, what stays is ciphertext under keys that die here, and the answer stands.
        // When one of a task's threads fails, another may be in users' code that never returns; and
        // an enclave that runs out of memory ends.
        let is_spoilt = outcome.is_err()
            && (!job.code.is_empty() || job.memory > 0)
            && self.settings.runner.is_none();
        self.runner.stop(if is_spoilt { child::Which::All } else { child::Which::Busy }).await;
        let _ = self.catalog.discard(claim).await;
        outcome
    }

    pub async fn ask(
        &mut self,
        questions: &[Question],
        interrupt: &Interrupt,
    ) -> Result<Vec<Answered>> {
        let Runner::Cluster(cluster) = &mut self.runner else {
            refuse!("only a Spark runner can work on exposed columns");
        };
        let replies = interrupt.or(ask::ask(&mut cluster.runner, questions, &self.settings)).await;
        cluster.stop(child::Which::Busy).await;
        replies
    }

    pub async fn stop(&mut self) {
        self.runner.stop(child::Which::All).await;
        let _ = self.shipper.recall(&self.catalog).await;
    }

    /// An enclave's owners are part of its identity, so other owners need other enclaves.
    async fn seat(&mut self, owners: &[OwnerId]) {
        if self.owners != owners {
            self.runner.stop(child::Which::All).await;
            self.runner = Runner::new(&self.catalog, &self.binaries, &self.settings, owners);
            self.owners = owners.to_vec();
        }
    }

    async fn seal(&mut self, planned: &Planned) -> Result<(Job, Grant, Vec<u8>)> {
        let codec = Codec(Linker::client());
        let mut job = Job {
            stages: planned.encode(&codec)?,
            oblivious: planned.is_oblivious(),
            recipients: vec![self.catalog.home.secret().owner().0.to_vec()],
            memory: self.settings.memory.unwrap_or(0),
            force_spill: self.settings.force_spill,
            code_memory: self.settings.code_memory,
            ..Job::default()
        };
        let mut file_keys = HashMap::new();
        for entry in &planned.snapshot.files {
            let file = entry.file()?;
            job.files.push((&file).into());
            file_keys.insert(file.name, entry.key()?);
        }
        for wasm in codec.0.programs() {
            let target = Target::of(&self.settings)?;
            let shipped = self.shipper.ship(&self.catalog, &wasm, target).await?;
            job.code.push(shipped.code);
            file_keys.insert(shipped.object, shipped.key);
        }
        let share = Share::generate();
        let (reference, sealed) = job.seal(random_id(), &share);
        Ok((job, Grant { job: reference, share, file_keys }, sealed))
    }
}

impl Runner {
    fn new(
        catalog: &Catalog,
        binaries: &Binaries,
        settings: &Settings,
        owners: &[OwnerId],
    ) -> Self {
        let owners: Vec<_> =
            owners.iter().flat_map(|owner| ["--owner".to_owned(), owner.to_string()]).collect();
        match &settings.runner {
            Some(command) => Self::Cluster(Box::new(Cluster::new(
                &[&command[..], &owners].concat(),
                &catalog.store,
            ))),
            None => Self::Local(Local::new(binaries, &catalog.store, &owners, settings)),
        }
    }

    /// Gives each order one attempt. An order for which no state comes was not run.
    async fn run(
        &mut self,
        orders: &[Order],
        grants: &Grants<'_>,
        on_end: &mut OnEnd<'_>,
    ) -> Result<()> {
        match self {
            Self::Local(local) => local.run(orders, grants, on_end).await,
            Self::Cluster(cluster) => cluster.run(orders, grants, on_end).await,
        }
    }

    async fn stop(&mut self, which: child::Which) {
        match self {
            Self::Local(local) => local.stop(which).await,
            Self::Cluster(cluster) => cluster.stop(which).await,
        }
    }
}
