//! Seals Parquet and Arrow files, which state their own types.

use std::io::BufReader;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use arrow::ipc::reader::{FileReader, StreamReader};
use davy_catalog::{Sealer, Written};
use davy_error::{Error, Result};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;

use super::contents::Contents;
use super::source::Source;
use super::{BATCH_ROWS, Conform, ReadOptions, slices};

type Batches = Box<dyn RecordBatchReader>;
pub type Open = fn(&Source, &ReadOptions) -> Result<Batches>;

pub async fn seal(
    sealer: &Sealer<'_>,
    sources: &[Source],
    options: &ReadOptions,
    open: Open,
) -> Result<Written> {
    let open = |source: &Source| source.catch_panic(|| open(source, options));
    let schema = match sealer.draft.schema.clone().or(super::declared(options)?) {
        Some(schema) => schema,
        None => davy_tables::schema::stored(&open(&sources[0])?.schema())
            .map_err(|cause| sources[0].error(cause))?,
    };
    let file = |source| -> Box<dyn Iterator<Item = _>> {
        match open(source).and_then(|reader| batches(source, reader, &schema)) {
            Ok(batches) => Box::new(batches),
            Err(error) => Box::new([Err(error)].into_iter()),
        }
    };
    sealer.rows(schema.clone(), sources.iter().flat_map(file)).await
}

pub fn parquet(source: &Source, options: &ReadOptions) -> Result<Batches> {
    let file = source.contents()?;
    let reader = metadata(&file, options.spark_rules).and_then(|metadata| {
        ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
            .with_batch_size(BATCH_ROWS)
            .build()
    });
    Ok(Box::new(reader.map_err(|cause| source.error(cause))?))
}

/// Opens a file in either of Arrow's IPC formats.
pub fn arrow(source: &Source, _: &ReadOptions) -> Result<Batches> {
    let (file, failed) = (BufReader::new(source.contents()?), |cause| source.error(cause));
    Ok(match &source.head(4)?[..] {
        b"ARRO" => Box::new(FileReader::try_new(file, None).map_err(failed)?),
        [0xff, 0xff, 0xff, 0xff] => Box::new(StreamReader::try_new(file, None).map_err(failed)?),
        _ => return Err(source.error("it is not Arrow")),
    })
}

/// Returns a file's rows in short batches, fitted to `schema`.
fn batches<'a>(
    source: &'a Source,
    mut reader: Batches,
    schema: &SchemaRef,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<'a>> {
    let conform = Conform::new(&reader.schema(), schema).map_err(|cause| source.error(cause))?;
    let mut next =
        move || reader.next().transpose().map_err(|cause| source.error(Error::from(cause)));
    let whole = std::iter::from_fn(move || source.catch_panic(&mut next).transpose());
    // A small file can claim any number of NULLs, so a batch's slices are never all made at once.
    let short = whole.flat_map(|batch| {
        let failure = batch.as_ref().err().cloned();
        batch.into_iter().flat_map(slices).map(Ok).chain(failure.map(Err))
    });
    Ok(short.map(move |batch| conform.batch(&batch?).map_err(|cause| source.error(cause))))
}

/// Reads a Parquet footer, and chooses the Arrow types: views for strings, which saves a copy, and
/// timestamps for Spark's INT96.
///
/// With `as_spark`, it ignores the Arrow schema in the file as Spark does, so a duration is read as
/// a number.
fn metadata(file: &Contents, as_spark: bool) -> Result<ArrowReaderMetadata, ParquetError> {
    let found = ArrowReaderMetadata::load(
        file,
        ArrowReaderOptions::new().with_skip_arrow_metadata(as_spark),
    )?;
    let columns =
        found.schema().fields().iter().zip(found.parquet_schema().root_schema().get_fields());
    let fields = columns.map(|(field, column)| {
        let data_type = match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
            DataType::Dictionary(_, values) if values.is_string() => DataType::Utf8View,
            _ if column.is_primitive() && column.get_physical_type() == Type::INT96 => {
                davy_tables::schema::timestamp()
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
