//! One version of a table, and the versions that one query reads.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use davy_error::Result;
use davy_sealed::manifest::Manifest;
use davy_wire::Id;

use crate::schema;

/// One version of a table. A temporary table has no name.
#[derive(Debug, Clone)]
pub struct Table {
    pub schema: SchemaRef,
    pub manifest: Manifest,
    pub id: Id,
    /// Whether a query of this table is to read whichever version is current when the query runs.
    pub follows: bool,
    /// The errors of the oblivious job that made a temporary table. They are held back until a
    /// result is read, so that the host does not see a loop end early.
    pub faults: u64,
    /// Whether the last column is in no file, but numbers the rows.
    pub is_numbered: bool,
}

/// The version of each table that one query reads, however often it scans the table and however
/// many jobs it takes.
#[derive(Default)]
pub struct Snapshot {
    versions: Vec<Version>,
}

struct Version {
    /// The table as the query knew it.
    known: Arc<Table>,
    /// The version that the catalog found.
    found: Arc<Table>,
    /// The same version, marked so that no later one takes its place.
    pinned: Arc<Table>,
}

impl Table {
    /// `name` is the table's name in this home, which for a shared table may not be its owner's.
    pub fn from_manifest(name: &str, id: Id, mut manifest: Manifest) -> Result<Self> {
        name.clone_into(&mut manifest.name);
        let schema = schema::stored(&StreamReader::try_new(&manifest.schema[..], None)?.schema())?;
        Ok(Self { schema, manifest, id, follows: true, faults: 0, is_numbered: false })
    }

    pub fn is_temporary(&self) -> bool {
        self.manifest.name.is_empty()
    }

    pub fn is_oblivious(&self) -> bool {
        self.manifest.layout.is_some()
    }
}

impl Snapshot {
    /// Records that the table which the query knows as `known` is to be read as `found`.
    pub fn insert(&mut self, known: Arc<Table>, found: Arc<Table>) {
        let pinned = Arc::new(Table { follows: false, ..Table::clone(&found) });
        self.versions.push(Version { known, found, pinned });
    }

    /// Returns the version to read of a table that the query knows.
    pub fn version_of(&self, table: &Arc<Table>) -> Option<&Arc<Table>> {
        let is_same = |known: &Arc<Table>| {
            Arc::ptr_eq(known, table)
                || table.follows && known.follows && known.manifest.name == table.manifest.name
        };
        self.versions.iter().find(|version| is_same(&version.known)).map(|version| &version.pinned)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.versions.iter().map(|version| &version.found)
    }
}
