//! What several operators do to a batch.

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;

/// The same rows, with each column cast to the type that `to` has in its place.
pub fn cast_batch(batch: &RecordBatch, to: &SchemaRef) -> Result<RecordBatch> {
    let pairs = batch.columns().iter().zip(to.fields());
    let columns = pairs.map(|(column, field)| cast(column, field.data_type()));
    Ok(RecordBatch::try_new(to.clone(), columns.collect::<Result<_, _>>()?)?)
}
