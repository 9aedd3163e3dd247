//! A leaf that stands in for an operator's input, with rows that have already been taken from it.

use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};

use super::{displayed_by_name, only_run};
use crate::{Batches, Plan};

/// Yields streams that it was given. Each partition can be read once.
pub struct GivenExec {
    partitions: Mutex<Vec<Option<Batches>>>,
    properties: Arc<PlanProperties>,
}

impl GivenExec {
    /// Makes a leaf with the properties of `input`, and one stream for each of its partitions.
    pub fn all(input: &Plan, partitions: impl IntoIterator<Item = Batches>) -> Plan {
        let partitions = Mutex::new(partitions.into_iter().map(Some).collect());
        Arc::new(Self { partitions, properties: input.properties().clone() })
    }

    /// Makes a leaf with one partition, whose rows have the properties `known`.
    pub fn part(known: EquivalenceProperties, rows: Batches) -> Plan {
        let one = Partitioning::UnknownPartitioning(1);
        let properties =
            PlanProperties::new(known, one, EmissionType::Incremental, Boundedness::Bounded);
        Arc::new(Self {
            partitions: Mutex::new(vec![Some(rows)]),
            properties: Arc::new(properties),
        })
    }
}

pub fn replay(batches: Vec<RecordBatch>) -> Batches {
    stream::iter(batches).map(Ok).boxed()
}

impl ExecutionPlan for GivenExec {
    only_run!("GivenExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let rows = self.partitions.lock().ok().and_then(|mut all| all.get_mut(partition)?.take());
        let rows = rows.ok_or_else(|| internal_datafusion_err!("given rows are read twice"))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

displayed_by_name!(GivenExec);
