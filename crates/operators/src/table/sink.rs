//! The operator by which enclaves write a table.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use davy_sealed::manifest::FileEntry;
use davy_sealed_io::io::Io;
use davy_sealed_io::table::{GROUP_BYTES, row_groups, write_files};
use davy_wire::ObjectName;
use futures::TryStreamExt;
use prost::Message;

use crate::Plan;
use crate::plan::{buffer_len, bug, partitions};

/// Writes each partition of its input as files, and yields their manifest entries as rows.
///
/// The entries travel as the job's checked result. So the files of an attempt that the scheduler
/// did not pick are in no table.
#[derive(Debug)]
pub struct WriteExec {
    rows: Plan,
    folder: ObjectName,
    properties: Arc<PlanProperties>,
}

impl WriteExec {
    pub fn new(rows: Plan, folder: ObjectName) -> Self {
        let schema = Schema::new(vec![Field::new("file", DataType::Binary, false)]);
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(schema)),
            Partitioning::UnknownPartitioning(partitions(&rows)),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        Self { rows, folder, properties: Arc::new(properties) }
    }

    pub fn folder(&self) -> &ObjectName {
        &self.folder
    }

    /// Reads this operator's output.
    pub fn entries(batches: &[RecordBatch]) -> Result<Vec<FileEntry>> {
        let rows =
            batches.iter().flat_map(|batch| batch.column(0).as_binary::<i32>().iter().flatten());
        rows.map(|row| FileEntry::decode(row).map_err(bug)).collect()
    }
}

impl ExecutionPlan for WriteExec {
    fn name(&self) -> &str {
        "WriteExec"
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
        Ok(Arc::new(Self::new(children.remove(0), self.folder.clone())))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let io = context.session_config().get_extension::<Io>();
        let io = io.ok_or_else(|| internal_datafusion_err!("only a task can write a table"))?;
        let group_bytes = buffer_len(&context, GROUP_BYTES);
        let rows = self.rows.execute(partition, context)?;
        let (folder, stored, schema) = (self.folder.clone(), self.rows.schema(), self.schema());
        let write = async move {
            let files =
                write_files(&io, &folder, &stored, row_groups(rows.err_into(), group_bytes), 2)
                    .await?;
            let entries = BinaryArray::from_iter_values(files.iter().map(Message::encode_to_vec));
            Ok(RecordBatch::try_new(schema, vec![Arc::new(entries)])?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::once(write))))
    }
}

impl DisplayAs for WriteExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("WriteExec: sealed files")
    }
}
