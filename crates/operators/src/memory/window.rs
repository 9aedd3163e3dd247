//! Bounds the memory of a window whose frames reach the end of their group. Such a window needs a
//! whole group, but only one at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::partition;
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion_physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, InputOrderMode, PlanProperties,
};
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::given::{GivenExec, replay};
use super::{displayed_by_name, only_run};
use crate::Plan;

/// Runs a window that would hold all of its input, on a few groups at a time.
pub struct GroupwiseExec {
    window: Plan,
    keys: Vec<Arc<dyn PhysicalExpr>>,
}

impl GroupwiseExec {
    /// Wraps `node` if it is a window that would hold all of its input. Returns `None` otherwise.
    pub fn around(node: &Plan) -> Option<Self> {
        // A running window that computes on views keeps the buffers of all that it has passed.
        let has_views =
            node.schema().flattened_fields().iter().any(|field| {
                matches!(field.data_type(), DataType::Utf8View | DataType::BinaryView)
            });
        let functions = match node.downcast_ref::<BoundedWindowAggExec>() {
            Some(running) if has_views && running.input_order_mode == InputOrderMode::Sorted => {
                running.window_expr()
            }
            _ => node.downcast_ref::<WindowAggExec>()?.window_expr(),
        };
        Some(Self { window: node.clone(), keys: functions.first()?.partition_by().to_vec() })
    }
}

impl ExecutionPlan for GroupwiseExec {
    only_run!("GroupwiseExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.window.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (input, window) = (self.window.children()[0], self.window.clone());
        let groups = whole_groups(input.execute(partition, context.clone())?, self.keys.clone());
        let known = input.equivalence_properties().clone();
        let run = move |groups: Result<Vec<RecordBatch>>| {
            let given = GivenExec::part(known.clone(), replay(groups?));
            replace_children_if_necessary(window.clone(), vec![given])?.execute(0, context.clone())
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), groups.map(run).try_flatten())))
    }
}

displayed_by_name!(GroupwiseExec);

/// Regroups rows that are sorted by `keys` into runs of whole groups, cutting where the last group
/// of each batch starts.
fn whole_groups(
    rows: SendableRecordBatchStream,
    keys: Vec<Arc<dyn PhysicalExpr>>,
) -> impl Stream<Item = Result<Vec<RecordBatch>>> {
    stream::try_unfold((rows.fuse(), Vec::new(), keys), |(mut rows, mut held, keys)| async move {
        while let Some(batch) = rows.try_next().await? {
            let values = keys.iter().map(|key| key.evaluate(&batch)?.into_array(batch.num_rows()));
            let start = match &values.collect::<Result<Vec<_>>>()?[..] {
                [] => 0,
                values => partition(values)?.ranges().last().map_or(0, |group| group.start),
            };
            if start == 0 {
                held.push(batch);
                continue;
            }
            held.push(batch.slice(0, start));
            let unfinished = vec![batch.slice(start, batch.num_rows() - start)];
            return Ok(Some((held, (rows, unfinished, keys))));
        }
        Ok::<_, DataFusionError>((!held.is_empty()).then(|| (held, (rows, Vec::new(), keys))))
    })
}
