//! The leaf by which a stage reads an earlier one.

use std::fmt;
use std::sync::{Arc, Mutex};

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{
    EquivalenceProperties, LexOrdering, Partitioning, PhysicalExpr, PhysicalSortExpr,
};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion_physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};

use super::SortKey;
use crate::batch::as_schema;
use crate::{Batches, Plan};

/// A task's admitted streams. Each input can be read once.
pub struct Inputs(Mutex<Vec<Option<Vec<Batches>>>>);

/// Reads one input of its stage: the producers' streams one after another, or merged by `merge`.
#[derive(Debug, Clone)]
pub struct InputExec {
    pub input: u32,
    /// What the producers send: this node's columns, then any keys computed for the exchange.
    pub(crate) sent: SchemaRef,
    pub(crate) merge: Vec<SortKey>,
    properties: Arc<PlanProperties>,
}

impl Inputs {
    pub fn new(inputs: Vec<Vec<Batches>>) -> Self {
        Self(Mutex::new(inputs.into_iter().map(Some).collect()))
    }

    pub(super) fn take(&self, input: u32) -> Result<Vec<Batches>> {
        let streams =
            self.0.lock().ok().and_then(|mut inputs| inputs.get_mut(input as usize)?.take());
        streams.ok_or_else(|| internal_datafusion_err!("input {input} is read twice"))
    }
}

impl InputExec {
    /// Makes the leaf. `known` holds the properties that the rows had at this point of the uncut
    /// plan.
    pub fn new(
        input: u32,
        sent: SchemaRef,
        merge: Vec<SortKey>,
        known: EquivalenceProperties,
        partitions: usize,
    ) -> Self {
        let partitioning = Partitioning::UnknownPartitioning(partitions);
        let properties = PlanProperties::new(
            known,
            partitioning,
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self { input, sent, merge, properties: Arc::new(properties) }
    }

    pub(crate) fn with_one_partition(&self) -> Self {
        let properties =
            (*self.properties).clone().with_partitioning(Partitioning::UnknownPartitioning(1));
        Self { properties: Arc::new(properties), ..self.clone() }
    }

    fn ordering(&self) -> Option<LexOrdering> {
        let column = |key: &SortKey| Arc::new(Column::new("", key.column as usize));
        LexOrdering::new(
            self.merge.iter().map(|key| PhysicalSortExpr::new(column(key), key.options())),
        )
    }
}

impl ExecutionPlan for InputExec {
    fn name(&self) -> &str {
        "InputExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let inputs = context.session_config().get_extension::<Inputs>();
        let streams = inputs
            .ok_or_else(|| internal_datafusion_err!("only a task has inputs"))?
            .take(self.input)?;
        let Some(ordering) = self.ordering() else {
            return Ok(as_schema(self.schema(), stream::iter(streams).flatten()));
        };
        let runs = streams.into_iter().map(|run| as_schema(self.sent.clone(), run));
        let merged = StreamingMergeBuilder::new()
            .with_streams(runs.collect())
            .with_schema(self.sent.clone())
            .with_expressions(&ordering)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), partition))
            .with_batch_size(context.session_config().batch_size())
            .with_reservation(MemoryConsumer::new(self.name()).register(context.memory_pool()))
            .build()?;
        Ok(as_schema(self.schema(), merged))
    }
}

impl DisplayAs for InputExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let merged = if self.merge.is_empty() { "" } else { ", merged" };
        write!(f, "InputExec: input {}{merged}", self.input)
    }
}
