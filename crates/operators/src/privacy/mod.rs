//! The operators that stand between a joint job's hidden rows and its result.
//!
//! No rule of DataFusion's knows them, so no filter, limit or expression is moved past one.

mod bound;
mod release;

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, SchemaRef};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{
    Distribution, EquivalenceProperties, LexOrdering, OrderingRequirements, Partitioning,
    PhysicalExpr, PhysicalSortExpr,
};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputDistributionRequirements, PlanProperties,
};
use davy_privacy::{Draws, Mechanism};
use davy_sealed::keys::NoiseKey;
use futures::{Stream, StreamExt, TryStreamExt, stream};

pub use self::release::INTERVAL_SHARES;
use crate::Plan;
use crate::batch::as_schema;
use crate::plan::{bug, partitions};

/// What a [`PrivacyExec`] does. The first columns of its output are the groups' keys.
#[derive(Clone, PartialEq, Eq, Hash, prost::Oneof)]
pub enum Step {
    /// Passes exact groups on in the order of their keys, which tells nothing of their rows.
    #[prost(message, tag = "1")]
    Fence(()),
    /// Takes each row's unit, its keys and a value for each measure. Gives each group's totals over
    /// the units of one partition, with no noise.
    #[prost(message, tag = "2")]
    Bound(Mechanism),
    /// Takes those totals. Gives each group that may be shown, with each measure's noisy value and
    /// then the two ends of each of its [intervals](INTERVAL_SHARES).
    #[prost(message, tag = "3")]
    Release(Mechanism),
}

#[derive(Debug)]
pub struct PrivacyExec {
    rows: Plan,
    pub(crate) step: Step,
    pub(crate) keys: usize,
    properties: Arc<PlanProperties>,
}

/// Gives each value, or each tuple of keys, its one encoding as bytes. Those sort as the values do.
struct Encoder(RowConverter);

impl PrivacyExec {
    pub fn new(rows: Plan, step: Step, keys: usize, schema: SchemaRef) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(partitions(&rows)),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        Self { rows, step, keys, properties: Arc::new(properties) }
    }

    fn column(&self, at: usize) -> Arc<dyn PhysicalExpr> {
        Arc::new(Column::new(self.rows.schema().field(at).name(), at))
    }
}

impl ExecutionPlan for PrivacyExec {
    fn name(&self) -> &str {
        "PrivacyExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.rows]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![match self.step {
            // A unit that was in two partitions would be bounded in each, and count twice.
            Step::Bound(_) => Distribution::KeyPartitioned(vec![self.column(0)]),
            Step::Fence(()) | Step::Release(_) => Distribution::SinglePartition,
        }])
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        let sorted = if let Step::Fence(()) = self.step { self.keys } else { 0 };
        let keys = (0..sorted).map(|at| PhysicalSortExpr::new_default(self.column(at)));
        vec![LexOrdering::new(keys).map(OrderingRequirements::from)]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self::new(children.remove(0), self.step.clone(), self.keys, self.schema())))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (config, keys, schema) = (context.session_config(), self.keys, self.schema());
        let draws = || match config.get_extension::<NoiseKey>() {
            Some(key) => Ok(Draws::new(key.expose())),
            None => Err(bug("a job without a noise secret has a private aggregation")),
        };
        let (len, rows) = (config.batch_size(), self.rows.execute(partition, context.clone())?);
        let batches = match self.step.clone() {
            Step::Fence(()) => as_schema(schema, rows).boxed(),
            Step::Bound(mechanism) => {
                let totals = bound::totals(rows, keys, mechanism, draws()?, schema);
                stream::once(totals).map_ok(move |all| in_batches(all, len)).try_flatten().boxed()
            }
            Step::Release(mechanism) => {
                let groups = release::groups(rows, keys, mechanism, draws()?, schema);
                stream::once(groups).map_ok(move |all| in_batches(all, len)).try_flatten().boxed()
            }
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for PrivacyExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "PrivacyExec: {:?}", self.step)
    }
}

impl Encoder {
    fn new(fields: &[FieldRef]) -> Result<Self> {
        let fields = fields.iter().map(|field| SortField::new(field.data_type().clone()));
        Ok(Self(RowConverter::new(fields.collect())?))
    }

    /// Returns `None` for no columns, as when a query has no `GROUP BY`.
    fn encode(&self, columns: &[ArrayRef]) -> Result<Option<Rows>> {
        Ok((!columns.is_empty()).then(|| self.0.convert_columns(columns)).transpose()?)
    }

    fn decode<'a>(&self, encoded: impl Iterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>> {
        let parser = self.0.parser();
        Ok(self.0.convert_rows(encoded.map(|bytes| parser.parse(bytes)))?)
    }
}

fn bytes_at(encoded: &Option<Rows>, row: usize) -> &[u8] {
    encoded.as_ref().map_or(&[], |rows| rows.row(row).data())
}

fn in_batches(all: RecordBatch, len: usize) -> impl Stream<Item = Result<RecordBatch>> {
    let starts = (0..all.num_rows()).step_by(len);
    stream::iter(starts.map(move |start| Ok(all.slice(start, len.min(all.num_rows() - start)))))
}
