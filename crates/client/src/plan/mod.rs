//! From an analysed query to a job. All planning happens here, on the client.

mod cells;
mod cut;
mod explain;
mod order;
mod rdd;
mod scan;
mod sides;
mod sizing;
mod stages;

use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use davy_analyzer::Relation;
use davy_operators::Plan;
use davy_operators::codec::Codec;
use davy_operators::table::WriteExec;
use davy_sealed::job::Stage;
use davy_wire::ObjectName;

pub use self::explain::explain;
use self::order::Order;
pub use self::scan::{Snapshot, Source, table_of};
use self::sides::Sides;
use self::sizing::Sizing;
pub use self::stages::StagePlan;
use crate::catalog::Catalog;
use crate::error::refuse;
use crate::{RddStage, Result, Settings, exposed, oblivious};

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
    /// Puts in the plan's place what Spark has left of it. Every column of a reply is nullable,
    /// even one that an aggregate above it was planned to find no NULL in.
    pub fn continue_with(&mut self, rest: LogicalPlan) -> Result<()> {
        self.state.config_mut().options_mut().execution.skip_physical_aggregate_schema_check = true;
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
        let (state, logical) = self.optimize(rows, settings.memory.is_some())?;
        Optimized::of(state, logical, catalog).await
    }

    pub async fn lay_out(
        Optimized { mut state, logical, snapshot }: Optimized,
        Query { rows, stage }: Query<'_>,
        into: Option<&ObjectName>,
        settings: &Settings,
    ) -> Result<Planned> {
        let order = match stage {
            Some(_) => Order::Partitions,
            None => Order::of(&logical, &snapshot.scanned_bytes),
        };
        order.configure(state.config_mut().options_mut());

        let physical = async |sizing: Sizing| -> Result<Plan> {
            let mut rules = state.physical_optimizers().to_vec();
            let at =
                rules.iter().position(|rule| rule.name() == Sides::AFTER).map_or(0, |at| at + 1);
            rules.insert(at, Arc::new(Sides::new(&logical, sizing)?));
            let mut state = SessionStateBuilder::from(state.clone())
                .with_physical_optimizer_rules(rules)
                .build();
            sizing.configure(state.config_mut().options_mut());
            let logical = snapshot.bind(logical.clone(), sizing)?;
            let mut plan = state.query_planner().create_physical_plan(&logical, &state).await?;
            if let Some(stage) = stage {
                let types = rows.columns().iter().map(|column| column.of.clone()).collect();
                plan = rdd::apply(stage, plan, types, sizing.workers())?;
            }
            Ok(match into {
                Some(folder) => Arc::new(WriteExec::new(plan, folder.clone())),
                None => plan,
            })
        };
        if settings.no_enclave {
            if stage.is_some() || exposed::runs_user_code(&logical) {
                refuse!("not supported: your own code with --no-enclave; it runs only in enclaves");
            }
            let threads = if order == Order::Written { 1 } else { crate::run::cores() };
            let work = Work::Here(order.keep(physical(Sizing::Threads(threads)).await?)?);
            return Ok(Planned { work, snapshot });
        }
        let sizing = Sizing::choose(settings, &snapshot.scanned_bytes, stage.is_some());
        let mut stages = None;
        if let Sizing::Tasks { count, forced } = sizing {
            stages = cut::cut(physical(sizing).await?, count, forced)?;
        }
        let stages = match stages {
            Some(stages) => stages,
            None => {
                let threads = if order == Order::Written { 1 } else { settings.threads() };
                vec![StagePlan::uncut(order.keep(physical(Sizing::Threads(threads)).await?)?)]
            }
        };
        Ok(Planned { work: Work::Plans(stages), snapshot })
    }

    pub async fn plan_obliviously(
        &self,
        catalog: &Catalog,
        rows: &Relation,
        sink: Option<oblivious::Sink>,
        settings: &Settings,
    ) -> Result<(Planned, Arc<oblivious::Job>)> {
        let (_, logical) = self.optimize(rows, true)?;
        let snapshot = Snapshot::take(catalog, &logical).await?;
        let job =
            Arc::new(oblivious::Job::plan(&logical, &rows.members(), sink, &snapshot, settings)?);
        Ok((Planned { work: Work::Oblivious(job.clone()), snapshot }, job))
    }

    fn optimize(
        &self,
        rows: &Relation,
        splits_distinct: bool,
    ) -> Result<(SessionState, LogicalPlan)> {
        self.optimize_plan(rows.finish()?, splits_distinct)
    }

    pub fn optimize_plan(
        &self,
        mut logical: LogicalPlan,
        splits_distinct: bool,
    ) -> Result<(SessionState, LogicalPlan)> {
        let mut state = self.0.clone();
        state.mark_start_execution();
        if splits_distinct {
            logical = davy_analyzer::split_distinct(logical)?;
        }
        let logical = davy_analyzer::optimize(logical, &state)?;
        Ok((state, logical))
    }
}
