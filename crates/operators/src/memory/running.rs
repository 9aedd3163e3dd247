//! Bounds the memory of a running window. Such a window drops the rows that it has passed, but
//! never the buffers that their string views point into. Plain strings are freed with their rows.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::utils::collect_columns;
use datafusion_physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::windows::BoundedWindowAggExec;
use datafusion_physical_plan::{ExecutionPlan, InputOrderMode, PlanProperties};
use futures::StreamExt;

use super::given::GivenExec;
use super::{displayed_by_name, only_run};
use crate::Plan;
use crate::batch::cast_batch;

/// Runs a running window on plain strings, so that a group of any size fits.
pub struct PlainStringsExec {
    window: Plan,
    keys: Vec<PhysicalSortExpr>,
}

impl PlainStringsExec {
    /// Wraps `node` if it is a running window that only carries and compares its string views.
    /// Returns `None` otherwise.
    pub fn around(node: &Plan) -> Option<Self> {
        let window = node.downcast_ref::<BoundedWindowAggExec>()?;
        let schema = window.input().schema();
        let reads_view = |expr: &Arc<dyn PhysicalExpr>| {
            collect_columns(expr).iter().any(|column| is_view(schema.field(column.index())))
        };
        let computes_on_views = window.window_expr().iter().any(|function| {
            let all = function.all_expressions();
            let keys = all.partition_by_exprs.iter().chain(&all.order_by_exprs);
            keys.filter(|key| !key.is::<Column>()).chain(&all.args).any(reads_view)
        });
        let is_one = window.input_order_mode == InputOrderMode::Sorted
            && schema.fields().iter().any(|field| is_view(field));
        let keys = window.partition_by_sort_keys().ok()?;
        (is_one && !computes_on_views).then(|| Self { window: node.clone(), keys })
    }
}

impl ExecutionPlan for PlainStringsExec {
    only_run!("PlainStringsExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.window.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let input = self.window.children()[0];
        let plain = |field: &Arc<Field>| match is_view(field) {
            true => Field::clone(field).with_data_type(DataType::LargeUtf8),
            false => Field::clone(field),
        };
        let schema = Schema::new(input.schema().fields().iter().map(plain).collect::<Vec<_>>());
        let rows = cast_all(input.execute(partition, context.clone())?, Arc::new(schema));
        let known = EquivalenceProperties::new_with_orderings(rows.schema(), [self.keys.clone()]);
        let given = GivenExec::part(known, rows);
        let window = replace_children_if_necessary(self.window.clone(), vec![given])?;
        Ok(cast_all(window.execute(0, context)?, self.schema()))
    }
}

displayed_by_name!(PlainStringsExec);

fn is_view(field: &Field) -> bool {
    field.data_type() == &DataType::Utf8View
}

fn cast_all(rows: SendableRecordBatchStream, schema: SchemaRef) -> SendableRecordBatchStream {
    let to = schema.clone();
    let rows = rows.map(move |batch| cast_batch(&batch?, &to));
    Box::pin(RecordBatchStreamAdapter::new(schema, rows))
}
