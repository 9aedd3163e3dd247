//! The operator that gives each row its random value.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{
    Distribution, EquivalenceProperties, LexOrdering, OrderingRequirements, Partitioning,
    PhysicalExpr, ScalarFunctionExpr,
};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
    InputDistributionRequirements, PlanProperties,
};
use davy_sealed::keys::JobKey;
use futures::StreamExt;

use super::Draw;
use crate::Plan;
use crate::plan::partitions;

/// Adds a column whose expression has draws in it. The operator claims no order and lets no filter
/// or limit be pushed below it, so later steps of a query cannot change which rows reach it, or
/// their order.
#[derive(Debug, Clone)]
pub struct DrawExec {
    rows: Plan,
    pub(crate) value: Arc<dyn PhysicalExpr>,
    pub(crate) name: String,
    /// Whether the planner must bring all rows into one partition. `order` is then their order.
    gathers: bool,
    order: Option<LexOrdering>,
    /// The number, within the whole stage, of this operator's first partition.
    first: u32,
    properties: Arc<PlanProperties>,
}

impl DrawExec {
    pub fn new(rows: Plan, value: Arc<dyn PhysicalExpr>, name: String) -> Result<Self> {
        let mut fields = rows.schema().fields().to_vec();
        fields.push(Field::new(&name, value.data_type(&rows.schema())?, true).into());
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(fields))),
            Partitioning::UnknownPartitioning(partitions(&rows)),
            rows.pipeline_behavior(),
            rows.boundedness(),
        );
        let properties = Arc::new(properties);
        Ok(Self { rows, value, name, gathers: false, order: None, first: 0, properties })
    }

    pub fn gathering(self, order: Option<LexOrdering>) -> Self {
        Self { gathers: true, order, ..self }
    }

    /// Returns a copy that runs only `partition`, and reads it from `rows`.
    pub(crate) fn slice(&self, rows: Plan, partition: usize) -> Result<Self> {
        Ok(Self { first: partition as u32, ..self.over(rows)? })
    }

    fn over(&self, rows: Plan) -> Result<Self> {
        let Self { rows, properties, .. } = Self::new(rows, self.value.clone(), self.name.clone())?;
        Ok(Self { rows, properties, ..self.clone() })
    }

    /// Returns the expression, with each draw at the start of this partition's sequence.
    fn started(&self, partition: u32, job: Option<&JobKey>) -> Result<Arc<dyn PhysicalExpr>> {
        let start = |part: Arc<dyn PhysicalExpr>| {
            let call = part.downcast_ref::<ScalarFunctionExpr>();
            let Some(draw) = call.and_then(|call| Draw::in_function(call.fun())) else {
                return Ok(Transformed::no(part));
            };
            let (function, schema) = (draw.start(partition, job)?, Schema::empty());
            let call = ScalarFunctionExpr::try_new(function, vec![], &schema, Arc::default())?;
            Ok(Transformed::yes(Arc::new(call) as _))
        };
        Ok(self.value.clone().transform_up(start)?.data)
    }
}

impl ExecutionPlan for DrawExec {
    fn name(&self) -> &str {
        "DrawExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.rows]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![match self.gathers {
            true => Distribution::SinglePartition,
            false => Distribution::UnspecifiedDistribution,
        }])
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        vec![self.order.clone().map(OrderingRequirements::from)]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        visit(&self.value)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(self.over(children.remove(0))?))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let job = context.session_config().get_extension::<JobKey>();
        let value = self.started(self.first + partition as u32, job.as_deref())?;
        let schema = self.schema();
        let rows = self.rows.execute(partition, context)?.map(move |batch| {
            let batch = batch?;
            let drawn = value.evaluate(&batch)?.into_array(batch.num_rows())?;
            Ok(RecordBatch::try_new(schema.clone(), [batch.columns(), &[drawn]].concat())?)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

impl DisplayAs for DrawExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "DrawExec: {} as {}", self.value, self.name)
    }
}
