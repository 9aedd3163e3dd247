//! One version of a table, and the versions that one query reads.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use davy_error::{Error, Result};
use davy_sealed::manifest::{Layout, Manifest};
use davy_wire::Id;

use crate::definition;

/// One version of a table. A temporary table has no name.
#[derive(Debug, Clone)]
pub struct Table {
    pub schema: SchemaRef,
    pub manifest: Manifest,
    pub id: Id,
    /// Whether a query reads the version that is current when it runs, rather than this one.
    pub follows: bool,
    /// The error flags of the oblivious job that made a temporary table. They are raised only when
    /// a result is read, so that the host does not see a loop end early.
    pub faults: u64,
}

/// The version of each table that one query reads, however often it scans the table and however
/// many jobs it takes.
#[derive(Default)]
pub struct Snapshot {
    versions: Vec<Version>,
}

struct Version {
    /// The table as it was when the query was analysed.
    known: Arc<Table>,
    /// The version that the catalog found.
    found: Arc<Table>,
    /// The same version, marked so that no later one takes its place.
    pinned: Arc<Table>,
}

impl Table {
    /// Makes a table from an opened manifest. `name` is the table's name in this home, which for a
    /// shared table may differ from the name that its owner gave it.
    pub fn from_manifest(name: &str, id: Id, mut manifest: Manifest) -> Result<Self> {
        name.clone_into(&mut manifest.name);
        let schema = definition::schema(name, &manifest.definition)?;
        if manifest.layout.as_ref().is_some_and(|layout| !fits(layout, schema.fields().len())) {
            return Err(Error::integrity(format!(
                "the manifest of the table {name} describes columns that it does not have"
            )));
        }
        Ok(Self { schema, manifest, id, follows: true, faults: 0 })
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

    /// Returns the versions that the catalog found, one for each table.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.versions.iter().map(|version| &version.found)
    }
}

/// Returns whether a layout names only columns that exist.
///
/// Another owner writes a shared table's manifest. Code that indexes a [`Table`]'s columns by its
/// layout relies on this check.
fn fits(layout: &Layout, columns: usize) -> bool {
    let mut keys = layout.unique.iter().flat_map(|key| &key.columns);
    layout.widths.len() <= columns
        && layout.distinct.len() <= columns
        && keys.all(|at| (*at as usize) < columns)
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::{DataType, Field, Schema};
    use davy_error::Kind;
    use davy_sealed::manifest::UniqueKey;
    use davy_sealed::random_id;

    use super::*;

    /// Opens a table of one column, whose layout has so many widths and counts, and one key.
    fn open(widths: usize, distinct: usize, key: u32) -> Result<(), Kind> {
        let schema = Schema::new(vec![Field::new("n", DataType::Int64, true)]);
        let (widths, distinct) = (vec![8; widths], vec![2; distinct]);
        let unique = vec![UniqueKey { columns: vec![key] }];
        let manifest = Manifest {
            definition: definition::define(&schema, None).unwrap(),
            layout: Some(Layout { widths, distinct, unique, padded: false }),
            ..Manifest::default()
        };
        Table::from_manifest("t", random_id(), manifest).map(drop).map_err(|error| error.kind())
    }

    #[test]
    fn a_layout_may_name_only_the_columns_that_exist() {
        assert_eq!(open(1, 1, 0), Ok(()));
        assert_eq!([open(2, 1, 0), open(1, 2, 0), open(1, 1, 1)], [Err(Kind::Integrity); 3]);
    }
}
