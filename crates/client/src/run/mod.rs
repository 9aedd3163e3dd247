//! A job's life: seal it, have its tasks run, check and open the result, clean up.

mod child;
mod cluster;
mod grants;
mod local;
mod report;
mod result;
mod schedule;
mod settings;

use std::sync::Arc;

use arrow::array::RecordBatch;
use davy_sealed::grant::Grant;
use davy_sealed::job::Job;
use davy_sealed::keys::{OwnerId, Share};
use davy_sealed::random_id;
use davy_wire::order::{Order, State};
use davy_wire::{ObjectName, TaskId};

use self::cluster::Cluster;
use self::grants::{Expectation, Grants};
use self::local::Local;
pub use self::report::Report;
use self::schedule::Scheduler;
pub use self::settings::{Binaries, Progress, Settings, cores};
use crate::catalog::Catalog;
use crate::plan::{Planned, StagePlan};
use crate::{Interrupt, Result};

/// Runs jobs, and keeps its enclaves or its cluster's driver from one to the next.
pub struct Executor {
    catalog: Arc<Catalog>,
    binaries: Binaries,
    expectation: Expectation,
    settings: Settings,
    runner: Runner,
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
        let runner = Runner::new(&catalog, &binaries, &settings);
        Self {
            expectation: Expectation::new(&binaries.enclave),
            catalog,
            binaries,
            settings,
            runner,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub async fn configure(&mut self, settings: Settings) {
        if (&settings.runner, settings.enclaves) != (&self.settings.runner, self.settings.enclaves)
        {
            self.stop().await;
            self.runner = Runner::new(&self.catalog, &self.binaries, &settings);
        }
        self.settings = settings;
    }

    pub async fn run(
        &mut self,
        planned: &Planned,
        interrupt: &Interrupt,
    ) -> Result<(Vec<RecordBatch>, Report)> {
        let Catalog { home, store, .. } = &*self.catalog;
        let (job, grant, sealed) = seal(planned, home.secret().owner())?;
        let id = grant.job.id;
        let grants = Grants::new(home.secret(), grant, &self.expectation, &self.settings)?;

        let claim = self.catalog.claim(&ObjectName::scratch(id), &planned.tables)?;
        let outcome = interrupt.or(async {
            store.put(&ObjectName::job(id), sealed).await?;
            let mut scheduler =
                Scheduler::new(job.outline(id), store, &grants, self.settings.progress.as_ref());
            let rows = loop {
                let picks = scheduler.complete(&mut self.runner).await?;
                match result::read(store, &job, &grants, &picks).await? {
                    result::Read::Rows(rows) => break rows,
                    result::Read::Lost(output) => scheduler.lose(output)?,
                }
            };
            Ok((rows, scheduler.report(planned.versions.clone())))
        });
        let outcome = outcome.await;

        // Stop whatever might still write before removing what it wrote. If the store will not
        // delete, what stays is ciphertext under keys that die here, and the answer stands.
        self.runner.stop(child::Which::Busy).await;
        let _ = self.catalog.discard(claim).await;
        outcome
    }

    pub async fn stop(&mut self) {
        self.runner.stop(child::Which::All).await;
    }
}

impl Runner {
    fn new(catalog: &Catalog, binaries: &Binaries, settings: &Settings) -> Self {
        match &settings.runner {
            Some(command) => Self::Cluster(Box::new(Cluster::new(command, &catalog.store))),
            None => Self::Local(Local::new(
                binaries,
                &catalog.store,
                catalog.home.secret().owner(),
                settings,
            )),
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

fn seal(planned: &Planned, owner: OwnerId) -> Result<(Job, Grant, Vec<u8>)> {
    let stages = planned.stages.iter().map(StagePlan::encode).collect::<Result<_, _>>()?;
    let mut job = Job { stages, files: Vec::new(), recipient: owner.0.to_vec() };
    let mut file_keys = std::collections::HashMap::new();
    for entry in &planned.files {
        let file = entry.file()?;
        job.files.push((&file).into());
        file_keys.insert(file.name, entry.key()?);
    }
    let share = Share::generate();
    let (reference, sealed) = job.seal(random_id(), &share);
    Ok((job, Grant { job: reference, share, file_keys }, sealed))
}
