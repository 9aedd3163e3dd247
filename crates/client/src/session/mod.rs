//! A home, a store, and the enclaves that are kept between queries.

mod caches;
mod code;
mod current;
mod exposed;
mod joint;
mod statements;
mod views;
mod writes;
mod zone;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use davy_analyzer::{Relation, UserFunctions};
use davy_error::{Result, refuse};
use davy_sealed::manifest::Layout;
use davy_sealed_io::spool::Spool;
use davy_store::Store;
use davy_wire::ObjectName;

use self::caches::Caches;
use self::current::Current;
use self::views::View;
use crate::catalog::{Catalog, no_such_table};
use crate::home::{Claim, Home};
use crate::oblivious::{self, Sink};
use crate::plan::{self, Planned, Planner, Query};
use crate::run::{Executor, MIN_MEMORY, Outcome};
use crate::{Binaries, Interrupt, Report, Rows, Settings, Table};

/// Its methods are to be awaited within a Tokio runtime. Call [`close`](Self::close) at the end.
pub struct Session {
    catalog: Arc<Catalog>,
    planner: Planner,
    executor: Executor,
    views: BTreeMap<String, View>,
    caches: Caches,
    functions: UserFunctions,
    zones: zone::Zones,
    /// What users' code has added to accumulators, until it is asked for.
    notes: Vec<Vec<u8>>,
    interrupt: Interrupt,
    /// On the folder of temporary tables, once there is one.
    temporary: Option<Claim>,
    report: Option<Report>,
}

impl Session {
    pub fn open(home: Home, store: &str, binaries: Binaries, interrupt: Interrupt) -> Result<Self> {
        let catalog = Arc::new(Catalog::new(home, Store::open(store)?));
        let executor = Executor::new(catalog.clone(), binaries);
        Ok(Self {
            catalog,
            planner: Planner::new(),
            executor,
            views: BTreeMap::new(),
            caches: Caches::default(),
            functions: UserFunctions::new(),
            zones: zone::Zones::new(),
            notes: Vec::new(),
            interrupt,
            temporary: None,
            report: None,
        })
    }

    pub async fn configure(&mut self, settings: Settings) -> Result<()> {
        if settings.enclaves == 0
            || settings.partitions == Some(0)
            || settings.runner.as_ref().is_some_and(Vec::is_empty)
        {
            refuse!("a job needs a runner, and at least one enclave and one partition");
        }
        if settings.memory.is_some_and(|cap| cap < MIN_MEMORY) {
            refuse!(
                "an enclave needs at least {}M; raise --memory (davy.memory in Python)",
                MIN_MEMORY >> 20
            );
        }
        if settings.oblivious == Some(true) && (settings.trust_host || settings.no_enclave) {
            refuse!("--oblivious cannot be combined with --trust-host or --no-enclave");
        }
        self.executor.configure(settings).await;
        Ok(())
    }

    pub fn store(&self) -> &str {
        self.catalog.store.location()
    }

    pub fn owner(&self) -> String {
        self.catalog.home.secret().owner().to_string()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn last_report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    pub async fn explain(&self, query: &Relation) -> Result<String> {
        self.explain_job(&self.current(query).await?, None).await
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        self.catalog.names()
    }

    pub async fn describe(&self, name: &str) -> Result<Arc<Table>> {
        self.catalog.table(name).await
    }

    pub async fn drop_table(&mut self, name: &str) -> Result<()> {
        self.empty_caches_of(name).await;
        self.set_cached(name, false);
        self.catalog.remove(name).await?.then_some(()).ok_or_else(|| no_such_table(name))
    }

    pub async fn collect(&mut self, query: &Relation) -> Result<Rows> {
        let wording = self.time_zone()?.zone().into();
        let query = self.ready(query).await?;
        let batches = if query.rows.is_empty() {
            Spool::default()
        } else if query.is_oblivious {
            let ran = self.run_obliviously(&query.rows, None).await;
            ran.and_then(|(job, result)| job.rows(&result)).map_err(|error| query.advise(error))?
        } else if self.executor.settings().trust_host {
            self.run_trusting(&query.rows).await?
        } else {
            self.run((&query.rows).into(), None).await?
        };
        Ok(Rows {
            columns: query.rows.members(),
            batches,
            places: self.catalog.places.clone(),
            wording,
        })
    }

    /// Stops the enclaves and removes the temporary tables.
    pub async fn close(mut self) -> Result<()> {
        self.executor.stop().await;
        match self.temporary {
            Some(claim) => self.catalog.discard(claim).await,
            None => Ok(()),
        }
    }

    /// With `into`, the job is one that writes a table there.
    async fn explain_job(&self, query: &Current, into: Option<&ObjectName>) -> Result<String> {
        let (rows, settings) = (&query.rows, self.executor.settings());
        if query.is_oblivious {
            let sink = |folder: &ObjectName| {
                let layout = Layout { widths: vec![0; rows.columns().len()], ..Layout::default() };
                Sink { folder: folder.clone(), layout, rows: None }
            };
            let planned = self.plan_obliviously(rows, into.map(sink)).await;
            return Ok(plan::explain(&planned.map_err(|error| query.advise(error))?.0));
        }
        if settings.trust_host
            && into.is_none()
            && let Some(text) = self.explain_trusting(rows).await?
        {
            return Ok(text);
        }
        let planned = self.planner.plan(&self.catalog, rows.into(), into, settings);
        Ok(plan::explain(&self.interrupt.or(planned).await?))
    }

    async fn run(&mut self, query: Query<'_>, into: Option<&ObjectName>) -> Result<Spool> {
        let (start, settings) = (Instant::now(), self.executor.settings());
        if let Some(reuse) = settings.reuse.clone() {
            let Self { catalog, planner, executor, interrupt, .. } = self;
            let chain = crate::reuse::Chain::new(catalog, planner, executor, interrupt, &reuse)?;
            let Outcome { rows, notes, report } = chain.run(query, into).await?;
            self.notes.extend(notes);
            self.report = Some(report);
            return Ok(rows);
        }
        let planned =
            self.interrupt.or(self.planner.plan(&self.catalog, query, into, settings)).await?;
        self.execute(&planned, start).await
    }

    async fn run_obliviously(
        &mut self,
        query: &Relation,
        sink: Option<Sink>,
    ) -> Result<(Arc<oblivious::Job>, Spool)> {
        let start = Instant::now();
        let (planned, job) = self.plan_obliviously(query, sink).await?;
        Ok((job, self.execute(&planned, start).await?))
    }

    async fn plan_obliviously(
        &self,
        query: &Relation,
        sink: Option<Sink>,
    ) -> Result<(Planned, Arc<oblivious::Job>)> {
        let settings = self.executor.settings();
        if settings.no_enclave {
            return Err(oblivious::refusal("--no-enclave"));
        }
        self.interrupt.or(self.planner.plan_obliviously(&self.catalog, query, sink, settings)).await
    }

    async fn execute(&mut self, planned: &Planned, start: Instant) -> Result<Spool> {
        let planning = start.elapsed();
        let Outcome { rows, notes, mut report } =
            self.executor.run(planned, &self.interrupt).await?;
        self.notes.extend(notes);
        report.times.plan_seconds = planning.as_secs_f64();
        report.times.run_seconds = (start.elapsed() - planning).as_secs_f64();
        self.report = Some(report);
        Ok(rows)
    }
}
