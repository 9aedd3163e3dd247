//! A window whose frames reach the end of their group needs the group whole, but only one at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::partition;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::windows::WindowAggExec;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::given::{GivenExec, replay};
use super::{displayed_by_name, only_run};
use crate::Plan;

/// Runs a [`WindowAggExec`], which would hold all of its input, on a few groups at a time.
pub struct GroupwiseExec(pub Plan);

impl ExecutionPlan for GroupwiseExec {
    only_run!("GroupwiseExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let window = self.0.downcast_ref::<WindowAggExec>();
        let window = window.ok_or_else(|| internal_datafusion_err!("not a window"))?;
        let keys = window.window_expr()[0].partition_by().to_vec();
        let groups = whole_groups(window.input().execute(partition, context.clone())?, keys);
        let (known, window) = (window.input().equivalence_properties().clone(), self.0.clone());
        let run = move |groups: Result<Vec<RecordBatch>>| {
            let given = GivenExec::part(known.clone(), replay(groups?));
            replace_children_if_necessary(window.clone(), vec![given])?.execute(0, context.clone())
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), groups.map(run).try_flatten())))
    }
}

displayed_by_name!(GroupwiseExec);

/// Cuts rows that are sorted by `keys` where the last group of each batch starts.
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
