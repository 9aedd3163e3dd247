//! A stage of an RDD: a user's function of whole partitions, which pulls rows and pushes rows.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use davy_sandbox::{Error, Pipe, batch};
use futures::TryStreamExt;
use tokio::runtime::Handle;
use tokio::sync::mpsc::Sender;

use super::Routine;
use crate::Plan;

/// A row may be a thousand pickled records, so batches are cut to about this size for the guest.
const PULL_BYTES: usize = 4 << 20;

/// Runs a stage of an RDD. Each of this operator's partitions runs a range of the RDD's partitions,
/// on one partition of its input.
#[derive(Debug)]
pub struct PartitionsExec {
    rows: Plan,
    pub(crate) routine: Arc<Routine>,
    /// This operator's partition `i` runs the RDD's partitions from `bounds[i]` up to
    /// `bounds[i + 1]`.
    pub(crate) bounds: Vec<u32>,
    properties: Arc<PlanProperties>,
}

struct GuestPipe {
    runtime: Handle,
    input: SendableRecordBatchStream,
    /// The rows of the latest batch that the guest has not yet pulled.
    rest: Option<RecordBatch>,
    output: Sender<Result<RecordBatch>>,
    schema: SchemaRef,
    /// An error from the input, which must not be blamed on the user's function.
    failure: Arc<OnceLock<Arc<DataFusionError>>>,
}

impl PartitionsExec {
    pub fn new(rows: Plan, routine: Arc<Routine>, bounds: Vec<u32>, schema: SchemaRef) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(bounds.len() - 1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self { rows, routine, bounds, properties: Arc::new(properties) }
    }

    /// Returns a copy that runs only `partition`, and reads it from `rows`.
    pub(crate) fn slice(&self, rows: Plan, partition: usize) -> Self {
        let bounds = self.bounds[partition..=partition + 1].to_vec();
        Self::new(rows, self.routine.clone(), bounds, self.schema())
    }

    fn range(&self, partition: usize) -> Result<Range<u32>> {
        let ends = self.bounds.get(partition..=partition + 1).map(|ends| ends[0]..ends[1]);
        ends.ok_or_else(|| internal_datafusion_err!("there is no partition {partition}"))
    }
}

impl ExecutionPlan for PartitionsExec {
    fn name(&self) -> &str {
        "PartitionsExec"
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
        let (routine, bounds) = (self.routine.clone(), self.bounds.clone());
        Ok(Arc::new(Self::new(children.remove(0), routine, bounds, self.schema())))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut output = RecordBatchReceiverStreamBuilder::new(self.schema(), 2);
        let pipe = GuestPipe {
            runtime: Handle::current(),
            input: self.rows.execute(partition, context)?,
            rest: None,
            output: output.tx(),
            schema: self.schema(),
            failure: Arc::default(),
        };
        let (routine, range, failure) =
            (self.routine.clone(), self.range(partition)?, pipe.failure.clone());
        output.spawn_blocking(move || {
            let outcome = routine.run(range, Box::new(pipe));
            failure.get().map_or(outcome, |failure| Err(failure.into()))
        });
        Ok(output.build())
    }
}

impl GuestPipe {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let whole = match self.rest.take().filter(|rest| rest.num_rows() > 0) {
            Some(rest) => rest,
            None => match self.runtime.block_on(self.input.try_next())? {
                Some(batch) => batch,
                None => return Ok(None),
            },
        };
        let mut bytes = 0;
        for column in whole.columns().iter().filter(|c| *c.data_type() == DataType::Binary) {
            bytes += column.to_data().get_slice_memory_size()?;
        }
        let len = whole.num_rows().div_ceil(bytes / PULL_BYTES + 1);
        self.rest = Some(whole.slice(len, whole.num_rows() - len));
        Ok(Some(whole.slice(0, len)))
    }
}

impl Pipe for GuestPipe {
    fn pull(&mut self) -> Result<Option<Vec<u8>>, Error> {
        if self.output.is_closed() {
            return Err(abandoned());
        }
        let rows = self.next().map_err(|error| {
            self.failure.get_or_init(|| error.into());
            abandoned()
        })?;
        let encode = |rows: RecordBatch| {
            let mut bytes = Vec::new();
            batch::encode(rows.columns(), rows.num_rows(), &mut bytes).map(|()| bytes)
        };
        rows.map(encode).transpose()
    }

    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let types: Vec<_> = self.schema.fields().iter().map(|f| f.data_type().clone()).collect();
        let rows = RecordBatch::try_new(self.schema.clone(), batch::decode(bytes, &types)?.1)?;
        self.output.blocking_send(Ok(rows)).map_err(|_| abandoned())
    }
}

fn abandoned() -> Error {
    Error::Stopped("its task has ended".to_owned())
}

impl DisplayAs for PartitionsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "PartitionsExec: Python, partitions from {:?}", self.bounds)
    }
}
