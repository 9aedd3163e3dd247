//! Runs a session's jobs, and cleans up after each.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use davy_catalog::Catalog;
use davy_control::Interrupt;
use davy_error::Result;
use davy_sealed::job::Job;
use davy_sealed::keys::OwnerId;
use davy_sealed::random_id;
use davy_wire::ObjectName;

use crate::code::{Shipper, Target};
use crate::grants::InstalledEnclave;
use crate::guest::Guest;
use crate::job::{Outcome, OwnJob, ReadyJob};
use crate::options::{Binaries, Options};
use crate::owners::JointOwners;
use crate::run::Party;
use crate::runner::{Runner, SparkRequest, SparkRows, Which};

/// Runs jobs, and keeps its enclaves or its cluster's driver from one job to the next.
pub struct Executor {
    catalog: Arc<Catalog>,
    binaries: Binaries,
    enclave: InstalledEnclave,
    options: Options,
    runner: Runner,
    /// The owners for whom the runner starts enclaves.
    owners: Vec<OwnerId>,
    shipper: Shipper,
    interrupt: Interrupt,
}

impl Executor {
    pub fn new(
        catalog: Arc<Catalog>,
        binaries: Binaries,
        options: Options,
        interrupt: Interrupt,
    ) -> Self {
        let owners = vec![catalog.home.secret().owner()];
        Self {
            runner: Runner::new(&catalog, &binaries, &options, &owners),
            enclave: InstalledEnclave::new(&binaries.enclave),
            shipper: Shipper::new(binaries.compiler()),
            catalog,
            binaries,
            options,
            owners,
            interrupt,
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the path of the enclave that is installed with this client.
    pub fn enclave(&self) -> &Path {
        &self.binaries.enclave
    }

    /// Sets the options of later jobs. The enclaves are stopped if they no longer fit.
    pub async fn configure(&mut self, options: Options) {
        let launch = |options: &Options| {
            (options.runner.clone(), options.enclaves, options.memory, options.image.clone())
        };
        if launch(&options) != launch(&self.options) {
            self.stop().await;
            self.runner = Runner::new(&self.catalog, &self.binaries, &options, &self.owners);
        }
        self.options = options;
    }

    /// Runs a job of this owner alone.
    pub async fn run_own(&mut self, job: OwnJob<'_>) -> Result<Outcome> {
        let interrupt = self.interrupt.clone();
        let job = interrupt.or(self.complete(job)).await?;
        self.run(&job, None).await
    }

    /// Runs a job. With `owners` it waits for their grants, and meanwhile grants any run of the same
    /// job that one of them starts.
    pub async fn run(&mut self, job: &ReadyJob, owners: Option<&JointOwners>) -> Result<Outcome> {
        let alone = [self.catalog.home.secret().owner()];
        self.start_enclaves_for(owners.map_or(&alone, |owners| &owners.all)).await;
        let Self { catalog, enclave, options, runner, interrupt, .. } = self;
        let (party, id) = (Party { catalog, enclave, options, job, owners }, random_id());
        let claim = catalog.claim(&ObjectName::scratch(id), &job.tables)?;
        tracing::info!(%id, stages = job.job.stages.len(), "job started");

        let ended = Cell::new(None);
        let lead = async {
            let outcome = party.lead(id, runner).await?;
            ended.set(Some(Instant::now()));
            Ok(outcome)
        };
        // Two owners may both start a run. Each then needs the other to see its run through.
        let attend = async {
            let Some(owners) = owners else { return Ok(()) };
            let mut guest = Guest::new(&party, owners);
            while ended.get().is_none_or(|at| guest.is_busy() && at.elapsed() < owners.wait) {
                guest.step().await?;
                guest.pause().await;
            }
            Result::<()>::Ok(())
        };
        let outcome = interrupt.or(async { Ok(tokio::try_join!(lead, attend)?.0) }).await;
        tracing::info!(%id, failure = ?outcome.as_ref().err().map(|error| error.kind()), "job ended");

        // A failed task can leave a thread in users' code that never returns, and an enclave that
        // runs out of memory ends. Neither kind of enclave can take another task.
        let may_be_spoilt = !job.job.code.is_empty() || job.job.memory > 0;
        let is_spoilt = outcome.is_err() && may_be_spoilt && options.runner.is_none();
        // Whatever might still write is stopped before what it wrote is removed.
        runner.stop(if is_spoilt { Which::All } else { Which::Busy }).await;
        if let Some(owners) = owners {
            owners.withdraw(id).await;
        }
        // What the store will not delete is ciphertext under keys that die here, so the answer stands.
        if let Err(error) = catalog.discard(claim).await {
            tracing::warn!(%id, kind = ?error.kind(), "the job's objects are left for vacuum");
        }
        outcome
    }

    /// Grants a joint job to the runs that other owners start, for `owners.wait` or until
    /// `on_result` breaks.
    pub async fn serve(
        &self,
        job: &ReadyJob,
        owners: &JointOwners,
        mut on_result: impl FnMut(Outcome) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self { catalog, enclave, options, interrupt, .. } = self;
        let party = Party { catalog, enclave, options, job, owners: Some(owners) };
        // Nothing is written in this folder: the claim keeps `vacuum` from the offered versions.
        let claim = catalog.claim(&ObjectName::scratch(random_id()), &job.tables)?;
        let serve = async {
            let (start, mut guest) = (Instant::now(), Guest::new(&party, owners));
            // A slow store must not draw a step out, and get grants after the time that was agreed.
            while let Some(left) = owners.wait.checked_sub(start.elapsed())
                && let Ok(results) = tokio::time::timeout(left, guest.step()).await
            {
                if results?.into_iter().try_for_each(&mut on_result).is_break() {
                    break;
                }
                guest.pause().await;
            }
            Ok(())
        };
        let served = interrupt.or(serve).await;
        claim.release();
        served
    }

    /// Has Spark run queries on the ciphertexts of exposed columns. Nothing vouches for the rows.
    pub async fn ask(&mut self, queries: &[SparkRequest<'_>]) -> Result<Vec<SparkRows>> {
        let replies = self.interrupt.or(self.runner.ask(queries, &self.options)).await;
        self.runner.stop(Which::Busy).await;
        replies
    }

    /// Stops the enclaves, and removes users' programs from the store.
    pub async fn stop(&mut self) {
        self.runner.stop(Which::All).await;
        if let Err(error) = self.shipper.recall(&self.catalog).await {
            tracing::warn!(kind = ?error.kind(), "sealed programs are left for vacuum");
        }
    }

    /// Replaces the runner if the owners have changed, since they are part of an enclave's identity.
    async fn start_enclaves_for(&mut self, owners: &[OwnerId]) {
        if self.owners != owners {
            self.runner.stop(Which::All).await;
            self.runner = Runner::new(&self.catalog, &self.binaries, &self.options, owners);
            self.owners = owners.to_vec();
        }
    }

    /// Adds the session's limits to a planned job, and ships the programs that it calls.
    async fn complete(&mut self, planned: OwnJob<'_>) -> Result<ReadyJob> {
        let OwnJob { stages, is_oblivious, files, programs, tables, versions } = planned;
        let mut job = Job {
            stages,
            oblivious: is_oblivious,
            recipients: vec![self.catalog.home.secret().owner().0.to_vec()],
            memory: self.options.memory.unwrap_or(0),
            force_spill: self.options.force_spill,
            code_memory: self.options.code_memory,
            ..Job::default()
        };
        let mut file_keys = HashMap::new();
        for entry in files {
            let file = entry.file()?;
            job.files.push((&file).into());
            file_keys.insert(file.name, entry.key()?);
        }
        for wasm in programs {
            let target = Target::new(&self.options)?;
            let shipped = self.shipper.ship(&self.catalog, &wasm, target).await?;
            job.code.push(shipped.code);
            file_keys.insert(shipped.object, shipped.key);
        }
        Ok(ReadyJob { job, file_keys, tables, versions, ..ReadyJob::default() })
    }
}
