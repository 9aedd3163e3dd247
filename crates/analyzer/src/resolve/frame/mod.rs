//! The DataFrame operations that have no SQL clause, built from the operations that have one.

mod columns;
mod groups;
mod missing;
mod sample;
mod statistics;
mod summary;

use davy_error::{Result, unsupported};
use davy_syntax::{Node, Select};

pub use self::statistics::{MAX_PIVOT_VALUES, crosstab_heading, pivot_values};
use crate::{Relation, Scope};

impl Relation {
    /// Selects `columns`, as `DataFrame.select` does.
    pub(super) fn project(&self, scope: &Scope, columns: Vec<Node>) -> Result<Self> {
        if columns.is_empty() {
            unsupported!("a DataFrame with no columns; keep one");
        }
        self.check_sides(scope, &columns)?;
        self.select(scope, &Select::new(columns))
    }

    /// Returns a node for each column. Selecting one keeps the column's identity and qualifier.
    fn outputs(&self) -> Vec<Node> {
        self.columns.iter().map(|column| column.value().into()).collect()
    }
}
