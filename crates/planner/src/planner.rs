//! From an analysed query to a job. All planning happens here, on the client.

mod apart;
mod cells;
mod cut;
mod explain;
mod layout;
mod order;
mod physical;
mod rdd;
mod resort;
mod scan;
mod sides;
mod sizing;
mod stages;

use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use davy_analyzer::{Estimate, Relation};
use davy_error::Result;
use davy_operators::Plan;
use davy_operators::codec::Codec;
use davy_sealed::job::Stage;
use davy_wire::ObjectName;

use self::apart::apart;
pub use self::explain::explain;
use self::layout::Layout;
pub use self::scan::{Snapshot, Source, table_of};
pub use self::stages::StagePlan;
use crate::catalog::Catalog;
use crate::{RddStage, Settings, oblivious};

/// What the sets of an aggregation with DISTINCT may take for each row that it reads.
const DISTINCT_ROW_BYTES: f64 = 256.0;

/// A query cut into stages, over fixed versions of its tables.
pub struct Planned {
    pub work: Work,
    pub snapshot: Snapshot,
}

/// A query that is not yet cut, over fixed versions of its tables.
pub struct Optimized {
    state: SessionState,
    pub logical: LogicalPlan,
    pub snapshot: Snapshot,
}

impl Optimized {
    /// Puts in the plan's place what Spark has left of it.
    pub fn continue_with(&mut self, rest: LogicalPlan) -> Result<()> {
        self.logical = rest;
        self.snapshot.recount(&self.logical)
    }
}

pub enum Work {
    /// One task, which the client runs itself.
    Here(Plan),
    Plans(Vec<StagePlan>),
    Oblivious(Arc<oblivious::Job>),
}

impl Planned {
    pub fn is_oblivious(&self) -> bool {
        matches!(self.work, Work::Oblivious(_))
    }

    pub fn encode(&self, codec: &Codec) -> Result<Vec<Stage>> {
        match &self.work {
            Work::Plans(stages) => stages.iter().map(|stage| Ok(stage.encode(codec)?)).collect(),
            Work::Oblivious(job) => Ok(job.encode()),
            Work::Here(plan) => Ok(vec![StagePlan::uncut(plan.clone()).encode(codec)?]),
        }
    }
}

/// The rows that a job is to make.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub rows: &'a Relation,
    /// What is then done to them.
    pub stage: Option<&'a RddStage>,
}

impl<'a> From<&'a Relation> for Query<'a> {
    fn from(rows: &'a Relation) -> Self {
        Self { rows, stage: None }
    }
}

pub struct Planner(SessionState);

impl Optimized {
    pub async fn of(state: SessionState, logical: LogicalPlan, catalog: &Catalog) -> Result<Self> {
        let snapshot = Snapshot::take(catalog, &logical).await?;
        snapshot.tables().try_for_each(|table| oblivious::error(table.faults))?;
        Ok(Self { state, logical, snapshot })
    }
}

impl Planner {
    pub fn new() -> Self {
        let mut config = davy_operators::config();
        let options = config.options_mut();
        options.optimizer.repartition_file_scans = false;
        // An aggregate's input may be nullable where it was planned to hold no NULL: a CASE whose
        // condition rules them out, or any column of a reply from Spark.
        options.execution.skip_physical_aggregate_schema_check = true;
        Self(SessionStateBuilder::new().with_config(config).build())
    }

    /// With `into`, the job writes its rows as files there, and its result is their entries.
    pub async fn plan(
        &self,
        catalog: &Catalog,
        query: Query<'_>,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let optimized = self.prepare(catalog, query.rows, settings).await?;
        Self::lay_out(optimized, query, into, settings).await
    }

    pub async fn prepare(
        &self,
        catalog: &Catalog,
        rows: &Relation,
        settings: &Settings,
    ) -> Result<Optimized> {
        let (state, logical) = self.optimize(rows.finish()?, settings).await?;
        Optimized::of(state, logical, catalog).await
    }

    pub async fn lay_out(
        Optimized { state, logical, snapshot }: Optimized,
        Query { rows, stage }: Query<'_>,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let types = rows.columns().iter().map(|column| column.of.clone()).collect();
        let (stage, into) = (stage.cloned().map(|stage| (stage, types)), into.cloned());
        let layout = Layout { state, logical, snapshot, stage, into, settings: settings.clone() };
        let runtime = tokio::runtime::Handle::current();
        apart(move || runtime.block_on(layout.plan())).await
    }

    pub async fn plan_obliviously(
        &self,
        catalog: &Catalog,
        rows: &Relation,
        sink: Option<oblivious::Sink>,
        settings: &Settings,
    ) -> Result<(Planned, Arc<oblivious::Job>)> {
        let (_, logical) = self.rewrite(rows.finish()?, true, true).await?;
        let snapshot = Snapshot::take(catalog, &logical).await?;
        let job =
            Arc::new(oblivious::Job::plan(&logical, &rows.members(), sink, &snapshot, settings)?);
        Ok((Planned { work: Work::Oblivious(job.clone()), snapshot }, job))
    }

    pub async fn optimize(
        &self,
        logical: LogicalPlan,
        settings: &Settings,
    ) -> Result<(SessionState, LogicalPlan)> {
        // The sets of values that DISTINCT keeps are fastest, but only where they are sure to fit.
        let is_tight = settings.memory.is_some()
            || settings.force_spill
            || Estimate::of(&logical).read * DISTINCT_ROW_BYTES > settings.default_memory as f64;
        self.rewrite(logical, is_tight, settings.optimizer).await
    }

    async fn rewrite(
        &self,
        mut logical: LogicalPlan,
        splits_distinct: bool,
        optimizes: bool,
    ) -> Result<(SessionState, LogicalPlan)> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        apart(move || {
            if splits_distinct && optimizes {
                logical = davy_analyzer::split_distinct(logical)?;
            }
            let rewrite =
                if optimizes { davy_analyzer::optimize } else { davy_analyzer::make_runnable };
            let logical = rewrite(logical, &state)?;
            Ok((state, logical))
        })
        .await
    }
}
