//! What an owner lets a joint query do with its table.
//!
//! Both passes work on the plan as the analyzer built it, before it is optimised: `lineage` finds
//! what is done with each column, and `minimum` drops small groups.

mod lineage;
mod minimum;

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::logical_expr::{TableScan, TableSource};
use davy_analyzer::{Relation, logical};
use davy_error::{Result, invalid};

use self::lineage::Lineage;

/// A table, with its owner's rules.
pub struct Offered {
    pub name: String,
    /// The table to scan. With a `min_group` it has one column more than `columns`, which numbers
    /// its rows.
    pub source: Arc<dyn TableSource>,
    pub columns: Vec<Allowed>,
    pub min_group: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Allowed {
    pub show: bool,
    pub join: bool,
    pub aggregate: bool,
}

/// An offered column: the index of its table among the offers, and its own index in that table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnId {
    pub table: usize,
    pub column: usize,
}

/// What a query does with a column, or with a value that is computed from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Output,
    /// The value decides which rows there are.
    Test,
    Sort,
    Window,
    /// The column, unchanged, is in an equality with a column of another scan.
    Join,
    /// The column, unchanged, is a grouping key.
    Group,
    /// The value goes into an aggregate that mixes its rows' values.
    Aggregate,
    /// Like `Aggregate`, but only for the rows that a condition on other columns picks within the
    /// group.
    Pick,
    /// The value goes into an aggregate that keeps its rows' values, such as `first`.
    List,
}

pub type Uses = BTreeSet<(ColumnId, Use)>;

/// Returns the query that may run in place of `query`, and its uses of the tables' columns, or an
/// error that names the broken rule.
///
/// `now` is the value of `now()` in the query, in microseconds since 1970.
pub fn enforce(query: &Relation, tables: &[Offered], now: i64) -> Result<(Relation, Uses)> {
    let plan = query.finish()?;
    let lineage = Lineage::from_plan(&plan, tables)?;
    for (place, used) in &lineage.uses {
        tables[place.table].check(place.column, *used, used.verb())?;
    }
    for place in lineage.equal_to_output() {
        let how = "outputs a column that it is joined to, which has the same values";
        tables[place.table].check(place.column, Use::Output, how)?;
    }
    let plan = logical::at_time(minimum::enforce(plan, tables)?, now)?;
    Ok((query.computed_by(plan), lineage.uses))
}

impl Offered {
    pub fn relation(&self) -> Result<Relation> {
        let rows = Relation::scan(&self.name, self.source.clone())?;
        Ok(rows.first_columns(self.columns.len()).alias(&self.name))
    }

    fn check(&self, column: usize, used: Use, how: &str) -> Result<()> {
        let (Allowed { show, join, aggregate }, schema) =
            (self.columns[column], self.source.schema());
        let (table, column) = (&self.name, schema.field(column).name());
        let is_allowed = match used {
            Use::Join | Use::Group => join,
            Use::Aggregate | Use::Pick => aggregate,
            _ => false,
        };
        if !show && !is_allowed {
            let only = match (join, aggregate) {
                (true, true) => "joined on or aggregated",
                (true, false) => "joined on",
                (false, _) => "aggregated",
            };
            invalid!("{table}.{column} is offered only to be {only}, and this query {how}");
        }
        match (used, self.min_group) {
            (Use::Pick | Use::List, Some(rows)) => invalid!(
                "{table} is offered only in groups of at least {rows} rows, and this query could \
                 single out a row's {column}: it {how}"
            ),
            _ => Ok(()),
        }
    }

    fn find<'a>(tables: &'a [Self], scan: &TableScan) -> Option<(usize, &'a Self)> {
        tables.iter().enumerate().find(|(_, table)| Arc::ptr_eq(&table.source, &scan.source))
    }
}

impl Use {
    /// Returns the words for this use in the text that an owner approves.
    pub fn label(self) -> &'static str {
        match self {
            Self::Output => "output",
            Self::Test => "filtered on",
            Self::Sort => "sorted by",
            Self::Window => "used in a window",
            Self::Join => "joined on",
            Self::Group => "grouped by",
            Self::Aggregate => "aggregated",
            Self::Pick => "aggregated under a condition",
            Self::List => "collected",
        }
    }

    /// Returns the words that follow "this query" in a refusal.
    fn verb(self) -> &'static str {
        match self {
            Self::Output => "outputs it, or a value that is computed from one of its rows",
            Self::Test => "filters on it, or groups or joins by a value that is computed from it",
            Self::Sort => "sorts by it",
            Self::Window => "uses it in a window",
            Self::Join => "joins on it",
            Self::Group => "groups by it",
            Self::Aggregate => "aggregates it",
            Self::Pick => {
                "aggregates it under a condition on other columns, which belongs in WHERE or GROUP BY"
            }
            Self::List => "gives it to an aggregate that keeps values, as first and median do",
        }
    }
}
