//! From an optimized plan to the stages that run it.

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_operators::memory::FORCED_BATCH_ROWS;
use davy_operators::table::WriteExec;
use davy_operators::{Plan, depth};
use davy_wire::ObjectName;

use super::order::Order;
use super::sizing::Sizing;
use super::{Planned, Snapshot, StagePlan, Work, cut, physical, rdd};
use crate::{RddStage, Settings, exposed};

pub struct Layout {
    pub state: SessionState,
    pub logical: LogicalPlan,
    pub snapshot: Snapshot,
    /// What is then done to the rows, and their types.
    pub stage: Option<(RddStage, Vec<Type>)>,
    pub into: Option<ObjectName>,
    pub settings: Settings,
}

impl Layout {
    pub async fn plan(mut self) -> Result<Planned> {
        let order = match self.stage {
            Some(_) => Order::Partitions,
            None => Order::of(&self.logical, &self.snapshot.scanned_bytes),
        };
        order.configure(&self.logical, self.state.config_mut().options_mut());
        if self.settings.force_spill {
            *self.state.config_mut() =
                self.state.config().clone().with_batch_size(FORCED_BATCH_ROWS);
        }
        let work = if self.settings.no_enclave {
            if self.stage.is_some() || exposed::runs_user_code(&self.logical) {
                unsupported!("your own code with --no-enclave; it runs only in enclaves");
            }
            Work::Here(self.one_task(order, davy_machine::cores()).await?)
        } else if let Some(stages) = self.stages().await? {
            Work::Plans(stages)
        } else {
            Work::Plans(vec![StagePlan::uncut(
                self.one_task(order, self.settings.threads()).await?,
            )])
        };
        Ok(Planned { work, snapshot: self.snapshot })
    }

    /// `None` if the query is to be one task.
    async fn stages(&self) -> Result<Option<Vec<StagePlan>>> {
        let sizing =
            Sizing::choose(&self.settings, &self.snapshot.scanned_bytes, self.stage.is_some());
        let Sizing::Tasks { count, forced } = sizing else { return Ok(None) };
        Ok(cut::cut(self.physical(sizing).await?, count, forced)?)
    }

    async fn one_task(&self, order: Order, threads: usize) -> Result<Plan> {
        let threads = if order == Order::Written { 1 } else { threads };
        Ok(order.keep(self.physical(Sizing::Threads(threads)).await?)?)
    }

    async fn physical(&self, sizing: Sizing) -> Result<Plan> {
        let logical = self.snapshot.bind(self.logical.clone(), sizing)?;
        let mut plan =
            physical::plan(self.state.clone(), &logical, sizing, self.settings.optimizer).await?;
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
