//! A write, from its beginning until it is committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use davy_error::{Result, refuse};
use davy_sealed::exposure::Exposure;
use davy_sealed::manifest::{FileEntry, Layout, Source};
use davy_tables::oblivious::refusal;
use davy_tables::{Declared, Table};
use davy_wire::{Id, ObjectName};

use super::directory::Listed;
use crate::home::Claim;
use crate::log::Head;

/// What to do if the table exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveMode {
    Error,
    Append,
    Overwrite,
    Ignore,
}

/// A write that has begun.
pub struct Draft {
    /// The table. A temporary one has an empty name.
    pub(super) listed: Listed,
    pub(super) write: Id,
    /// The newest entry of the table's log when the write began, if the table existed.
    pub(super) began_at: Option<Head>,
    /// If it did not, the number of the newest entry in the log of names.
    pub(super) names_at: u64,
    /// The versions that the rows were made from.
    pub(super) sources: BTreeSet<Source>,
    /// The earliest version of the table itself that was read as its current one, if any was.
    pub(super) read_version: Option<u64>,
    pub(super) mode: SaveMode,
    pub(super) claim: Claim,
    /// The name that the table's history gives to this write, such as `append`.
    pub operation: &'static str,
    /// Where the files go. No other write uses it.
    pub folder: ObjectName,
    /// The schema that the rows must have, when they are added to a table.
    pub schema: Option<SchemaRef>,
    /// The version whose layout and exposed columns carry over, when rows are added or deleted.
    pub kept: Option<Arc<Table>>,
    pub declared: Declared,
    /// Whether the table's members are to get columns that it did not have before.
    pub shares_new_columns: bool,
    /// The columns to expose. [`Catalog::expose`](super::Catalog::expose) sets this once the rows'
    /// schema is known.
    pub(super) exposure: Option<Exposure>,
}

/// The files that a write has put in its draft's folder.
pub struct Written {
    pub schema: SchemaRef,
    pub files: Vec<FileEntry>,
    /// The layout of an oblivious table, or `None` for an ordinary one.
    pub layout: Option<Layout>,
    /// See [`Table::faults`].
    pub faults: u64,
}

impl Written {
    pub fn new(schema: SchemaRef, files: Vec<FileEntry>) -> Self {
        Self { schema, files, layout: None, faults: 0 }
    }
}

impl Draft {
    pub fn is_temporary(&self) -> bool {
        self.listed.name.is_empty()
    }

    /// Returns whether the table is declared oblivious, or keeps the rows of one that is.
    pub fn is_oblivious(&self) -> bool {
        self.declared.oblivious || self.kept.as_ref().is_some_and(|table| table.is_oblivious())
    }

    /// Records that the rows are made from `table`. A temporary table stands for its own sources.
    pub fn reads(&mut self, table: &Table) {
        let version = table.manifest.version;
        if table.is_temporary() {
            return self.sources.extend(table.manifest.sources.iter().cloned());
        }
        self.sources.insert(Source { table: table.id.0.to_vec(), version });
        if table.follows && table.id == self.listed.access.table {
            self.read_version = Some(self.read_version.map_or(version, |read| read.min(version)));
        }
    }

    pub fn appends(&self) -> bool {
        self.mode == SaveMode::Append
    }

    /// Returns the oblivious layout to write, or `None` for an ordinary table. A width that must
    /// still be found from the rows is zero.
    pub fn layout(&self, schema: &Schema) -> Result<Option<Layout>> {
        let (name, declared) =
            (&self.listed.name, || davy_tables::oblivious::declare(&self.declared, schema));
        let agrees = |new: Layout, old: &Layout| {
            new.widths.iter().zip(&old.widths).all(|(new, old)| *new == 0 || new == old)
                && new.distinct.iter().zip(&old.distinct).all(|(new, old)| *new == 0 || new == old)
                && new.unique.iter().all(|key| old.unique.contains(key))
        };
        match self.kept.as_ref().map(|table| &table.manifest.layout) {
            Some(Some(old)) if agrees(declared()?, old) => Ok(Some(old.clone())),
            Some(Some(_)) => {
                refuse!("the table {name} was declared otherwise; only an overwrite changes that")
            }
            Some(None) if self.declared.oblivious => Err(refusal(format_args!(
                "changing the table {name}, which was not sealed with --oblivious"
            ))),
            None if self.declared.oblivious => declared().map(Some),
            _ if self.declared.has_layout() => refuse!(
                "--width, --unique and --distinct are for oblivious tables; add --oblivious"
            ),
            _ => Ok(None),
        }
    }
}
