//! The statements that write a table, a file for each. All of them resolve to a [`Change`].

mod create;
mod delete;
mod insert;

use davy_error::Result;
use davy_syntax::statement::Write;

use crate::{Relation, Scope};

/// What a statement does to its table.
#[derive(Debug)]
pub enum Change {
    /// Makes the table. If it exists, `replace` replaces it, and else `if_missing` leaves it alone.
    Create {
        rows: Relation,
        replace: bool,
        if_missing: bool,
    },
    Append(Relation),
    Overwrite(Relation),
    /// Replaces the table's rows by `rows`, which are computed from them. If another writer gets in
    /// first, they are computed again. `operation` is the name in the table's history.
    Rewrite {
        rows: Relation,
        operation: &'static str,
    },
}

/// Finds a table that may be changed, and so refuses a view.
type Writable<'a> = &'a dyn Fn(&str) -> Result<Relation>;

impl Scope<'_> {
    /// Resolves a statement to the name of its table and the change to make there.
    pub fn change<'w>(&self, write: &'w Write, writable: Writable) -> Result<(&'w str, Change)> {
        Ok(match write {
            Write::CreateTable(it) => (&it.name, create::resolve(self, it)?),
            Write::Insert(it) => (&it.table, insert::resolve(self, it, writable)?),
            Write::Delete(it) => (&it.table, delete::resolve(self, it, writable)?),
        })
    }
}

impl Change {
    /// Returns the rows that the change writes.
    pub fn rows(&self) -> &Relation {
        match self {
            Self::Create { rows, .. }
            | Self::Append(rows)
            | Self::Overwrite(rows)
            | Self::Rewrite { rows, .. } => rows,
        }
    }
}
