//! Never computing the same thing twice.
//!
//! A query is looked up whole, before it is optimised. On a miss it becomes a chain of ordinary
//! jobs: its small aggregates are looked up, merged or computed (`parts`), and so are the results of
//! its marked functions (`functions`). What is found travels in the next job's plan. So only the
//! client reads and writes entries, and all that goes into one has passed the guard.

mod entries;
mod fingerprint;
mod functions;
mod ledger;
mod merge;
mod parts;
mod policy;
mod rows;
mod service;
mod sites;
mod upkeep;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use davy_error::Result;
use davy_sealed_io::spool::Spool;
use davy_wire::ObjectName;
use futures::FutureExt;
use serde::Serialize;

use self::entries::{Entries, Kind, Place};
use self::fingerprint::{Fingerprint, Unrepeatable};
pub use self::upkeep::Kept;
use crate::catalog::Catalog;
use crate::plan::{Optimized, Planner, Query, Snapshot};
use crate::run::{Executor, Outcome};
use crate::{Interrupt, Report};

#[derive(Debug, Clone)]
pub struct ReuseSettings {
    /// The most bytes that this home keeps in the store.
    pub limit: u64,
    /// The file that names other writers, and a result service.
    pub policy: Option<PathBuf>,
}

/// What a query did not have to compute.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Reused {
    /// The sum of the next four.
    pub hits: u64,
    /// 1 if the whole result was found.
    pub queries: u64,
    /// Aggregates that were found, for all of their files or for the earlier ones.
    pub parts: u64,
    /// Results of functions that this home had kept.
    pub values_kept: u64,
    /// Results of functions that came from the result service.
    pub values_shared: u64,
    pub values_computed: u64,
    /// Why nothing of this query could be reused.
    pub not_reused: Option<&'static str>,
}

/// One query, as the jobs that it needs.
pub struct Chain<'a> {
    catalog: &'a Catalog,
    planner: &'a Planner,
    executor: &'a mut Executor,
    interrupt: &'a Interrupt,
    entries: Entries<'a>,
    /// That of all the query's tables.
    place: Place,
    /// Whether any job differs from the one that the query would be without reuse.
    is_rewritten: bool,
    notes: Vec<Vec<u8>>,
    report: Report,
    running: Duration,
    reused: Reused,
}

impl<'a> Chain<'a> {
    pub fn new(
        catalog: &'a Catalog,
        planner: &'a Planner,
        executor: &'a mut Executor,
        interrupt: &'a Interrupt,
        settings: &ReuseSettings,
    ) -> Result<Self> {
        let entries = Entries::new(catalog, executor.enclave(), executor.settings(), settings)?;
        let (is_rewritten, notes, running, reused) = Default::default();
        Ok(Self {
            catalog,
            planner,
            executor,
            interrupt,
            place: entries.own_place(),
            entries,
            is_rewritten,
            notes,
            report: Report { verified: true, ..Report::default() },
            running,
            reused,
        })
    }

    /// The query's tables must be pinned, so that every job of the chain reads the same versions.
    pub async fn run(mut self, query: Query<'_>, into: Option<&ObjectName>) -> Result<Outcome> {
        let (start, plan) = (Instant::now(), query.rows.finish()?);
        let snapshot = self.interrupt.or(Snapshot::take(self.catalog, &plan)).await?;
        let rows = match self.fingerprint(query, &plan) {
            Ok(whole) => self.whole(&whole, plan, query, into).await?,
            Err(Unrepeatable(reason)) => {
                self.reused.not_reused = Some(reason);
                let (state, plan) = self.optimize(plan).await?;
                self.job(&state, plan, Some(query), into).await?
            }
        };
        let Self { notes, mut report, mut reused, running, .. } = self;
        reused.hits = reused.queries + reused.parts + reused.values_kept + reused.values_shared;
        (report.tables, report.reuse) = (snapshot.versions(), Some(reused));
        report.times.plan_seconds = start.elapsed().saturating_sub(running).as_secs_f64();
        report.times.run_seconds = running.as_secs_f64();
        Ok(Outcome { rows, notes, report })
    }

    fn fingerprint(
        &mut self,
        query: Query,
        plan: &LogicalPlan,
    ) -> Result<Fingerprint, Unrepeatable> {
        if query.stage.is_some() {
            return Err(Unrepeatable("it is a stage of an RDD"));
        }
        let whole = Fingerprint::of(plan)?;
        self.place = self.entries.place(&whole.tables)?;
        Ok(whole)
    }

    async fn whole(
        &mut self,
        whole: &Fingerprint,
        plan: LogicalPlan,
        query: Query<'_>,
        into: Option<&ObjectName>,
    ) -> Result<Spool> {
        let address = self.entries.address(Kind::Query, whole).filter(|_| into.is_none());
        let schema = rows::numbered(plan.schema());
        if let Some(address) = &address
            && let Some(found) = self.interrupt.or(self.entries.get(address, &schema)).await?
        {
            self.report.enclaves = found.enclaves;
            self.reused.queries = 1;
            return rows::spooled(found.rows);
        }
        let (state, plan) = self.optimize(plan).await?;
        let rows = match self.rewritten(&state, plan.clone(), query, into).await {
            // Apart from the rest, a part or a function can meet rows that the query spares it.
            Err(error)
                if self.is_rewritten
                    && !matches!(
                        error.kind(),
                        davy_error::Kind::Integrity
                            | davy_error::Kind::Attestation
                            | davy_error::Kind::Interrupted
                    ) =>
            {
                (self.notes, self.reused) = Default::default();
                let rows = self.job(&state, plan, Some(query), into).await?;
                self.catalog.warn("the query ran again without reuse", &error);
                rows
            }
            rows => rows?,
        };
        if let Some(address) = &address
            && let Some(Ok(batches)) = rows.held().map(|held| rows::shaped(held, &schema))
        {
            self.keep(address, &batches).await?;
        }
        Ok(rows)
    }

    async fn rewritten(
        &mut self,
        state: &SessionState,
        plan: LogicalPlan,
        query: Query<'_>,
        into: Option<&ObjectName>,
    ) -> Result<Spool> {
        let plan = self.with_parts(state, plan).await?;
        let plan = self.with_functions(state, plan).await?;
        self.job(state, plan, Some(query), into).await
    }

    /// Runs a job of the chain's own making. Returns nothing if it has more than `most` rows.
    async fn step(
        &mut self,
        state: &SessionState,
        plan: LogicalPlan,
        most: usize,
    ) -> Result<Option<Vec<RecordBatch>>> {
        self.is_rewritten = true;
        let schema = rows::numbered(plan.schema());
        let rows = self.job(state, rows::limited(plan, most + 1)?, None, None).await?;
        let batches = rows.held().filter(|_| rows.rows() <= most);
        batches.map(|batches| rows::shaped(batches, &schema)).transpose()
    }

    async fn job(
        &mut self,
        state: &SessionState,
        plan: LogicalPlan,
        query: Option<Query<'_>>,
        into: Option<&ObjectName>,
    ) -> Result<Spool> {
        let (unit, settings) = (davy_analyzer::Relation::unit(), self.executor.settings());
        let query = query.unwrap_or((&unit).into());
        let planned = async {
            let optimized = Optimized::of(state.clone(), plan, self.catalog).await?;
            Planner::lay_out(optimized, query, into, settings).await
        };
        let (planned, start) = (self.interrupt.or(planned).await?, Instant::now());
        let outcome = self.executor.run(&planned, self.interrupt).await;
        self.running += start.elapsed();
        let Outcome { rows, notes, report } = outcome?;
        self.notes.extend(notes);
        self.report.chain(report);
        Ok(rows)
    }

    /// Once code has added to an accumulator nothing more is kept, as a hit would add nothing.
    async fn keep(&self, address: &entries::Address, rows: &[RecordBatch]) -> Result<()> {
        if !self.notes.is_empty() {
            return Ok(());
        }
        self.interrupt.or(self.entries.put(address, rows, &self.report).map(Ok)).await
    }

    async fn optimize(&self, plan: LogicalPlan) -> Result<(SessionState, LogicalPlan)> {
        self.interrupt.or(self.planner.optimize(plan, self.executor.settings())).await
    }
}
