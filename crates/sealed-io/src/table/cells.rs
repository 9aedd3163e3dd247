//! The files of oblivious tables: Parquet whose columns are cells of one size, stored as they are.
//!
//! With no compression, dictionary, statistics or levels, every size follows from the number of
//! rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use davy_error::Result;
use futures::{Stream, TryStreamExt};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};

use super::SealedFiles;

/// The name of a padded table's last column, whose one byte is zero in the rows that are padding.
pub const LIVE: &str = "davy: live";

const BATCH_ROWS: usize = 4096;

/// Makes a file's schema from each column's name and the size of its cells.
pub fn schema(columns: impl IntoIterator<Item = (String, usize)>) -> SchemaRef {
    let field = |(name, size): (String, usize)| {
        Field::new(name, DataType::FixedSizeBinary(size as i32), false)
    };
    Arc::new(Schema::new(columns.into_iter().map(field).collect::<Vec<_>>()))
}

/// Returns the number of rows in each row group but the last.
pub fn group_rows(schema: &Schema) -> usize {
    let row: usize = schema.fields().iter().map(|field| size(field).unwrap_or(0)).sum();
    ((16 << 20) / row.max(1)).clamp(1, 64 << 10)
}

pub(super) fn is_cells(schema: &Schema) -> bool {
    schema.fields().iter().all(|field| size(field).is_some())
}

pub(super) fn as_they_are(properties: WriterPropertiesBuilder) -> WriterPropertiesBuilder {
    properties
        .set_compression(Compression::UNCOMPRESSED)
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::PLAIN)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_data_page_size_limit(128 << 10)
}

fn size(field: &Field) -> Option<usize> {
    if let DataType::FixedSizeBinary(size) = field.data_type() {
        Some(*size as usize)
    } else {
        None
    }
}

impl SealedFiles {
    /// Reads a range of rows from one file, with the columns in the order given.
    pub async fn cells(
        &self,
        file: usize,
        columns: Vec<usize>,
        rows: Range<usize>,
    ) -> Result<impl Stream<Item = Result<RecordBatch>> + use<>> {
        let mut reader = self.reader(file)?;
        let metadata = ArrowReaderMetadata::try_new(
            reader.get_metadata(None).await?,
            ArrowReaderOptions::new(),
        )?;
        let (mut groups, mut skipped, mut end) = (Vec::new(), 0, 0_usize);
        for (number, group) in metadata.metadata().row_groups().iter().enumerate() {
            let start = end;
            end = end.saturating_add(group.num_rows() as usize);
            match end <= rows.start {
                true => skipped = end,
                false => groups.extend((start < rows.end).then_some(number)),
            }
        }
        let place = |column: &usize| columns.iter().filter(|other| *other < column).count();
        let order: Vec<_> = columns.iter().map(place).collect();
        let wanted = ProjectionMask::roots(metadata.parquet_schema(), columns);
        let batches = ParquetRecordBatchStreamBuilder::new_with_metadata(reader, metadata)
            .with_projection(wanted)
            .with_row_groups(groups)
            .with_offset(rows.start - skipped)
            .with_limit(rows.len())
            .with_batch_size(BATCH_ROWS);
        Ok(batches
            .build()?
            .err_into()
            .and_then(move |batch| std::future::ready(batch.project(&order).map_err(Into::into))))
    }
}
