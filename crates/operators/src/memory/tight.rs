//! Has an operator that can spill charged only for the rows that it is given.
//!
//! A sort is charged, for each batch, all the buffers that its string views point into. After a join
//! those are the whole build side's, so it would spill long before it had to. And an aggregation
//! fails if it is told to spill at an empty batch, before it has a group.

use std::future::ready;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::aggregates::AggregateExec;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{ExecutionPlan, PlanProperties};
use davy_sealed_io::stream::without_slack;
use futures::TryStreamExt;

use super::{displayed_by_name, only_run};
use crate::Plan;

/// Leaves out empty batches.
pub struct TightExec {
    input: Plan,
    /// Whether to copy the strings of each batch that uses little of its buffers.
    copies: bool,
}

impl TightExec {
    /// The same node, with tight input if it is a whole sort or a grouping.
    pub fn under(node: Plan) -> Result<Plan> {
        let sorts = node.downcast_ref::<SortExec>().is_some_and(|sort| sort.fetch().is_none());
        let aggregate = node.downcast_ref::<AggregateExec>();
        if !sorts && aggregate.is_none_or(|aggregate| aggregate.group_expr().is_empty()) {
            return Ok(node);
        }
        let input = Arc::new(Self { input: node.children()[0].clone(), copies: sorts });
        replace_children_if_necessary(node, vec![input])
    }
}

impl ExecutionPlan for TightExec {
    only_run!("TightExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let copies = self.copies;
        let tighten = move |batch: RecordBatch| {
            let is_loose = copies && batch.columns().iter().any(is_slack);
            ready(if is_loose { without_slack(&batch).map_err(Into::into) } else { Ok(batch) })
        };
        let rows = self.input.execute(partition, context)?;
        let rows = rows.try_filter(|batch| ready(batch.num_rows() > 0)).and_then(tighten);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

displayed_by_name!(TightExec);

fn is_slack(column: &ArrayRef) -> bool {
    let texts = column.as_string_view_opt().map(|views| views.total_buffer_bytes_used());
    let used = texts.or(column.as_binary_view_opt().map(|views| views.total_buffer_bytes_used()));
    used.is_some_and(|used| column.get_buffer_memory_size() > 2 * (used + 16 * column.len()))
}
