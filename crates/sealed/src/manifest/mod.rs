//! A manifest: one version of a table. Its messages are a stored format, so fields may be added but
//! never renumbered.

mod definition;
mod files;
mod stored;

use prost::Message;

pub use self::definition::{Definition, Layout, Rule, StoredSchema, UniqueKey};
pub use self::files::{FileEntry, Files};
pub use self::stored::{MAX_LEN, Outline, Part, Reference, Sealed};
use crate::Digest;
use crate::exposure::Exposure;

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    /// The table's name in this home. It is not stored here: the log of names has it.
    pub name: String,
    /// The version's number, counted from 1. It is not stored here: the log's entry has it.
    pub version: u64,
    pub definition: Definition,
    pub files: Files,
    /// `None` unless the table is oblivious.
    pub layout: Option<Layout>,
    /// `None` unless the table has exposed columns.
    pub exposure: Option<Exposure>,
    /// The versions of tables that this version's write read.
    pub sources: Vec<Source>,
    pub transactions: Vec<Transaction>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct Source {
    #[prost(bytes, tag = "1")]
    pub table: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub version: u64,
}

/// The last batch that an application has written, by its own count. Each version passes these on.
#[derive(Clone, PartialEq, Message)]
pub struct Transaction {
    #[prost(string, tag = "1")]
    pub application: String,
    #[prost(int64, tag = "2")]
    pub batch: i64,
}

impl Manifest {
    pub fn rows(&self) -> u64 {
        self.files.rows()
    }

    pub fn stored_bytes(&self) -> u64 {
        self.files.stored_bytes()
    }

    /// Returns the hash of the table's *shape*, which is all that only its owner may change: the
    /// definition, the layout, and what is exposed.
    pub fn shape(&self) -> Digest {
        stored::shape(&self.definition, self.layout.as_ref(), self.exposure.as_ref())
    }
}
