//! What an owner lets a joint query do with its table.
//!
//! All passes work on the plan as the analyzer built it, before it is optimised. `lineage` finds
//! what is done with each column. Then `private` adds noise or `exact` drops small groups, if an
//! offer asks for it, and both use `total` to keep a hidden row from failing the job.

mod exact;
mod lineage;
mod private;
mod total;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::logical_expr::{TableScan, TableSource};
use davy_analyzer::{Relation, logical};
use davy_error::{Error, Result, invalid};
use davy_sealed::offer::Offer;

use self::lineage::Lineage;
pub use self::private::{Measured, Noise, SHORT_VALUE_LEN};

/// A table, with its owner's terms.
pub struct Offered {
    /// The offer, less its files.
    pub offer: Offer,
    pub rows: u64,
    pub source: Arc<dyn TableSource>,
}

/// The query that may run in place of the proposed one.
pub struct Enforced {
    pub rows: Relation,
    pub uses: Uses,
    /// The indexes of the tables that the query names.
    pub read: BTreeSet<usize>,
    pub noise: Option<Noise>,
    /// Whether the query's answer depends on its time.
    pub uses_time: bool,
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

/// Applies the terms of `tables` to a query, or returns an error that names the broken rule.
///
/// `now` is the value of `now()` in the query, in microseconds since 1970.
pub fn enforce(query: &Relation, tables: &[Offered], now: i64) -> Result<Enforced> {
    let written = query.finish()?;
    let lineage = Lineage::from_plan(&written, tables)?;
    for (place, used) in &lineage.uses {
        tables[place.table].check(place.column, *used, used.verb())?;
    }
    for place in lineage.equal_to_output() {
        let how = "outputs a column that it is joined to, which has the same values";
        tables[place.table].check(place.column, Use::Output, how)?;
    }
    let plan = logical::at_time(written.clone(), now)?;
    let (uses_time, Lineage { uses, read, .. }) = (plan != written, lineage);

    let offers = || read.iter().map(|at| &tables[*at].offer);
    let private = offers().find(|offer| offer.private().is_some());
    let (rows, noise) = match (private, offers().find(|offer| offer.exact().is_some())) {
        (Some(private), Some(exact)) => invalid!(
            "{} is offered with noise and {} for exact answers, and one job cannot give both; \
             offer them on the same terms",
            private.name,
            exact.name
        ),
        (Some(_), None) => {
            let (rows, noise) = private::enforce(plan, &query.members(), tables)?;
            (rows, Some(noise))
        }
        (None, Some(_)) => (query.computed_by(exact::enforce(plan, tables)?), None),
        (None, None) => (query.computed_by(plan), None),
    };
    Ok(Enforced { rows, uses, read, noise, uses_time })
}

impl Offered {
    pub fn relation(&self) -> Result<Relation> {
        let name = &self.offer.name;
        Ok(Relation::scan(name, self.source.clone())?.alias(name))
    }

    /// Returns the error for a query that breaks the terms of this table, whose rows are hidden.
    /// `how` completes "this query".
    fn refusal(&self, how: impl std::fmt::Display) -> Error {
        let Offer { name, columns, .. } = &self.offer;
        let terms = match self.offer.exact() {
            Some(exact) => {
                let unit = &columns[exact.guard.unit as usize].name;
                format!("in groups of at least {} different {unit}", exact.guard.min_group)
            }
            None => "for counts, sums and averages with noise".to_owned(),
        };
        Error::analysis(format!("{name} is offered only {terms}, and this query {how}"))
    }

    fn check(&self, column: usize, used: Use, how: &str) -> Result<()> {
        let (table, column) = (&self.offer.name, &self.offer.columns[column]);
        let name = &column.name;
        if column.join_only && !matches!(used, Use::Join | Use::Group) {
            invalid!("{table}.{name} is offered only to be joined on, and this query {how}");
        }
        if used == Use::Pick && self.offer.exact().is_some() {
            return Err(self.refusal(format_args!("could single out a row's {name}: it {how}")));
        }
        Ok(())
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
