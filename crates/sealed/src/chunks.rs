//! A two-level hash tree over a file: one root commits to it, and any range can be verified alone.
//!
//! Parquet's own encryption is not enough: its reader accepts a plaintext file, trusts lengths that
//! it has not authenticated, and cannot tell the writer from anyone else who holds the key. So no
//! byte reaches it until its chunk has matched the hash in the manifest.

use std::ops::Range;

use bytes::Bytes;
use davy_wire::{Malformed, ObjectName};
use prost::Message;

use crate::{Digest, Violation};

/// The bytes under one hash. Sixteen of BLAKE3's own chunks are enough to fill the widest vectors.
pub const CHUNK_LEN: u64 = 16 << 10;
const MAGIC: &[u8; 8] = b"DAVYHSH1";
const HASH_LEN: usize = blake3::OUT_LEN;

/// The name of a table's file, and a commitment to its ciphertext. It reveals nothing of the rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileRef {
    /// The name without a suffix: see [`data`](Self::data) and [`hashes`](Self::hashes).
    pub name: ObjectName,
    pub size: u64,
    /// The hash of the list of the chunks' hashes.
    pub root: Digest,
}

/// A [`FileRef`] as manifests, jobs and offers store it.
#[derive(Clone, PartialEq, Message)]
pub struct EncodedFileRef {
    #[prost(string, tag = "1")]
    pub(crate) name: String,
    #[prost(uint64, tag = "2")]
    pub(crate) size: u64,
    #[prost(bytes, tag = "3")]
    root: Vec<u8>,
}

/// Hashes a file while it is written.
pub struct ChunkHasher {
    list: Vec<u8>,
    chunk: blake3::Hasher,
    size: u64,
}

/// A file's list of hashes, once it has matched the root.
#[derive(Debug)]
pub struct ChunkList {
    file: FileRef,
    hashes: Bytes,
}

impl FileRef {
    pub fn data(&self) -> ObjectName {
        self.name.with_suffix("parquet")
    }

    pub fn hashes(&self) -> ObjectName {
        self.name.with_suffix("hashes")
    }

    pub fn hashes_len(&self) -> u64 {
        MAGIC.len() as u64 + self.size.div_ceil(CHUNK_LEN) * HASH_LEN as u64
    }
}

impl EncodedFileRef {
    pub fn parse(&self) -> Result<FileRef, Malformed> {
        let root = Digest::from_slice(&self.root).map_err(|_| Malformed("file hash"))?;
        Ok(FileRef { name: self.name.parse()?, size: self.size, root })
    }
}

impl From<&FileRef> for EncodedFileRef {
    fn from(file: &FileRef) -> Self {
        Self { name: file.name.to_string(), size: file.size, root: file.root.as_bytes().to_vec() }
    }
}

impl Default for ChunkHasher {
    fn default() -> Self {
        Self { list: MAGIC.to_vec(), chunk: blake3::Hasher::new(), size: 0 }
    }
}

impl ChunkHasher {
    pub fn update(&mut self, mut data: &[u8]) {
        self.size += data.len() as u64;
        while !data.is_empty() {
            let room = (CHUNK_LEN - self.chunk.count()) as usize;
            let (now, later) = data.split_at(room.min(data.len()));
            self.chunk.update(now);
            if self.chunk.count() == CHUNK_LEN {
                self.end_chunk();
            }
            data = later;
        }
    }

    /// Returns the file's reference, and the list to store under [`FileRef::hashes`].
    pub fn finish(mut self, name: ObjectName) -> (FileRef, Vec<u8>) {
        if self.chunk.count() > 0 {
            self.end_chunk();
        }
        (FileRef { name, size: self.size, root: blake3::hash(&self.list) }, self.list)
    }

    fn end_chunk(&mut self) {
        self.list.extend_from_slice(self.chunk.finalize().as_bytes());
        self.chunk.reset();
    }
}

impl ChunkList {
    pub fn check(file: &FileRef, list: Bytes) -> Result<Self, Violation> {
        let whole = list.len() as u64 == file.hashes_len() && list.starts_with(MAGIC);
        if !whole || blake3::hash(&list) != file.root {
            return Err(Violation::Changed(file.hashes()));
        }
        Ok(Self { file: file.clone(), hashes: list.slice(MAGIC.len()..) })
    }

    /// Widens `range` to whole chunks, and clamps it to the file.
    pub fn cover(&self, range: &Range<u64>) -> Range<u64> {
        let end = range.end.min(self.file.size);
        let start = range.start.min(end);
        start - start % CHUNK_LEN..end.next_multiple_of(CHUNK_LEN).min(self.file.size)
    }

    /// Checks that `data` is the file's bytes in `cover`, which came from [`cover`](Self::cover).
    pub fn verify(&self, cover: &Range<u64>, data: &[u8]) -> Result<(), Violation> {
        let expected = self.hashes.chunks_exact(HASH_LEN).skip((cover.start / CHUNK_LEN) as usize);
        let mut pairs = data.chunks(CHUNK_LEN as usize).zip(expected);
        let whole = *cover == self.cover(cover) && data.len() as u64 == cover.end - cover.start;
        if whole && pairs.all(|(chunk, hash)| blake3::hash(chunk) == *hash) {
            Ok(())
        } else {
            Err(Violation::Changed(self.file.data()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_id;

    fn hashed(data: &[u8]) -> (FileRef, Bytes) {
        let mut hasher = ChunkHasher::default();
        data.chunks(5000).for_each(|part| hasher.update(part));
        let (file, list) = hasher.finish(random_id().into());
        (file, list.into())
    }

    #[test]
    fn a_range_passes_only_unchanged_and_in_its_place() {
        let data: Vec<u8> = (0..50_000u32).map(|i| (i % 251) as u8).collect();
        let (file, list) = hashed(&data);
        let chunks = ChunkList::check(&file, list).unwrap();
        for range in [0..1, 16_383..16_385, 16_384..32_768, 49_999..50_000, 0..50_000] {
            let cover = chunks.cover(&range);
            let mut bytes = data[cover.start as usize..cover.end as usize].to_vec();
            assert_eq!(chunks.verify(&cover, &bytes), Ok(()));
            assert!(chunks.verify(&cover, &bytes[..bytes.len() - 1]).is_err());
            *bytes.last_mut().unwrap() ^= 1;
            assert!(chunks.verify(&cover, &bytes).is_err());
        }
        assert!(chunks.verify(&(16_384..32_768), &data[..16_384]).is_err());
        assert!(chunks.verify(&(0..32_768), &data[..16_384]).is_err());
    }

    #[test]
    fn no_size_or_range_overflows() {
        let (file, list) = hashed(b"one");
        let huge = FileRef { size: u64::MAX, ..file.clone() };
        let refusal = ChunkList::check(&huge, list.clone()).unwrap_err();
        assert_eq!(refusal, Violation::Changed(file.hashes()));
        let chunks = ChunkList::check(&file, list).unwrap();
        for (start, end) in [(0, u64::MAX), (u64::MAX, u64::MAX), (u64::MAX, 1)] {
            assert_eq!(chunks.cover(&(start..end)), 0..3);
            assert_eq!(chunks.verify(&(start..end), b"one"), Err(Violation::Changed(file.data())));
        }
    }

    #[test]
    fn another_files_list_is_refused() {
        let ((file, _), (_, other)) = (hashed(b"one"), hashed(b"two"));
        assert_eq!(ChunkList::check(&file, other).unwrap_err(), Violation::Changed(file.hashes()));
    }
}
