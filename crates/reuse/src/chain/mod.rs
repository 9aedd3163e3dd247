//! Runs one query as a chain of look-ups and jobs, each of which needs the rows of the last.

mod functions;
mod parts;

use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use davy_catalog::Catalog;
use davy_control::Interrupt;
use davy_error::{Kind, Result};
use davy_planner::{Planned, Planner, Query, lay_out, scan};
use davy_runtime::{Outcome, Report, Reused};
use davy_sealed_io::spool::Spool;
use davy_wire::ObjectName;
use futures::FutureExt;

use crate::entries::{self, Entries, EntryFolder, EntryKind};
use crate::fingerprint::{Fingerprint, Unrepeatable};
use crate::options::{Context, ReuseSettings};
use crate::rows;

/// Takes the steps that a [`Chain`] decides on, to run them or to explain them.
pub trait Driver {
    /// Is told whether the query's whole result was found.
    fn looked_up(&mut self, is_found: bool);

    /// Is told why nothing of the query can be reused. The query's report gives the reason too.
    fn not_reused(&mut self, _reason: &'static str) {}

    /// Runs a job. Unless it `is_last`, its rows decide the next steps.
    fn run(&mut self, job: Planned, is_last: bool) -> impl Future<Output = Result<Outcome>>;
}

/// Runs one query with reuse, as the look-ups and jobs that it needs.
pub struct Chain<'a, D> {
    catalog: &'a Catalog,
    planner: &'a Planner,
    planning: &'a davy_planner::Options,
    running: &'a davy_runtime::Options,
    driver: &'a mut D,
    interrupt: &'a Interrupt,
    entries: Entries<'a>,
    /// The store folder that holds reuse entries for this query's tables.
    folder: EntryFolder,
    /// Whether any job differs from the one that the query would be without reuse.
    is_rewritten: bool,
    accumulator_updates: Vec<Vec<u8>>,
    report: Report,
    run_time: Duration,
    reused: Reused,
}

impl<'a, D: Driver> Chain<'a, D> {
    pub fn new(context: Context<'a>, settings: &ReuseSettings, driver: &'a mut D) -> Result<Self> {
        let entries = Entries::new(&context, settings)?;
        let Context { catalog, planner, interrupt, planning, running, .. } = context;
        let (is_rewritten, accumulator_updates, report, run_time, reused) = Default::default();
        Ok(Self {
            catalog,
            planner,
            planning,
            running,
            driver,
            interrupt,
            folder: entries.own_folder(),
            entries,
            is_rewritten,
            accumulator_updates,
            report,
            run_time,
            reused,
        })
    }

    /// Runs a query. Its tables must be pinned, so that every job of the chain reads the same
    /// versions.
    pub async fn run(mut self, query: Query<'_>, into: Option<&ObjectName>) -> Result<Outcome> {
        let (start, plan) = (Instant::now(), query.rows.finish()?);
        let versions = scan::versions(scan::tables(&plan)?.iter().map(|table| &**table));
        let rows = match self.fingerprint(query, &plan) {
            Ok(whole) => self.whole(&whole, plan, query, into).await?,
            Err(Unrepeatable(reason)) => {
                self.reused.not_reused = Some(reason);
                self.driver.not_reused(reason);
                let (state, plan) = self.optimize(plan).await?;
                self.job(&state, plan, Some(query), into).await?
            }
        };
        let Self { accumulator_updates, mut report, mut reused, run_time, .. } = self;
        reused.hits = reused.queries + reused.parts + reused.values_kept + reused.values_shared;
        (report.tables, report.reuse) = (versions, Some(reused));
        report.times.plan_seconds = start.elapsed().saturating_sub(run_time).as_secs_f64();
        report.times.run_seconds = run_time.as_secs_f64();
        Ok(Outcome { rows, accumulator_updates, report })
    }

    fn fingerprint(
        &mut self,
        query: Query,
        plan: &LogicalPlan,
    ) -> Result<Fingerprint, Unrepeatable> {
        if query.stage.is_some() {
            return Err(Unrepeatable("it is a stage of an RDD"));
        }
        let whole = Fingerprint::from_plan(plan)?;
        self.folder = self.entries.folder(&whole.tables)?;
        Ok(whole)
    }

    async fn whole(
        &mut self,
        whole: &Fingerprint,
        plan: LogicalPlan,
        query: Query<'_>,
        into: Option<&ObjectName>,
    ) -> Result<Spool> {
        let address = match into {
            Some(_) => Err(Unrepeatable("it is written to a table")),
            None => self.entries.address(EntryKind::Query, whole),
        };
        let address = address.inspect_err(|cause| cause.log("the whole result")).ok();
        let schema = rows::numbered(plan.schema());
        if let Some(address) = &address
            && let Some(found) = self.interrupt.or(self.entries.get(address, &schema)).await?
        {
            self.report.enclaves = found.enclaves;
            self.reused.queries = 1;
            self.driver.looked_up(true);
            return rows::spooled(found.rows);
        }
        if address.is_some() {
            self.driver.looked_up(false);
        }
        let (state, plan) = self.optimize(plan).await?;
        let rows = match self.rewritten(&state, plan.clone(), query, into).await {
            // Run on its own, a part or a function can fail on rows that the whole query would
            // never give it. So the query runs again as it was written.
            Err(error)
                if self.is_rewritten
                    && !matches!(
                        error.kind(),
                        Kind::Integrity | Kind::Attestation | Kind::Interrupted
                    ) =>
            {
                (self.accumulator_updates, self.reused) = Default::default();
                let rows = self.job(&state, plan, Some(query), into).await?;
                self.catalog.warn("the query ran again without reuse", &error);
                rows
            }
            rows => rows?,
        };
        let Some(address) = &address else { return Ok(rows) };
        match rows.held().map(|held| rows::shaped(held, &schema)) {
            Some(Ok(batches)) => self.keep(address, &batches).await?,
            Some(Err(cause)) => tracing::warn!(kind = ?cause.kind(), "a result could not be kept"),
            None => tracing::info!("a result is too large to keep"),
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

    /// Runs an intermediate job. Returns `None` if it gives more than `most` rows, or too many to
    /// hold in memory.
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
        let (unit, is_last) = (davy_analyzer::Relation::unit(), query.is_some());
        let query = query.unwrap_or((&unit).into());
        let planned = lay_out(state.clone(), plan, query, into, self.planning);
        let (planned, start) = (self.interrupt.or(planned).await?, Instant::now());
        let outcome = self.driver.run(planned, is_last).await;
        self.run_time += start.elapsed();
        let Outcome { rows, accumulator_updates, report } = outcome?;
        self.accumulator_updates.extend(accumulator_updates);
        self.report.chain(report);
        Ok(rows)
    }

    /// Keeps rows, unless code has added to an accumulator: a later hit would skip that addition.
    async fn keep(&self, address: &entries::Address, rows: &[RecordBatch]) -> Result<()> {
        if !self.accumulator_updates.is_empty() {
            tracing::info!("a result is not kept, since its job added to an accumulator");
            return Ok(());
        }
        self.interrupt.or(self.entries.put(address, rows, &self.report).map(Ok)).await
    }

    async fn optimize(&self, plan: LogicalPlan) -> Result<(SessionState, LogicalPlan)> {
        self.interrupt.or(self.planner.optimize(plan, self.planning)).await
    }
}
