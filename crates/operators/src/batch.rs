//! Conversions of batches that several operators share.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use futures::{Stream, StreamExt};

/// Casts each column to the type of the field at the same index in `to`.
pub fn cast_batch(batch: &RecordBatch, to: &SchemaRef) -> Result<RecordBatch> {
    let pairs = batch.columns().iter().zip(to.fields());
    let columns = pairs.map(|(column, field)| cast(column, field.data_type()));
    Ok(RecordBatch::try_new(to.clone(), columns.collect::<Result<_, _>>()?)?)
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
