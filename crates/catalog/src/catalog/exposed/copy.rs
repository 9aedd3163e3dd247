//! Writes a sealed file's *copy*: a plain Parquet file of row ids and exposed columns' ciphertexts.
//!
//! The client makes each copy by reading the sealed file back, whoever wrote that. So every kind of
//! write takes this one path, and no enclave ever has a column's key.

use std::collections::HashSet;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use davy_error::{Result, refuse};
use davy_exposed::Cipher;
use davy_sealed::chunks::ChunkHasher;
use davy_sealed::exposure::{ExposedCopy, Exposure};
use davy_sealed::manifest::FileEntry;
use davy_sealed::random_id;
use davy_sealed_io::io::Io;
use davy_sealed_io::table::SealedFiles;
use davy_tables::exposed::{FEW, ROW_ID, ciphers, copied_name};
use davy_wire::ObjectName;
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::catalog::{Catalog, Draft};
use crate::storage::{ClientStorage, verdict};

/// The most rows in a row group. Each group stores a distinct ciphertext once, so larger groups
/// make a smaller file.
const GROUP_ROWS: u64 = 512 << 10;
const GROUP_VALUES: u64 = 4 << 20;
const DICTIONARY_BYTES: usize = 16 << 20;

/// Writes a copy for each of `files` whose copy is missing, or has other keys or row ids than it
/// should. `first_row` is the row id of the first file's first row.
pub async fn write_copies(
    catalog: &Catalog,
    draft: &Draft,
    exposure: Option<&Exposure>,
    schema: &Schema,
    files: &mut [FileEntry],
    mut first_row: u64,
) -> Result<()> {
    let Some(exposure) = exposure else { return Ok(()) };
    let Some(ciphers) = ciphers(exposure, schema, &catalog.home.keys) else {
        refuse!("the table is exposed by a scheme that this version lacks; upgrade Davy");
    };
    let (storage, io) = ClientStorage::new(&catalog.store);
    for entry in files {
        let fits = |copy: &ExposedCopy| copy.salt == exposure.salt && copy.first_row == first_row;
        if !entry.copy.as_ref().is_some_and(fits) {
            let copier = Arc::new(Copier {
                sealed: SealedFiles::new(&io, [(entry.file()?, entry.key()?)]),
                exposure: exposure.clone(),
                ciphers: ciphers.clone(),
                schema: copied_schema(ciphers.len()),
                first_row,
            });
            let made = copier.write(&io, draft.folder.child(random_id()), entry.rows).await;
            storage.uploads.abandon().await;
            // If this same write made the replaced copy, no version uses it, so remove it.
            if let Some(old) = entry.copy.replace(verdict(&io, made)?)
                && let Some(old) =
                    old.file.parse().ok().filter(|old| old.name.is_child_of(&draft.folder))
            {
                catalog.store.remove(&[old.data(), old.hashes()]).await?;
            }
        }
        first_row += entry.rows;
    }
    Ok(())
}

/// Writes the copy of one sealed file.
struct Copier {
    sealed: SealedFiles,
    exposure: Exposure,
    ciphers: Vec<Arc<Cipher>>,
    schema: SchemaRef,
    first_row: u64,
}

/// An encoded row group, and up to `FEW + 1` distinct ciphertexts from each exposed column.
type EncodedGroup = (Vec<ArrowColumnChunk>, Vec<Vec<Vec<u8>>>);

impl Copier {
    async fn write(self: Arc<Self>, io: &Io, name: ObjectName, rows: u64) -> Result<ExposedCopy> {
        let writer =
            ArrowWriter::try_new_with_options(Vec::new(), self.schema.clone(), self.options())?;
        let (mut parquet, factory) = writer.into_serialized_writer()?;
        let factory = Arc::new(factory);
        let step = (GROUP_VALUES / self.ciphers.len() as u64).min(GROUP_ROWS);
        let spawn = |(ordinal, start): (usize, u64)| {
            let (this, factory, rows) =
                (self.clone(), factory.clone(), start..rows.min(start + step));
            davy_sealed_io::spawn(async move { this.group(&factory, ordinal, rows).await })
        };
        let starts = stream::iter((0..rows).step_by(step as usize).enumerate());
        let mut groups = pin!(starts.map(spawn).buffered(davy_machine::cores() + 1));

        let (mut object, mut hasher) =
            (io.create(name.with_suffix("parquet")), ChunkHasher::default());
        let mut store = async |bytes: Vec<u8>| {
            hasher.update(&bytes);
            object.write(bytes).await
        };
        let mut seen = vec![HashSet::new(); self.ciphers.len()];
        while let Some((chunks, few)) = groups.try_next().await? {
            for (seen, few) in seen.iter_mut().zip(few).filter(|(seen, _)| seen.len() <= FEW) {
                seen.extend(few);
            }
            let mut group = parquet.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
            store(std::mem::take(parquet.inner_mut())).await?;
        }
        parquet.finish()?;
        store(std::mem::take(parquet.inner_mut())).await?;
        object.finish().await?;

        let (file, hashes) = hasher.finish(name);
        io.put(file.hashes(), hashes).await?;
        Ok(ExposedCopy {
            file: (&file).into(),
            first_row: self.first_row,
            salt: self.exposure.salt.clone(),
            distinct: seen.iter().map(|seen| seen.len() as u32).collect(),
        })
    }

    /// Reads a range of the sealed file's rows, and encrypts and encodes them as one row group.
    async fn group(
        &self,
        factory: &ArrowRowGroupWriterFactory,
        ordinal: usize,
        Range { start, end }: Range<u64>,
    ) -> Result<EncodedGroup> {
        let wanted = self.exposure.columns.iter().map(|column| column.column as usize).collect();
        let batches = self.sealed.cells(0, wanted, start as usize..end as usize).await?;
        let batches: Vec<RecordBatch> = batches.try_collect().await?;
        let ids = (start..end).map(|row| (self.first_row + row) as i64);
        let mut columns: Vec<ArrayRef> = vec![Arc::new(Int64Array::from_iter_values(ids))];
        let mut few = Vec::new();
        for (at, cipher) in self.ciphers.iter().enumerate() {
            let parts: Vec<&dyn Array> = batches.iter().map(|batch| &**batch.column(at)).collect();
            let ciphertexts = cipher.encrypt(&concat(&parts)?)?;
            let different = ciphertexts.values().as_binary::<i64>().iter().flatten();
            few.push(different.take(FEW + 1).map(<[u8]>::to_vec).collect());
            columns.push(Arc::new(ciphertexts));
        }
        let (writers, mut chunks) = (factory.create_column_writers(ordinal)?, Vec::new());
        for ((field, column), mut writer) in self.schema.fields().iter().zip(columns).zip(writers) {
            compute_leaves(field, &column)?.iter().try_for_each(|leaf| writer.write(leaf))?;
            chunks.push(writer.close()?);
        }
        Ok((chunks, few))
    }

    /// Returns the writer's options. Only order-preserving columns get compression and statistics,
    /// since only their ciphertexts share prefixes or have useful bounds. Every Spark reads Snappy.
    fn options(&self) -> ArrowWriterOptions {
        let mut properties = WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::None)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_data_page_row_count_limit(GROUP_ROWS as usize / 8)
            .set_column_dictionary_enabled(ROW_ID.into(), false)
            .set_column_encoding(ROW_ID.into(), Encoding::DELTA_BINARY_PACKED);
        for at in (0..self.ciphers.len()).filter(|at| self.ciphers[*at].kind().keeps_order()) {
            properties = properties
                .set_column_compression(copied_name(at).into(), Compression::SNAPPY)
                .set_column_statistics_enabled(copied_name(at).into(), EnabledStatistics::Chunk);
        }
        ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true)
    }
}

fn copied_schema(columns: usize) -> SchemaRef {
    let column =
        |at| Field::new_dictionary(copied_name(at), DataType::Int32, DataType::LargeBinary, true);
    let id = Field::new(ROW_ID, DataType::Int64, false);
    Arc::new(Schema::new([id].into_iter().chain((0..columns).map(column)).collect::<Vec<_>>()))
}
