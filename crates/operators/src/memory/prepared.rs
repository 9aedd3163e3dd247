//! Prepares the input of sorts and groupings, so that they spill only when they must, and can.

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
use futures::{StreamExt, TryStreamExt};

use super::{displayed_by_name, only_run};
use crate::{Batches, Plan};

/// Passes its input through `prepare`.
pub struct PreparedExec {
    input: Plan,
    prepare: fn(Batches) -> Batches,
}

impl PreparedExec {
    /// Puts a `PreparedExec` under `node` if it is a sort without a limit, or a grouping.
    pub fn under(node: Plan) -> Result<Plan> {
        let prepare = match (node.downcast_ref::<SortExec>(), node.downcast_ref::<AggregateExec>())
        {
            (Some(sort), _) if sort.fetch().is_none() => with_compact_strings,
            (_, Some(aggregate)) if !aggregate.group_expr().is_empty() => without_empty_batches,
            _ => return Ok(node),
        };
        let input = Arc::new(Self { input: node.children()[0].clone(), prepare });
        replace_children_if_necessary(node, vec![input])
    }
}

impl ExecutionPlan for PreparedExec {
    only_run!("PreparedExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let rows = (self.prepare)(self.input.execute(partition, context)?.boxed());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

displayed_by_name!(PreparedExec);

/// Drops empty batches. A grouping fails if it is told to spill at one, before it has a group.
fn without_empty_batches(rows: Batches) -> Batches {
    rows.try_filter(|batch| ready(batch.num_rows() > 0)).boxed()
}

/// Copies the strings of each batch that uses little of its buffers.
///
/// A sort is charged, for each batch, all the buffers that its string views point into. After a
/// join those are the whole build side's, so it would spill long before it had to.
fn with_compact_strings(rows: Batches) -> Batches {
    let compact = |batch: RecordBatch| match batch.columns().iter().any(is_slack) {
        true => Ok(without_slack(&batch)?),
        false => Ok(batch),
    };
    rows.map(move |batch| batch.and_then(compact)).boxed()
}

fn is_slack(column: &ArrayRef) -> bool {
    let texts = column.as_string_view_opt().map(|views| views.total_buffer_bytes_used());
    let used = texts.or(column.as_binary_view_opt().map(|views| views.total_buffer_bytes_used()));
    used.is_some_and(|used| column.get_buffer_memory_size() > 2 * (used + 16 * column.len()))
}
