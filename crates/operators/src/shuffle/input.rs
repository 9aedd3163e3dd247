//! The leaf by which a stage reads an earlier one.

use std::fmt;
use std::sync::{Arc, Mutex};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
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
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{Stream, StreamExt, stream};

use super::SortKey;
use super::known::Known;
use crate::codec::{Codec, external};
use crate::{Batches, Plan};

/// A task's admitted streams. Each input can be read once.
pub struct Inputs(Mutex<Vec<Option<Vec<Batches>>>>);

/// Reads one input of its stage: the producers' streams one after another, or merged by `merge`.
#[derive(Debug, Clone)]
pub struct InputExec {
    pub input: u32,
    /// What the producers send: this node's columns, then any keys computed for the exchange.
    sent: SchemaRef,
    merge: Vec<SortKey>,
    properties: Arc<PlanProperties>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct EncodedInput {
    #[prost(uint32, tag = "1")]
    input: u32,
    #[prost(message, required, tag = "2")]
    sent: datafusion_proto::protobuf::Schema,
    #[prost(uint32, tag = "3")]
    columns: u32,
    #[prost(message, repeated, tag = "4")]
    merge: Vec<SortKey>,
    #[prost(uint32, tag = "5")]
    partitions: u32,
    #[prost(message, required, tag = "6")]
    known: Known,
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
    /// `known` is what held of the rows at this point of the uncut plan.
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

    pub(crate) fn encode(&self, codec: &Codec) -> Result<EncodedInput> {
        Ok(EncodedInput {
            input: self.input,
            sent: self.sent.as_ref().try_into()?,
            columns: self.schema().fields().len() as u32,
            merge: self.merge.clone(),
            partitions: self.properties.partitioning.partition_count() as u32,
            known: Known::encode(&self.properties.eq_properties, codec)?,
        })
    }

    pub(crate) fn decode(
        encoded: EncodedInput,
        context: &TaskContext,
        codec: &Codec,
    ) -> Result<Self> {
        let sent = Schema::try_from(&encoded.sent).map_err(external)?;
        let schema = sent.project(&(0..encoded.columns as usize).collect::<Vec<_>>())?;
        let known = encoded.known.decode(Arc::new(schema), context, codec)?;
        Ok(Self::new(
            encoded.input,
            Arc::new(sent),
            encoded.merge,
            known,
            encoded.partitions as usize,
        ))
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

/// Gives each batch's first columns the names of `schema`, and drops the rest.
pub fn as_schema(
    schema: SchemaRef,
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
) -> SendableRecordBatchStream {
    let named = schema.clone();
    let rename = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let columns = batch.columns().iter().take(named.fields().len()).cloned().collect();
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(named.clone(), columns, &rows)?)
    };
    Box::pin(RecordBatchStreamAdapter::new(schema, batches.map(rename)))
}
