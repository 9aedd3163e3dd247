//! Lays an optimised plan out as the stages that run it.

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_operators::memory::FORCED_BATCH_ROWS;
use davy_operators::table::WriteExec;
use davy_operators::{Plan, depth};
use davy_wire::ObjectName;

use crate::code::RddStage;
use crate::inspect::runs_user_code;
use crate::options::{Options, Placement};
use crate::physical::cut::{Cut, cut};
use crate::physical::order::Order;
use crate::physical::{self, StagePlan, rdd};
use crate::planned::{Planned, Work};
use crate::scan::JobTables;
use crate::sizing::Sizing;

pub struct Layout {
    pub state: SessionState,
    pub logical: LogicalPlan,
    pub tables: JobTables,
    /// The stage of an RDD that is applied to the rows, and the rows' types.
    pub stage: Option<(RddStage, Vec<Type>)>,
    pub into: Option<ObjectName>,
    pub options: Options,
}

impl Layout {
    pub async fn plan(mut self) -> Result<Planned> {
        let order = match self.stage {
            Some(_) => Order::Partitions,
            None => Order::from_plan(&self.logical, &self.tables.scanned_bytes),
        };
        order.configure(&self.logical, self.state.config_mut().options_mut());
        if self.options.force_spill {
            *self.state.config_mut() =
                self.state.config().clone().with_batch_size(FORCED_BATCH_ROWS);
        }
        let sizing =
            Sizing::choose(&self.options, &self.tables.scanned_bytes, self.stage.is_some());
        let (work, one_task) = match (self.options.placement, sizing) {
            (Placement::Client, _) => {
                if self.stage.is_some() || runs_user_code(&self.logical) {
                    unsupported!("your own code with --no-enclave; it runs only in enclaves");
                }
                (Work::Local(self.one_task(order, davy_machine::cores()).await?), None)
            }
            (_, Sizing::Threads(_)) => (self.uncut(order).await?, None),
            (_, Sizing::Tasks { count, forced }) => {
                match cut(self.physical(sizing).await?, count, forced)? {
                    Cut::Stages(stages) => (Work::Stages(stages), None),
                    Cut::OneTask { reason } => (self.uncut(order).await?, Some(reason)),
                }
            }
        };
        Ok(Planned { work, tables: self.tables, one_task })
    }

    async fn uncut(&self, order: Order) -> Result<Work> {
        Ok(Work::Stages(vec![StagePlan::uncut(self.one_task(order, self.options.threads).await?)]))
    }

    async fn one_task(&self, order: Order, threads: usize) -> Result<Plan> {
        let threads = if order == Order::Written { 1 } else { threads };
        Ok(order.keep(self.physical(Sizing::Threads(threads)).await?)?)
    }

    async fn physical(&self, sizing: Sizing) -> Result<Plan> {
        let logical = self.tables.bind(self.logical.clone(), sizing)?;
        let mut plan =
            physical::plan(self.state.clone(), &logical, sizing, self.options.optimizer).await?;
        depth::check(&plan)?;
        if let Some((stage, types)) = &self.stage {
            plan = rdd::apply(stage, plan, types.clone(), sizing.workers())?;
        }
        Ok(match &self.into {
            Some(folder) => Arc::new(WriteExec::new(plan, folder.clone())),
            None => plan,
        })
    }
}
