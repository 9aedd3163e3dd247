//! Estimates how many rows a plan may give. An estimate steers a plan, and never stands in for its
//! answer.

use std::collections::HashMap;

use datafusion::common::{Column, ColumnStatistics};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, FetchType, Join, JoinType, LogicalPlan, TableScan};

use super::selectivity::{UNKNOWN, number};

#[derive(Debug, Clone, Default)]
pub struct Estimate {
    pub rows: f64,
    /// The rows of the largest table that the plan reads.
    pub read: f64,
    slots: HashMap<Column, Values>,
}

/// The statistics of a slot in the table that it came from, before any filter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Values {
    pub distinct: f64,
    /// The rows of that table.
    pub among: f64,
    pub range: Option<(f64, f64)>,
}

impl Estimate {
    pub fn from_plan(plan: &LogicalPlan) -> Self {
        Self::given(plan, plan.inputs().into_iter().map(Self::from_plan).collect())
    }

    /// Estimates a node from the estimates of its inputs.
    pub fn given(node: &LogicalPlan, mut inputs: Vec<Self>) -> Self {
        let read = inputs.iter().map(|input| input.read).fold(0.0, f64::max);
        let (rows, slots) = match (node, &mut inputs[..]) {
            (LogicalPlan::TableScan(scan), _) => return Self::scan(scan).unwrap_or_default(),
            (LogicalPlan::Join(join), [left, right]) => {
                (left.joined(right, join), left.slots.drain().chain(right.slots.drain()).collect())
            }
            (LogicalPlan::Projection(projection), [input]) => {
                let slots = projection.schema.columns().into_iter().zip(&projection.expr);
                (
                    input.rows,
                    slots.filter_map(|(slot, expr)| Some((slot, input.values(expr)?))).collect(),
                )
            }
            (_, [input]) => (input.through(node), std::mem::take(&mut input.slots)),
            (_, []) => (node.max_rows().unwrap_or(1) as f64, HashMap::new()),
            (_, [first, rest @ ..]) => (
                first.rows + rest.iter().map(|input| input.rows).sum::<f64>(),
                std::mem::take(&mut first.slots),
            ),
        };
        Self { rows: rows.max(1.0), read, slots }
    }

    /// Returns the share of all pairs of rows that have equal keys.
    pub(super) fn matching(&self, other: &Self, keys: &[(Expr, Expr)]) -> f64 {
        let or_unique = |side: &Self, key| {
            side.values(key).unwrap_or(Values {
                distinct: side.rows,
                among: side.rows,
                range: None,
            })
        };
        let pairs: Vec<_> =
            keys.iter().map(|(a, b)| (or_unique(self, a), or_unique(other, b))).collect();
        let combinations: f64 = pairs.iter().map(|(a, b)| a.distinct.max(b.distinct)).product();
        // Keys may be sparse, or depend on each other. Then the smaller table's rows bound them.
        let tables = pairs.iter().map(|(a, b)| a.among.min(b.among));
        1.0 / combinations.min(tables.fold(1.0, f64::max)).max(1.0)
    }

    /// Returns the statistics of the one slot that an expression is made from.
    pub(super) fn values(&self, expr: &Expr) -> Option<Values> {
        match expr {
            Expr::Column(slot) => self.slots.get(slot).copied(),
            Expr::Alias(alias) => self.values(&alias.expr),
            _ => match Vec::from_iter(expr.column_refs())[..] {
                [slot] => Some(Values { range: None, ..*self.slots.get(slot)? }),
                _ => None,
            },
        }
    }

    fn scan(scan: &TableScan) -> Option<Self> {
        let table = source_as_provider(&scan.source).ok()?.statistics()?;
        let rows = *table.num_rows.get_value()? as f64;
        let values = |column: &ColumnStatistics| {
            let [least, most] =
                [&column.min_value, &column.max_value].map(|end| number(end.get_value()?));
            let distinct = column.distinct_count.get_value().map_or(rows, |count| *count as f64);
            Values { distinct: distinct.max(1.0), among: rows, range: least.zip(most) }
        };
        let all: Vec<_> = (0..table.column_statistics.len()).collect();
        let read = scan
            .projection
            .as_deref()
            .unwrap_or(&all)
            .iter()
            .map(|at| values(&table.column_statistics[*at]));
        Some(Self {
            rows,
            read: rows,
            slots: scan.projected_schema.columns().into_iter().zip(read).collect(),
        })
    }

    fn through(&mut self, node: &LogicalPlan) -> f64 {
        match node {
            LogicalPlan::Filter(filter) => self.rows * self.passing(&filter.predicate),
            LogicalPlan::Aggregate(aggregate) => {
                let distinct = |key| self.values(key).map_or(self.rows, |values| values.distinct);
                let groups =
                    aggregate.group_expr.iter().map(distinct).product::<f64>().min(self.rows);
                self.slots.retain(|slot, _| aggregate.schema.has_column(slot));
                groups
            }
            LogicalPlan::Limit(limit)
                if let Ok(FetchType::Literal(Some(rows))) = limit.get_fetch_type() =>
            {
                self.rows.min(rows as f64)
            }
            LogicalPlan::Unnest(_) => self.rows * 4.0,
            _ => self.rows,
        }
    }

    fn joined(&self, right: &Self, join: &Join) -> f64 {
        let passing = if join.filter.is_some() { UNKNOWN } else { 1.0 };
        let pairs = self.rows * right.rows * self.matching(right, &join.on) * passing;
        match join.join_type {
            JoinType::Inner => pairs,
            JoinType::Left => pairs.max(self.rows),
            JoinType::Right => pairs.max(right.rows),
            JoinType::Full => pairs.max(self.rows).max(right.rows),
            JoinType::LeftSemi => pairs.min(self.rows),
            JoinType::RightSemi => pairs.min(right.rows),
            JoinType::LeftAnti | JoinType::LeftMark => self.rows,
            JoinType::RightAnti | JoinType::RightMark => right.rows,
        }
    }
}
