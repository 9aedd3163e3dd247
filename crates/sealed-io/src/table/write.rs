//! Writes rows as sealed files, in order, on several threads and in bounded memory.

use std::pin::pin;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use davy_error::{Error, Result};
use davy_functions::Type;
use davy_sealed::chunks::ChunkHasher;
use davy_sealed::keys::FileKey;
use davy_sealed::manifest::FileEntry;
use davy_sealed::random_id;
use davy_wire::ObjectName;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Type::{INT32, INT64};
use parquet::basic::{Compression, Encoding};
use parquet::encryption::encrypt::FileEncryptionProperties;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::cells;
use super::statistics::{self, Months};
use crate::io::Io;

const GROUP_ROWS: usize = 128 << 10;
pub const GROUP_BYTES: usize = 32 << 20;
const GROUPS_IN_FILE: usize = 32;

/// Takes each batch of a row group as soon as it is made.
pub type BatchSink<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

type MakeRows = dyn FnOnce(BatchSink) -> Result<()> + Send;

/// Makes the rows of one row group. It runs on the thread that will encode them.
pub struct RowGroupSource(Box<MakeRows>);

impl RowGroupSource {
    pub fn new(rows: impl FnOnce() -> Result<Vec<RecordBatch>> + Send + 'static) -> Self {
        Self::streamed(|sink| rows()?.into_iter().try_for_each(sink))
    }

    /// Makes a source whose batches need not all be in memory at once.
    pub fn streamed(rows: impl FnOnce(BatchSink) -> Result<()> + Send + 'static) -> Self {
        Self(Box::new(rows))
    }

    pub fn rows(self) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        self.0(&mut |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(batches)
    }
}

/// Gathers batches into row groups of a good size.
pub fn row_groups(
    batches: impl Stream<Item = Result<RecordBatch>> + Unpin,
    max_bytes: usize,
) -> impl Stream<Item = Result<RowGroupSource>> {
    stream::try_unfold(batches.fuse(), move |mut batches| async move {
        let (mut group, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < GROUP_ROWS && bytes < max_bytes {
            let Some(batch) = batches.try_next().await? else { break };
            rows += batch.num_rows();
            for column in batch.columns() {
                bytes += column.to_data().get_slice_memory_size()?;
            }
            group.push(batch);
        }
        Ok((rows > 0).then(|| (RowGroupSource::new(move || Ok(group)), batches)))
    })
}

/// Writes `sources`, `threads` at a time, as new files in `folder`.
pub async fn write_files(
    io: &Io,
    folder: &ObjectName,
    schema: &SchemaRef,
    sources: impl Stream<Item = Result<RowGroupSource>>,
    threads: usize,
) -> Result<Vec<FileEntry>> {
    let mut sources = pin!(sources.fuse().peekable());
    let mut files = Vec::new();
    while sources.as_mut().peek().await.is_some() {
        let groups = sources.as_mut().take(GROUPS_IN_FILE);
        files.push(write_file(io, folder.child(random_id()), schema, groups, threads).await?);
    }
    Ok(files)
}

async fn write_file(
    io: &Io,
    name: ObjectName,
    schema: &SchemaRef,
    groups: impl Stream<Item = Result<RowGroupSource>>,
    threads: usize,
) -> Result<FileEntry> {
    let key = FileKey::generate();
    let writer =
        ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options(&key, schema)?)?;
    let (mut parquet, factory) = writer.into_serialized_writer()?;
    let factory = Arc::new(factory);
    let spawn = |(ordinal, source): (usize, Result<RowGroupSource>)| {
        let factory = factory.clone();
        crate::spawn(async move { encode(&factory, ordinal, source?) })
    };
    let mut encoded = pin!(groups.enumerate().map(spawn).buffered(threads));

    let (mut object, mut hasher) = (io.create(name.with_suffix("parquet")), ChunkHasher::default());
    let mut store = async |bytes: Vec<u8>| {
        hasher.update(&bytes);
        object.write(bytes).await
    };
    let mut months = Months::default();
    while let Some((columns, more_months)) = encoded.try_next().await? {
        months.merge(more_months);
        let mut group = parquet.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to_row_group(&mut group))?;
        group.close()?;
        store(std::mem::take(parquet.inner_mut())).await?;
    }
    let metadata = parquet.finish()?;
    store(std::mem::take(parquet.inner_mut())).await?;
    object.finish().await?;

    let (file, hashes) = hasher.finish(name);
    io.put(file.hashes(), hashes).await?;
    let rows = metadata.file_metadata().num_rows() as u64;
    Ok(FileEntry::new(&file, &key, rows, statistics::columns(&metadata, schema, &months)))
}

/// Returns the options for writing a file. Bloom filters stay off, because Parquet's encryption
/// does not cover them.
fn options(key: &FileKey, schema: &SchemaRef) -> Result<ArrowWriterOptions> {
    let encryption = FileEncryptionProperties::builder(key.expose().to_vec()).build()?;
    let mut properties = WriterProperties::builder()
        .with_file_encryption_properties(encryption)
        .set_bloom_filter_enabled(false)
        .set_compression(Compression::LZ4_RAW)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_dictionary_page_size_limit(128 << 10)
        .set_data_page_row_count_limit(GROUP_ROWS / 2);
    if cells::is_cells(schema) {
        properties = cells::as_they_are(properties);
    }
    // Both encodings of integers are bit-packed, so LZ4 would only cost time.
    let columns = ArrowSchemaConverter::new().convert(schema)?;
    for column in columns.columns().iter().filter(|c| matches!(c.physical_type(), INT32 | INT64)) {
        properties = properties
            .set_column_encoding(column.path().clone(), Encoding::DELTA_BINARY_PACKED)
            .set_column_dictionary_page_size_limit(column.path().clone(), 32 << 10)
            .set_column_compression(column.path().clone(), Compression::UNCOMPRESSED);
    }
    // Without Arrow's schema, an interval of months is read back as one of days.
    let mut types = schema.fields().iter().filter_map(|field| Type::from_arrow(field.data_type()));
    let has_months = types.any(|ty| ty.holds(&|part| matches!(part, Type::Months(..))));
    let options = ArrowWriterOptions::new().with_properties(properties.build());
    Ok(options.with_skip_arrow_metadata(!has_months))
}

fn encode(
    factory: &ArrowRowGroupWriterFactory,
    ordinal: usize,
    source: RowGroupSource,
) -> Result<(Vec<ArrowColumnChunk>, Months)> {
    let (mut writers, mut months) = (factory.create_column_writers(ordinal)?, Months::default());
    source.0(&mut |batch| {
        months.add(&batch);
        let mut writers = writers.iter_mut();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            for (leaf, writer) in compute_leaves(field, column)?.iter().zip(&mut writers) {
                writer.write(leaf)?;
            }
        }
        Ok(())
    })?;
    let columns = writers.into_iter().map(|writer| writer.close().map_err(Error::from));
    Ok((columns.collect::<Result<_>>()?, months))
}
