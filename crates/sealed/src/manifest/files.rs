//! A version's list of files. Versions share most of it, in memory and in the store.

use std::fmt;
use std::sync::Arc;

use davy_wire::{Malformed, ObjectName};
use prost::Message;
use zeroize::Zeroize;

use super::Reference;
use crate::chunks::{EncodedFileRef, FileRef};
use crate::exposure::ExposedCopy;
use crate::keys::FileKey;
use crate::statistics::ColumnStats;

/// Files, in order. Cloning the list, or adding to it, copies no entry.
#[derive(Debug, Clone, Default)]
pub struct Files {
    pub(super) runs: Vec<Run>,
}

/// Consecutive files, with their totals.
#[derive(Debug, Clone)]
pub(super) struct Run {
    pub entries: Arc<[FileEntry]>,
    rows: u128,
    bytes: u128,
    /// The part that holds just these entries, if there is one in the store.
    pub part: Option<Reference>,
}

/// One file of a table, with its key, which is wiped on drop.
#[derive(Clone, Message)]
#[prost(skip_debug)]
pub struct FileEntry {
    #[prost(message, required, tag = "1")]
    file: EncodedFileRef,
    #[prost(bytes, tag = "2")]
    key: Vec<u8>,
    #[prost(uint64, tag = "3")]
    pub rows: u64,
    /// The statistics of each column of the file's schema.
    #[prost(message, repeated, tag = "4")]
    pub columns: Vec<ColumnStats>,
    #[prost(message, optional, tag = "5")]
    pub copy: Option<ExposedCopy>,
    /// The [number](super::StoredSchema::number) of the file's schema.
    #[prost(uint32, tag = "6")]
    pub schema: u32,
    /// The value that all the file's rows have in each of the table's partition columns.
    #[prost(bytes, repeated, tag = "7")]
    pub partition: Vec<Vec<u8>>,
}

impl Files {
    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.entries.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns these files and then `more`.
    pub fn followed_by(&self, more: Vec<FileEntry>) -> Self {
        Self { runs: self.runs.iter().cloned().chain([Run::new(more, None)]).collect() }
    }

    /// Returns the parts in which the list is stored.
    pub fn parts(&self) -> impl Iterator<Item = &Reference> {
        self.runs.iter().filter_map(|run| run.part.as_ref())
    }

    pub(super) fn rows(&self) -> u64 {
        self.runs.iter().map(|run| run.rows).sum::<u128>() as u64
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        self.runs.iter().map(|run| run.bytes).sum::<u128>() as u64
    }

    /// Fails unless the total rows and the total bytes fit in an `i64`. The manifest of a shared
    /// table is authentic, but someone else chose its numbers.
    pub(crate) fn checked(self) -> Result<Self, Malformed> {
        let fits = |count: fn(&Run) -> u128| {
            i64::try_from(self.runs.iter().map(count).sum::<u128>()).is_ok()
        };
        let do_fit = fits(|run| run.rows) && fits(|run| run.bytes);
        do_fit.then_some(self).ok_or(Malformed("manifest"))
    }
}

impl<'a> IntoIterator for &'a Files {
    type Item = &'a FileEntry;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<&'a [FileEntry]>>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.runs.iter().map(|run| &*run.entries)).into_iter().flatten()
    }
}

impl From<Vec<FileEntry>> for Files {
    fn from(entries: Vec<FileEntry>) -> Self {
        Self::default().followed_by(entries)
    }
}

impl FromIterator<FileEntry> for Files {
    fn from_iter<I: IntoIterator<Item = FileEntry>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl Run {
    pub fn new(entries: Vec<FileEntry>, part: Option<Reference>) -> Self {
        let total = |count: fn(&FileEntry) -> u64| entries.iter().map(count).map(u128::from).sum();
        let (rows, bytes) = (total(|file| file.rows), total(FileEntry::size));
        Self { entries: entries.into(), rows, bytes, part }
    }
}

impl FileEntry {
    pub fn new(file: &FileRef, key: &FileKey, rows: u64, columns: Vec<ColumnStats>) -> Self {
        let mut entry = Self::without_key(file, rows, columns);
        entry.key = key.0.to_vec();
        entry
    }

    /// Describes another owner's file, which can be planned over but not read.
    pub fn without_key(file: &FileRef, rows: u64, columns: Vec<ColumnStats>) -> Self {
        let file = file.into();
        Self { file, key: vec![], rows, columns, copy: None, schema: 0, partition: vec![] }
    }

    /// Returns the sealed file, and the copy of its exposed columns if it has one.
    pub fn stored(&self) -> Result<Vec<FileRef>, Malformed> {
        self.encoded().map(EncodedFileRef::parse).collect()
    }

    pub fn file(&self) -> Result<FileRef, Malformed> {
        self.file.parse()
    }

    pub fn key(&self) -> Result<FileKey, Malformed> {
        self.key[..].try_into().map(FileKey).map_err(|_| Malformed("file key"))
    }

    pub fn size(&self) -> u64 {
        self.file.size
    }

    /// Returns whether the file and its copy are both in the folder of a write to `table`.
    pub(super) fn is_in(&self, table: &ObjectName) -> bool {
        self.encoded().all(|file| {
            let rest = file.name.strip_prefix(table.as_str()).map(|rest| rest.split('/'));
            rest.is_some_and(|rest| rest.map(str::len).eq([0, 32, 32]))
        })
    }

    fn encoded(&self) -> impl Iterator<Item = &EncodedFileRef> {
        [&self.file].into_iter().chain(self.copy.as_ref().map(|copy| &copy.file))
    }
}

impl Drop for FileEntry {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

impl fmt::Debug for FileEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileEntry").field("name", &self.file.name).finish_non_exhaustive()
    }
}
