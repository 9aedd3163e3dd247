//! Concatenates partitions in order, which is how Spark orders the rows of a union or a scan.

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

/// The most batches that a partition may produce before its turn.
const AHEAD: usize = 8;

/// Runs all partitions at once, as [`CoalescePartitionsExec`] does, but yields their rows one
/// partition after another.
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
                    // An error is queued like a batch, because a limit may be reached before it.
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
