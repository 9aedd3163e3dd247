//! A manifest of format 1: one version of a table, with its whole list of files.

use prost::Message;

use crate::Violation;
use crate::access::Access;
use crate::cipher::Envelope;
use crate::exposure::Exposure;
use crate::manifest::{Definition, FileEntry, Files, Layout, Manifest};

const ENVELOPE: Envelope = Envelope { name: "manifest", magic: b"DAVYMAN1" };

/// An opened manifest of format 1.
#[derive(Debug)]
pub struct ReleasedManifest {
    pub manifest: Manifest,
    pub parent: Option<Parent>,
    /// Microseconds since 1970, by the committing client's clock.
    pub committed_at: i64,
    pub operation: String,
}

/// A commitment to one sealed manifest, as a pin, a head or the next version holds it.
#[derive(Clone, PartialEq, Message)]
pub struct Parent {
    /// The id of the write that made it.
    #[prost(bytes, tag = "1")]
    pub id: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub size: u64,
    #[prost(bytes, tag = "3")]
    pub digest: Vec<u8>,
}

#[derive(Message)]
struct Stored {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint64, tag = "2")]
    version: u64,
    #[prost(message, optional, tag = "3")]
    parent: Option<Parent>,
    #[prost(int64, tag = "4")]
    committed_at: i64,
    #[prost(bytes, tag = "5")]
    schema: Vec<u8>,
    #[prost(message, repeated, tag = "6")]
    files: Vec<FileEntry>,
    #[prost(string, tag = "7")]
    operation: String,
    #[prost(message, optional, tag = "8")]
    layout: Option<Layout>,
    #[prost(message, optional, tag = "9")]
    exposure: Option<Exposure>,
}

impl ReleasedManifest {
    /// Opens the one manifest whose sealed bytes hash to `pin`. An older manifest would decrypt
    /// too, so it is the pin that prevents rollback.
    pub fn open(sealed: &[u8], pin: &Parent, access: &Access) -> Result<Self, Violation> {
        let keys = access.log.table_keys.iter().filter(|_| blake3::hash(sealed) == pin.digest[..]);
        let mut opened = keys.map(|key| ENVELOPE.open_message(&key.0, &access.table.0, sealed));
        let stored: Stored = opened.find_map(Result::ok).ok_or(ENVELOPE.forged())?;
        let manifest = Manifest {
            name: stored.name,
            version: stored.version,
            definition: Definition::unnumbered(stored.schema),
            files: Files::from(stored.files).checked()?,
            layout: stored.layout,
            exposure: stored.exposure,
            ..Manifest::default()
        };
        let Stored { parent, committed_at, operation, .. } = stored;
        Ok(Self { manifest, parent, committed_at, operation })
    }
}
