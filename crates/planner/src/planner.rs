//! The planner's steps in order: optimise a query, then lay it out as a job.

use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use davy_analyzer::Relation;
use davy_error::Result;
use davy_optimizer::Estimate;
use davy_wire::ObjectName;

use crate::code::RddStage;
use crate::inspect::{has, is_distinct_aggregate};
use crate::layout::Layout;
use crate::oblivious;
use crate::options::Options;
use crate::planned::{Planned, Work};
use crate::privacy::PrivacyNode;
use crate::scan::{self, JobTables};
use crate::thread::on_own_thread;

/// The bytes that an aggregation with DISTINCT may hold for each row that it reads.
const DISTINCT_ROW_BYTES: f64 = 256.0;

/// Optimises queries and lays them out as jobs. One planner serves any number of queries.
pub struct Planner(SessionState);

/// The rows that a job is to make.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub rows: &'a Relation,
    /// The stage of an RDD that is then applied to the rows.
    pub stage: Option<&'a RddStage>,
}

/// An optimised query that is not yet cut into stages. Its job lists every file of its tables, as
/// row ids and the offers of several owners require.
pub struct Optimized {
    state: SessionState,
    pub logical: LogicalPlan,
    pub tables: JobTables,
}

impl<'a> From<&'a Relation> for Query<'a> {
    fn from(rows: &'a Relation) -> Self {
        Self { rows, stage: None }
    }
}

impl Optimized {
    /// Replaces the plan by what is left of it once Spark has done its part.
    pub fn continue_with(&mut self, rest: LogicalPlan) -> Result<()> {
        self.logical = rest;
        self.tables.recount(&self.logical)
    }

    /// Cuts the plan of `query` into stages.
    pub async fn lay_out(self, query: Query<'_>, options: &Options) -> Result<Planned> {
        let Self { state, logical, tables } = self;
        lay_out_listed(state, move || Ok((logical, tables)), query, None, options).await
    }
}

/// Cuts the optimised plan of `query` into stages, which read only the files that its filters can
/// match. With `into`, the job writes its rows as files in that folder, and its result is their
/// entries.
pub async fn lay_out(
    state: SessionState,
    logical: LogicalPlan,
    query: Query<'_>,
    into: Option<&ObjectName>,
    options: &Options,
) -> Result<Planned> {
    // The code of an RDD sees which partition each row is in.
    let prunes = options.optimizer && query.stage.is_none();
    let list = move || {
        let logical = if prunes { scan::pruned(logical)? } else { logical };
        listed(&logical).map(|tables| (logical, tables))
    };
    lay_out_listed(state, list, query, into, options).await
}

/// Lays out the plan that `list` returns with its tables. That too runs on the planning thread.
async fn lay_out_listed(
    state: SessionState,
    list: impl FnOnce() -> Result<(LogicalPlan, JobTables)> + Send + 'static,
    Query { rows, stage }: Query<'_>,
    into: Option<&ObjectName>,
    options: &Options,
) -> Result<Planned> {
    let types = rows.columns().iter().map(|column| column.ty.clone()).collect();
    let (stage, into) = (stage.cloned().map(|stage| (stage, types)), into.cloned());
    let (runtime, options) = (tokio::runtime::Handle::current(), options.clone());
    on_own_thread(move || {
        let (logical, tables) = list()?;
        runtime.block_on(Layout { state, logical, tables, stage, into, options }.plan())
    })
    .await
}

/// Lists the tables of a plan, and raises any error that an oblivious job left in one.
fn listed(logical: &LogicalPlan) -> Result<JobTables> {
    let tables = JobTables::from_plan(logical)?;
    tables.tables().try_for_each(|table| oblivious::error(table.faults))?;
    Ok(tables)
}

impl Default for Planner {
    fn default() -> Self {
        let mut config = davy_operators::config();
        let options = config.options_mut();
        options.optimizer.repartition_file_scans = false;
        // An aggregate's input may be nullable where it was planned to hold no NULL: a CASE whose
        // condition rules them out, or any column of a reply from Spark.
        options.execution.skip_physical_aggregate_schema_check = true;
        Self(SessionStateBuilder::new().with_config(config).build())
    }
}

impl Planner {
    /// Optimises a query, and [lays it out](lay_out).
    pub async fn plan(
        &self,
        query: Query<'_>,
        into: Option<&ObjectName>,
        options: &Options,
    ) -> Result<Planned> {
        let (state, logical) = self.optimize(query.rows.finish()?, options).await?;
        lay_out(state, logical, query, into, options).await
    }

    pub async fn prepare(&self, rows: &Relation, options: &Options) -> Result<Optimized> {
        let (state, logical) = self.optimize(rows.finish()?, options).await?;
        Ok(Optimized { tables: listed(&logical)?, state, logical })
    }

    /// Plans a query in oblivious mode. `bound` is the most rows that a join without a unique key
    /// may give.
    pub async fn plan_obliviously(
        &self,
        rows: &Relation,
        sink: Option<oblivious::Sink>,
        bound: Option<u64>,
        options: &Options,
    ) -> Result<Planned> {
        let (_, logical) = self.rewrite(rows.finish()?, true, true).await?;
        let tables = JobTables::from_plan(&logical)?;
        let job = oblivious::Job::plan(&logical, &rows.members(), sink, &tables, bound, options)?;
        Ok(Planned { work: Work::Oblivious(Arc::new(job)), tables, one_task: None })
    }

    pub async fn optimize(
        &self,
        logical: LogicalPlan,
        options: &Options,
    ) -> Result<(SessionState, LogicalPlan)> {
        // DISTINCT is fastest with sets of values in memory. Unless they are sure to fit, it is
        // split into two aggregations. An estimate visits every file, so no other query makes one.
        let is_tight = options.memory.is_some()
            || options.force_spill
            || has(&logical, is_distinct_aggregate)
                && Estimate::from_plan(&logical).read * DISTINCT_ROW_BYTES
                    > options.default_memory as f64;
        self.rewrite(logical, is_tight, options.optimizer).await
    }

    async fn rewrite(
        &self,
        mut logical: LogicalPlan,
        splits_distinct: bool,
        optimizes: bool,
    ) -> Result<(SessionState, LogicalPlan)> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        on_own_thread(move || {
            if splits_distinct && optimizes {
                logical = davy_optimizer::split_distinct(logical)?;
            }
            let rewrite =
                if optimizes { davy_optimizer::optimize } else { davy_optimizer::make_runnable };
            let logical = PrivacyNode::reveal(rewrite(logical, &state)?, &state)?;
            Ok((state, logical))
        })
        .await
    }
}
