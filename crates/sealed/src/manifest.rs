//! A manifest: one version of a table. This is a stored format, so fields may be added but never
//! renumbered.

use davy_wire::{Id, Malformed};
use prost::Message;
use zeroize::{Zeroize, Zeroizing};

use crate::Violation;
use crate::chunks::{EncodedFileRef, FileRef};
use crate::cipher::Envelope;
use crate::exposure::{ExposedCopy, Exposure};
use crate::keys::{FileKey, TableKey};
use crate::statistics::ColumnStats;

const PAD_TO: usize = 4 << 10;
const ENVELOPE: Envelope = Envelope { name: "manifest", magic: b"DAVYMAN1" };

#[derive(Clone, Message)]
pub struct Manifest {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The version number, counted from 1.
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(message, optional, tag = "3")]
    pub parent: Option<Parent>,
    /// Microseconds since 1970, by the committing client's clock.
    #[prost(int64, tag = "4")]
    pub committed_at: i64,
    /// An Arrow IPC stream with a schema and no batches.
    #[prost(bytes, tag = "5")]
    pub schema: Vec<u8>,
    #[prost(message, repeated, tag = "6")]
    pub files: Vec<FileEntry>,
    /// What made this version, such as `append`.
    #[prost(string, tag = "7")]
    pub operation: String,
    /// `None` unless the table is oblivious.
    #[prost(message, optional, tag = "8")]
    pub layout: Option<Layout>,
    /// `None` unless the table has exposed columns.
    #[prost(message, optional, tag = "9")]
    pub exposure: Option<Exposure>,
}

/// The cell widths of an oblivious table, and the other facts about it that are public.
#[derive(Clone, PartialEq, Message)]
pub struct Layout {
    /// For each column, the most bytes in a string. Zero for other types.
    #[prost(uint32, repeated, tag = "1")]
    pub widths: Vec<u32>,
    /// For each column, a bound on its distinct values, or zero if there is none.
    #[prost(uint64, repeated, tag = "2")]
    pub distinct: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    pub unique: Vec<UniqueKey>,
    /// Whether some rows are padding, as in a temporary table.
    #[prost(bool, tag = "4")]
    pub padded: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct UniqueKey {
    #[prost(uint32, repeated, tag = "1")]
    pub columns: Vec<u32>,
}

/// A commitment to one sealed manifest, as a pin, a head or the next version holds it.
#[derive(Clone, Message)]
pub struct Parent {
    #[prost(bytes, tag = "1")]
    pub id: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub size: u64,
    #[prost(bytes, tag = "3")]
    pub digest: Vec<u8>,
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
    /// The statistics of each column of the schema.
    #[prost(message, repeated, tag = "4")]
    pub columns: Vec<ColumnStats>,
    #[prost(message, optional, tag = "5")]
    pub copy: Option<ExposedCopy>,
}

impl Manifest {
    pub fn seal(&self, key: &TableKey, table: Id) -> Vec<u8> {
        // The length of a varint says how large its value is, so the message is padded.
        let len = (self.encoded_len() + prost::length_delimiter_len(self.encoded_len()))
            .next_multiple_of(PAD_TO);
        let mut plaintext = Zeroizing::new(vec![0; len]);
        self.encode_length_delimited(&mut &mut plaintext[..]).expect("there is room for it");
        ENVELOPE.seal(&key.0, &table.0, &plaintext)
    }

    /// Opens the one manifest whose sealed bytes hash to `pin`. An older manifest would decrypt
    /// too, so it is the pin that prevents rollback.
    pub fn open(sealed: &[u8], pin: &Parent, key: &TableKey, table: Id) -> Result<Self, Violation> {
        if blake3::hash(sealed) != pin.digest[..] {
            return Err(ENVELOPE.forged());
        }
        let plaintext = ENVELOPE.open(&key.0, &table.0, sealed)?;
        let manifest = Self::decode_length_delimited(&plaintext[..]).or(Err(ENVELOPE.forged()))?;
        if manifest.totals_fit() { Ok(manifest) } else { Err(Malformed("manifest").into()) }
    }

    /// Returns whether the total rows and the total bytes fit in an `i64`. The manifest of a shared
    /// table is authentic, but another owner chose its numbers.
    fn totals_fit(&self) -> bool {
        let fits = |count: fn(&FileEntry) -> u64| {
            self.files.iter().map(count).try_fold(0, i64::checked_add_unsigned).is_some()
        };
        fits(|file| file.rows) && fits(FileEntry::size)
    }

    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }

    pub fn stored_bytes(&self) -> u64 {
        self.files.iter().map(FileEntry::size).sum()
    }
}

impl FileEntry {
    pub fn new(file: &FileRef, key: &FileKey, rows: u64, columns: Vec<ColumnStats>) -> Self {
        Self { file: file.into(), key: key.0.to_vec(), rows, columns, copy: None }
    }

    /// Returns the sealed file, and the copy of its exposed columns if it has one.
    pub fn stored(&self) -> Result<Vec<FileRef>, Malformed> {
        let copy = self.copy.as_ref().map(|copy| &copy.file);
        [&self.file].into_iter().chain(copy).map(EncodedFileRef::parse).collect()
    }

    /// Describes another owner's file, which can be planned over but not read.
    pub fn without_key(file: &FileRef, rows: u64, columns: Vec<ColumnStats>) -> Self {
        Self { file: file.into(), key: vec![], rows, columns, copy: None }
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
}

impl Drop for FileEntry {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

impl std::fmt::Debug for FileEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FileEntry").field("name", &self.file.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::RootSecret;
    use crate::random_id;

    #[test]
    fn an_older_manifest_does_not_match_the_pin() {
        let table = random_id();
        let key = RootSecret::generate().table_key(table);
        let [old, new] =
            [1, 2].map(|version| Manifest { version, ..Default::default() }.seal(&key, table));
        let pin = Parent { digest: blake3::hash(&new).as_bytes().to_vec(), ..Parent::default() };
        assert_eq!(Manifest::open(&new, &pin, &key, table).unwrap().version, 2);
        assert!(Manifest::open(&old, &pin, &key, table).is_err());
    }

    #[test]
    fn a_manifest_whose_totals_overflow_is_refused() {
        let table = random_id();
        let key = RootSecret::generate().table_key(table);
        let open = |rows, size| {
            let file = FileRef { name: "a".parse().unwrap(), size, root: blake3::hash(b"") };
            let files = vec![FileEntry::without_key(&file, rows, vec![]); 4];
            let sealed = Manifest { files, ..Manifest::default() }.seal(&key, table);
            let digest = blake3::hash(&sealed).as_bytes().to_vec();
            let manifest =
                Manifest::open(&sealed, &Parent { digest, ..Parent::default() }, &key, table)?;
            Ok((manifest.rows(), manifest.stored_bytes()))
        };
        assert_eq!(open(1 << 60, 1), Ok((1 << 62, 4)));
        for (rows, size) in [(1 << 62, 1), (1, 1 << 62)] {
            assert_eq!(open(rows, size), Err(Violation::Malformed(Malformed("manifest"))));
        }
    }

    #[test]
    fn no_key_can_be_printed() {
        let file = FileRef { name: "a".parse().unwrap(), size: 1, root: blake3::hash(b"") };
        let key = FileKey::generate();
        let printed = format!("{:?} {key:?}", FileEntry::new(&file, &key, 0, vec![]));
        assert_eq!(printed, r#"FileEntry { name: "a", .. } FileKey(secret)"#);
    }
}
