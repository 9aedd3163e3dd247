//! Sealing Parquet files.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;

use super::{BATCH_ROWS, Conform, CsvOptions, Sealer, Written};
use crate::{Error, Result, types};

pub async fn seal(sealer: &Sealer<'_>, paths: &[PathBuf], options: &CsvOptions) -> Result<Written> {
    let schema = match (&sealer.draft.schema, &options.schema) {
        (Some(table), _) => table.clone(),
        (None, Some(ddl)) => types::stored(&types::parse_schema(ddl)?)?,
        (None, None) => types::stored(open(&paths[0])?.schema())?,
    };
    let file = |path| -> Box<dyn Iterator<Item = _>> {
        match batches(path, &schema) {
            Ok(batches) => Box::new(batches),
            Err(error) => Box::new([Err(error)].into_iter()),
        }
    };
    sealer.rows(schema.clone(), paths.iter().map(PathBuf::as_path).flat_map(file)).await
}

fn batches<'a>(
    path: &'a Path,
    schema: &SchemaRef,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<'a>> {
    let file = open(path)?;
    let conform =
        Conform::new(file.schema(), schema).map_err(|cause| Error::unreadable(path, cause))?;
    let reader =
        file.with_batch_size(BATCH_ROWS).build().map_err(|cause| Error::unreadable(path, cause))?;
    Ok(reader.map(move |batch| {
        batch
            .map_err(Error::from)
            .and_then(|batch| conform.batch(&batch))
            .map_err(|cause| Error::unreadable(path, cause))
    }))
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = super::open(path)?;
    let metadata = metadata(&file).map_err(|cause| Error::unreadable(path, cause))?;
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata))
}

/// Reads strings as views, which copies nothing, and Spark's INT96 as the instants that they are.
fn metadata(file: &File) -> Result<ArrowReaderMetadata, ParquetError> {
    let found =
        ArrowReaderMetadata::load(file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let columns =
        found.schema().fields().iter().zip(found.parquet_schema().root_schema().get_fields());
    let fields = columns.map(|(field, column)| {
        let data_type = match field.data_type() {
            DataType::Utf8 => DataType::Utf8View,
            _ if column.is_primitive() && column.get_physical_type() == Type::INT96 => {
                types::timestamp()
            }
            other => other.clone(),
        };
        field.as_ref().clone().with_data_type(data_type)
    });
    let schema = Arc::new(Schema::new(fields.collect::<Fields>()));
    ArrowReaderMetadata::try_new(
        found.metadata().clone(),
        ArrowReaderOptions::new().with_schema(schema),
    )
}
