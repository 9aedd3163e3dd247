//! Fitting rows to a table's columns.

use super::{Relation, Select};
use crate::expr::Value;
use crate::expr::coerce::assignable;
use crate::syntax::Node;
use crate::{Result, Scope, each, listed, same};

impl Relation {
    /// The columns of `table`, each from the column of this relation that `names` gives its name
    /// to, or else NULL.
    pub fn fitted(&self, scope: &Scope, table: &Self, names: &[String]) -> Result<Self> {
        if names.len() != self.columns.len() {
            fail!("[INSERT_COLUMN_ARITY_MISMATCH] There are {} columns for {}.", self.columns.len(), listed(names));
        }
        for (at, name) in names.iter().enumerate() {
            if names[..at].iter().any(|earlier| same(earlier, name)) {
                fail!("[COLUMN_ALREADY_EXISTS] The column `{name}` is given twice.");
            }
            if !table.columns.iter().any(|column| same(&column.name, name)) {
                fail!("[UNRESOLVED_COLUMN] The table has no column `{name}`. It has {}.", listed(table.names()));
            }
        }
        let items = each(&table.columns, |column| {
            let value = match names.iter().position(|name| same(name, &column.name)) {
                Some(at) => self.columns[at].value(),
                None => Value::null(column.of.clone())?,
            };
            if !assignable(&value.of, &column.of) {
                fail!("[INCOMPATIBLE_DATA_FOR_TABLE] The column `{}` is {}, and cannot take {}.", column.name, column.of, value.of);
            }
            Ok(Node::from(scope.cast(value, &column.of)?.alias(&column.name)))
        })?;
        Select::of(items).run(scope, self)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}
