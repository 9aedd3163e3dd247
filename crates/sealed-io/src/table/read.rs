//! Feeds Parquet's reader with ranges that have matched the manifest's hash.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use davy_error::{Error, Result};
use davy_sealed::chunks::{CHUNK_LEN, ChunkList, FileRef};
use davy_sealed::keys::FileKey;
use futures::future::{BoxFuture, try_join_all};
use futures::{FutureExt, TryFutureExt};
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::encryption::decrypt::FileDecryptionProperties;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use tokio::sync::OnceCell;

use crate::io::Io;

/// The bytes of a file's end that the first request fetches: its footer, or all of a small file.
const TAIL_LEN: u64 = 8 * CHUNK_LEN;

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

pub struct Reader(Arc<SealedFile>);

impl SealedFiles {
    pub fn new(io: &Io, files: impl IntoIterator<Item = (FileRef, FileKey)>) -> Self {
        let file = |(file, key)| {
            Arc::new(SealedFile {
                io: io.clone(),
                file,
                key,
                opened: OnceCell::new(),
                metadata: OnceCell::new(),
            })
        };
        Self(files.into_iter().map(file).collect())
    }

    pub fn reader(&self, at: usize) -> Result<Reader> {
        self.0
            .get(at)
            .cloned()
            .map(Reader)
            .ok_or_else(|| Error::bug("a scan names no granted file"))
    }
}

impl SealedFile {
    async fn read(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let Opened { chunks, tail } = self.opened.get_or_try_init(|| self.open()).await?;
        let wanted = ranges.iter().filter(|range| tail.slice(range).is_none());
        let covers = merged(wanted.map(|range| chunks.cover(range)).collect());
        let mut fetched =
            try_join_all(covers.into_iter().map(|cover| self.fetch(chunks, cover))).await?;
        fetched.push(tail.clone());
        let slice = |range| fetched.iter().find_map(|checked| checked.slice(range));
        let slices: Option<_> = ranges.iter().map(slice).collect();
        slices.ok_or_else(|| Error::bug("a range lies outside its file"))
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
        self.0.read(ranges).err_into().boxed()
    }

    /// Reads the footer once. The metadata keeps the file's key, which the scan uses to decrypt
    /// pages.
    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let file = self.0.clone();
        async move {
            let load = || async {
                let key = FileDecryptionProperties::builder(file.key.expose().to_vec()).build()?;
                let reader = ParquetMetaDataReader::new().with_decryption_properties(Some(key));
                reader.load_and_finish(self, file.file.size).await.map(Arc::new)
            };
            file.metadata.get_or_try_init(load).await.cloned()
        }
        .boxed()
    }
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
