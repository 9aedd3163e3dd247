//! The operator that adds sealed columns to rows that have only a row id.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, AsArray, Int64Array, RecordBatch, new_null_array};
use arrow::compute::interleave;
use arrow::datatypes::{Int64Type, Schema, SchemaRef};
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err, internal_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use davy_sealed_io::table::SealedFiles;
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::arrow_reader::RowSelection;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use prost::Message;

use crate::Plan;
use crate::batch::cast_batch;
use crate::plan::{buffer_len, partitions};

/// The bytes of input that one pass over the table serves. A batch is assumed to be one mebibyte.
const PASS_BYTES: usize = 128 << 20;
const BATCH_ROWS: usize = 8192;

/// The columns to fetch, and where from. A row's id is its index in its table, counting through the
/// files in order.
#[derive(Clone, PartialEq, Message)]
pub struct Lookup {
    /// The input's column of ids. A NULL there gives NULLs.
    #[prost(uint32, tag = "1")]
    pub ids: u32,
    /// The index of the table's first file in the job's list.
    #[prost(uint32, tag = "2")]
    pub first_file: u32,
    #[prost(uint64, repeated, tag = "3")]
    pub file_rows: Vec<u64>,
    /// The table's columns to add, in ascending order.
    #[prost(uint32, repeated, tag = "4")]
    pub columns: Vec<u32>,
}

/// Reads only the row groups that hold a wanted row, and keeps its input's order.
#[derive(Debug, Clone)]
pub struct LookupExec {
    rows: Plan,
    pub(crate) lookup: Lookup,
    pub(crate) added: SchemaRef,
    files: Option<Arc<SealedFiles>>,
    properties: Arc<PlanProperties>,
}

impl LookupExec {
    /// Makes the operator. `added` has a field for each of the lookup's columns.
    pub fn new(rows: Plan, lookup: Lookup, added: SchemaRef) -> Self {
        let fields = [&rows.schema().fields()[..], &added.fields()[..]].concat();
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(fields))),
            Partitioning::UnknownPartitioning(partitions(&rows)),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self { rows, lookup, added, files: None, properties: Arc::new(properties) }
    }

    pub(super) fn reading(&self, files: &Arc<SealedFiles>) -> Plan {
        Arc::new(Self { files: Some(files.clone()), ..self.clone() })
    }

    async fn pass(
        self,
        batches: Vec<RecordBatch>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let mut wanted: Vec<_> = batches.iter().flat_map(|rows| self.ids(rows)).flatten().collect();
        wanted.sort_unstable();
        wanted.dedup();
        let mut found = self.read(&wanted).await?;
        let each_row = |(at, rows): (_, &RecordBatch)| (0..rows.num_rows()).map(move |n| (at, n));
        let places: Vec<_> = found.iter().enumerate().flat_map(each_row).collect();
        if places.len() != wanted.len() {
            return internal_err!("a row id lies outside its table");
        }
        let nulls = self.added.fields().iter().map(|field| new_null_array(field.data_type(), 1));
        let null = (found.len(), 0);
        found.push(RecordBatch::try_new(self.added.clone(), nulls.collect())?);

        Ok(batches.into_iter().map(move |rows| {
            let place = |id: i64| places[wanted.partition_point(|other| *other < id)];
            let picks: Vec<_> = self.ids(&rows).iter().map(|id| id.map_or(null, place)).collect();
            let mut columns = rows.columns().to_vec();
            for at in 0..self.added.fields().len() {
                let parts: Vec<&dyn Array> = found.iter().map(|part| &**part.column(at)).collect();
                columns.push(interleave(&parts, &picks)?);
            }
            Ok(RecordBatch::try_new(self.schema(), columns)?)
        }))
    }

    /// Reads the rows with these ids, which must be in ascending order.
    async fn read(&self, ids: &[i64]) -> Result<Vec<RecordBatch>> {
        let files = self.files.as_ref();
        let files = files.ok_or_else(|| internal_datafusion_err!("a lookup has no files"))?;
        let (mut found, mut end) = (Vec::new(), 0);
        for (file, rows) in (self.lookup.first_file as usize..).zip(&self.lookup.file_rows) {
            let start = end;
            end += *rows as i64;
            let [from, to] = [start, end].map(|bound| ids.partition_point(|id| *id < bound));
            if from == to {
                continue;
            }
            let ranges = ids[from..to].iter().map(|id| (id - start) as usize).map(|n| n..n + 1);
            let reader = ParquetRecordBatchStreamBuilder::new(files.reader(file)?).await?;
            let columns = self.lookup.columns.iter().map(|at| *at as usize).collect::<Vec<_>>();
            let columns = ProjectionMask::roots(reader.parquet_schema(), columns);
            let mut batches = reader
                .with_projection(columns)
                .with_row_selection(RowSelection::from_consecutive_ranges(ranges, *rows as usize))
                .with_batch_size(BATCH_ROWS)
                .build()?;
            while let Some(batch) = batches.try_next().await? {
                found.push(cast_batch(&batch, &self.added)?);
            }
        }
        Ok(found)
    }

    fn ids<'a>(&self, rows: &'a RecordBatch) -> &'a Int64Array {
        rows.column(self.lookup.ids as usize).as_primitive::<Int64Type>()
    }
}

impl ExecutionPlan for LookupExec {
    fn name(&self) -> &str {
        "LookupExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.rows]
    }

    /// Declines more partitions, because each of them would read the same row groups.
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
        let new = Self::new(children.remove(0), self.lookup.clone(), self.added.clone());
        Ok(Arc::new(Self { files: self.files.clone(), ..new }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (batches, this) = ((buffer_len(&context, PASS_BYTES) >> 20).max(1), self.clone());
        let passes = self.rows.execute(partition, context)?.try_chunks(batches);
        let rows = passes
            .map_err(|failed| failed.1)
            .and_then(move |batches| this.clone().pass(batches))
            .map_ok(stream::iter)
            .try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows.boxed())))
    }
}

impl DisplayAs for LookupExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "LookupExec: {} sealed columns by row id", self.added.fields().len())
    }
}
