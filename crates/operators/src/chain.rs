//! Partitions one after another: the order in which Spark gives the rows of a union or a scan.

use std::fmt;
use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion_physical_plan::stream::{
    RecordBatchReceiverStreamBuilder, RecordBatchStreamAdapter,
};
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};

use crate::Plan;
use crate::plan::partitions;

/// How many batches a partition may be ahead of its turn.
const AHEAD: usize = 8;

/// All partitions run at once, as under [`CoalescePartitionsExec`], but their rows do not mingle.
#[derive(Debug)]
pub struct ChainExec {
    rows: Plan,
    properties: Arc<PlanProperties>,
}

impl ChainExec {
    pub fn new(rows: Plan) -> Self {
        Self { properties: CoalescePartitionsExec::new(rows.clone()).properties().clone(), rows }
    }
}

impl ExecutionPlan for ChainExec {
    fn name(&self) -> &str {
        "ChainExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.rows]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self::new(children.remove(0))))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let start = |partition| {
            let mut rows = self.rows.execute(partition, context.clone())?;
            let mut ahead = RecordBatchReceiverStreamBuilder::new(self.schema(), AHEAD);
            let to = ahead.tx();
            ahead.spawn(async move {
                while let Some(batch) = rows.next().await {
                    // An error waits its turn too: a limit may be reached before it.
                    let failed = batch.is_err();
                    if to.send(batch).await.is_err() || failed {
                        break;
                    }
                }
                Ok(())
            });
            Ok(ahead.build())
        };
        let started = (0..partitions(&self.rows)).map(start).collect::<Result<Vec<_>>>()?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::iter(started).flatten())))
    }
}

impl DisplayAs for ChainExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ChainExec: partitions in order")
    }
}
