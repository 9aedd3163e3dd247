//! Feeds Parquet's reader with ranges that have matched the manifest's hash.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use davy_error::{Error, Result};
use davy_sealed::chunks::{CHUNK_LEN, ChunkList, FileRef};
use davy_sealed::job::Preload;
use davy_sealed::keys::FileKey;
use futures::future::{BoxFuture, try_join_all};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::encryption::decrypt::FileDecryptionProperties;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use tokio::sync::OnceCell;

use super::strings;
use crate::io::Io;

/// The bytes of a file's end that the first request fetches: its footer, or all of a small file.
const TAIL_LEN: u64 = 8 * CHUNK_LEN;
const FILES_AT_ONCE: usize = 4;

/// The files that a job may read. A scan's paths are indices in this list.
#[derive(Debug)]
pub struct SealedFiles(Vec<Arc<SealedFile>>);

#[derive(Debug)]
struct SealedFile {
    io: Io,
    file: FileRef,
    key: FileKey,
    opened: OnceCell<Opened>,
    metadata: OnceCell<Arc<ParquetMetaData>>,
    /// Once it is set, no more of the file is asked for.
    preloaded: OnceLock<Vec<Checked>>,
}

#[derive(Debug)]
struct Opened {
    chunks: ChunkList,
    tail: Checked,
}

/// Bytes of the file that have matched their hashes.
#[derive(Debug, Clone)]
struct Checked {
    start: u64,
    data: Bytes,
}

pub struct Reader {
    file: Arc<SealedFile>,
    /// The schema that the file will be read as, if that is not its own.
    table: Option<SchemaRef>,
}

impl SealedFiles {
    pub fn new(io: &Io, files: impl IntoIterator<Item = (FileRef, FileKey)>) -> Self {
        let file = |(file, key)| {
            Arc::new(SealedFile {
                io: io.clone(),
                file,
                key,
                opened: OnceCell::new(),
                metadata: OnceCell::new(),
                preloaded: OnceLock::new(),
            })
        };
        Self(files.into_iter().map(file).collect())
    }

    pub fn reader(&self, at: usize) -> Result<Reader> {
        self.0
            .get(at)
            .cloned()
            .map(|file| Reader { file, table: None })
            .ok_or_else(|| Error::bug("a scan names no granted file"))
    }

    /// Fetches whole columns into memory, still encrypted. Scans of those files then ask the host for
    /// nothing, so it cannot see what they skip or when they stop.
    pub async fn preload(&self, tables: &[Preload]) -> Result<()> {
        let mut loads = Vec::new();
        for Preload { first_file, files, columns } in tables {
            let columns: Arc<[String]> = columns.clone().into();
            for at in (*first_file..).take(*files as usize) {
                loads.push(self.reader(at as usize)?.preload(columns.clone()));
            }
        }
        stream::iter(loads).map(Ok).try_for_each_concurrent(FILES_AT_ONCE, crate::spawn).await
    }
}

impl Reader {
    /// Says that the caller will read the file's columns as those of `table`.
    pub fn for_table(self, table: SchemaRef) -> Self {
        Self { table: Some(table), ..self }
    }

    async fn preload(mut self, columns: Arc<[String]>) -> Result<()> {
        let (metadata, file) = (self.get_metadata(None).await?, self.file);
        let Opened { chunks, .. } = file.opened.get_or_try_init(|| file.open()).await?;
        let stored = metadata.row_groups().iter().flat_map(|group| group.columns());
        let wanted = stored.filter(|chunk| {
            chunk.column_path().parts().first().is_some_and(|name| columns.contains(name))
        });
        // Another owner may have written these numbers.
        let cover = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
            chunks.cover(&(start..start.saturating_add(chunk.compressed_size() as u64)))
        };
        let fetch = |cover| {
            let file = file.clone();
            crate::spawn(async move {
                let Opened { chunks, .. } = file.opened.get_or_try_init(|| file.open()).await?;
                file.fetch(chunks, cover).await
            })
        };
        let fetched = try_join_all(merged(wanted.map(cover).collect()).into_iter().map(fetch));
        file.preloaded.set(fetched.await?).map_err(|_| Error::bug("a file is preloaded twice"))
    }
}

impl SealedFile {
    async fn read(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let Opened { chunks, tail } = self.opened.get_or_try_init(|| self.open()).await?;
        if let Some(held) = self.preloaded.get() {
            return slices(&ranges, held, tail);
        }
        let wanted = ranges.iter().filter(|range| tail.slice(range).is_none());
        let covers = merged(wanted.map(|range| chunks.cover(range)).collect());
        let fetched =
            try_join_all(covers.into_iter().map(|cover| self.fetch(chunks, cover))).await?;
        slices(&ranges, &fetched, tail)
    }

    async fn open(&self) -> Result<Opened> {
        let Self { io, file, .. } = self;
        let start = file.size.saturating_sub(TAIL_LEN) / CHUNK_LEN * CHUNK_LEN;
        let (hashes, data) = (file.hashes(), file.data());
        let (list, data) = futures::try_join!(
            io.read(&hashes, 0..file.hashes_len()),
            io.read(&data, start..file.size)
        )?;
        let chunks = ChunkList::check(file, list).map_err(|violation| io.violation(violation))?;
        let tail = self.check(&chunks, start..file.size, data)?;
        Ok(Opened { chunks, tail })
    }

    async fn fetch(&self, chunks: &ChunkList, cover: Range<u64>) -> Result<Checked> {
        let data = self.io.read(&self.file.data(), cover.clone()).await?;
        self.check(chunks, cover, data)
    }

    fn check(&self, chunks: &ChunkList, cover: Range<u64>, data: Bytes) -> Result<Checked> {
        chunks.verify(&cover, &data).map_err(|violation| self.io.violation(violation))?;
        Ok(Checked { start: cover.start, data })
    }
}

impl Checked {
    fn slice(&self, range: &Range<u64>) -> Option<Bytes> {
        let within = range.start.checked_sub(self.start)? as usize
            ..range.end.checked_sub(self.start)? as usize;
        self.data.get(within.clone()).map(|_| self.data.slice(within))
    }
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.get_byte_ranges(vec![range]).map_ok(|mut one| one.remove(0)).boxed()
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        self.file.read(ranges).err_into().boxed()
    }

    /// Reads the footer once. The metadata keeps the file's key, which the scan uses to decrypt
    /// pages.
    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let (file, table) = (self.file.clone(), self.table.clone());
        async move {
            let load = || async {
                let key = FileDecryptionProperties::builder(file.key.expose().to_vec()).build()?;
                let reader = ParquetMetaDataReader::new().with_decryption_properties(Some(key));
                reader.load_and_finish(self, file.file.size).await.map(Arc::new)
            };
            let metadata = file.metadata.get_or_try_init(load).await?;
            strings::check(metadata.file_metadata(), table.as_deref())?;
            Ok(metadata.clone())
        }
        .boxed()
    }
}

fn slices(ranges: &[Range<u64>], fetched: &[Checked], tail: &Checked) -> Result<Vec<Bytes>> {
    let slice = |range| fetched.iter().chain([tail]).find_map(|checked| checked.slice(range));
    let slices: Option<_> = ranges.iter().map(slice).collect();
    slices.ok_or_else(|| Error::bug("a range lies outside its file"))
}

/// Joins ranges that touch, so that no chunk is fetched or hashed twice for one request.
fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
