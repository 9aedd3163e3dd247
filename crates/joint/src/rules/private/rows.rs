//! Takes the plan below a private aggregation apart, into its tables and its conditions.
//!
//! Every projection is written out, so that each expression is in terms of the tables' own columns.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    BinaryExpr, Expr, Join, JoinType, LogicalPlan, Operator, TableScan,
};
use davy_analyzer::{DrawNode, logical};
use davy_error::Result;
use davy_sealed::offer::{Bounds, Private};
use davy_syntax::each;

use super::bounds;
use super::even::Even;
use crate::rules::Offered;
use crate::rules::total::folded;
use crate::rules::walk::{size, unconverted};

/// The most terms in one expression, and in all, once they are written out.
const MAX_TERMS: usize = 2_000;
const MAX_ALL_TERMS: usize = 50_000;

/// The rows of a private aggregation: those of the joined tables that pass all the tests.
pub struct Rows<'a> {
    pub tables: Vec<Table<'a>>,
    pub tests: Vec<Expr>,
    /// The table in whose name the query is refused.
    pub private: &'a Offered,
    /// Every expression passes through this on its way into the plan.
    pub even: Even<'a>,
    /// The bounds of the columns that have any.
    pub bounds: HashMap<Column, Bounds>,
    /// The columns that are a table's own, as they are stored.
    stored: HashSet<Column>,
    /// What each slot of the aggregation's input stands for.
    slots: Slots,
    offered: &'a [Offered],
    terms: usize,
}

/// One mention of an offered table, in slots of its own.
pub struct Table<'a> {
    pub plan: LogicalPlan,
    pub offered: &'a Offered,
    /// The unit's column, if the table is private.
    pub unit: Option<Column>,
    /// The kind and the condition of the join, if it is not an inner one.
    pub outer: Option<(JoinType, Vec<Expr>)>,
}

type Slots = HashMap<Column, Expr>;

impl<'a> Rows<'a> {
    pub fn flatten(
        plan: &LogicalPlan,
        offered: &'a [Offered],
        private: &'a Offered,
    ) -> Result<Self> {
        let (tables, tests, bounds, stored, slots) = Default::default();
        let even = Even::new(private);
        let mut rows =
            Self { tables, tests, private, even, bounds, stored, slots, offered, terms: 0 };
        rows.slots = rows.node(plan)?;
        Ok(rows)
    }

    /// Writes out an expression over the aggregation's input.
    pub fn inlined(&mut self, expr: &Expr) -> Result<Expr> {
        let slots = std::mem::take(&mut self.slots);
        let inlined = self.inline(expr, &slots);
        self.slots = slots;
        inlined
    }

    pub fn terms(&self) -> impl Iterator<Item = &'a Private> {
        self.tables.iter().filter_map(|table| table.offered.offer.private())
    }

    /// Returns the units' columns, and those that a join makes equal to them.
    pub fn units(&self) -> Vec<Column> {
        let mut units = Vec::from_iter(self.tables.iter().filter_map(|table| table.unit.clone()));
        let pairs = self.tests.iter().filter_map(|test| self.key_pair(test));
        let twins = pairs.flat_map(|[a, b]| [(a, b), (b, a)]);
        let twins = twins.filter(|((_, a), _)| units.contains(a)).map(|(_, (_, b))| b.clone());
        units.extend(Vec::from_iter(twins));
        units
    }

    /// Returns the sides of a test that equates two stored columns, each with its column.
    pub fn key_pair<'e>(&self, test: &'e Expr) -> Option<[(&'e Expr, &'e Column); 2]> {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = test else {
            return None;
        };
        let side = |side: &'e Expr| {
            Some((side, unconverted(side).try_as_col().filter(|slot| self.stored.contains(slot))?))
        };
        Some([side(left)?, side(right)?])
    }

    fn node(&mut self, node: &LogicalPlan) -> Result<Slots> {
        let what = match node {
            LogicalPlan::TableScan(scan) => match Offered::find(self.offered, scan) {
                Some((_, table)) => return self.scan(scan, table),
                None => "range",
            },
            LogicalPlan::Projection(projection) => {
                let below = self.node(&projection.input)?;
                let values = each(&projection.expr, |expr| self.inline(expr, &below))?;
                return Ok(projection.schema.columns().into_iter().zip(values).collect());
            }
            LogicalPlan::Filter(filter) => {
                let slots = self.node(&filter.input)?;
                let test = self.inline(&filter.predicate, &slots)?;
                self.tests.extend(split_conjunction_owned(test));
                return Ok(slots);
            }
            LogicalPlan::Join(join) => return self.join(join),
            LogicalPlan::Aggregate(_) => "DISTINCT, a subquery or another aggregation",
            LogicalPlan::Limit(_) | LogicalPlan::Sort(_) => "LIMIT or EXISTS",
            LogicalPlan::Window(_) => "a window",
            LogicalPlan::Union(_) => "UNION, INTERSECT or EXCEPT",
            LogicalPlan::Unnest(_) => "ROLLUP, CUBE, GROUPING SETS or a generator such as explode",
            _ if DrawNode::in_plan(node).is_some() => "rand, uuid or another value that is drawn",
            _ => "VALUES, or a SELECT with no table,",
        };
        Err(self.private.refusal(format_args!("has {what} before it aggregates")))
    }

    fn scan(&mut self, scan: &TableScan, offered: &'a Offered) -> Result<Slots> {
        let own = |stored: Column| (Expr::Column(stored.clone()), logical::slot(&stored.name));
        let columns = Vec::from_iter(scan.projected_schema.columns().into_iter().map(own));
        for ((_, slot), column) in columns.iter().zip(&offered.offer.columns) {
            self.stored.insert(slot.clone());
            self.bounds.extend(column.bounds.map(|bounds| (slot.clone(), bounds)));
        }
        for ((_, slot), field) in columns.iter().zip(scan.projected_schema.fields()) {
            let is_text = matches!(field.data_type(), DataType::Utf8View | DataType::Binary);
            self.even.text.extend(is_text.then(|| slot.clone()));
        }
        let unit =
            offered.offer.private().map(|terms| columns[terms.guard.unit as usize].1.clone());
        let plan = logical::project(LogicalPlan::TableScan(scan.clone()), columns.clone())?;
        self.tables.push(Table { plan, offered, unit, outer: None });
        let slots = columns.into_iter().map(|(_, slot)| Expr::Column(slot));
        Ok(scan.projected_schema.columns().into_iter().zip(slots).collect())
    }

    fn join(&mut self, join: &Join) -> Result<Slots> {
        let mut slots = self.node(&join.left)?;
        let (tables, tests) = (self.tables.len(), self.tests.len());
        let mut right = self.node(&join.right)?;
        let is_inner = join.join_type == JoinType::Inner;
        if !is_inner {
            self.enclose(join, &mut right, tables, tests)?;
        }
        slots.extend(right);
        let written =
            join.on.iter().map(|(a, b)| a.clone().eq(b.clone())).chain(join.filter.clone());
        let on = each(written, |test| self.inline(&test, &slots))?;
        let on = on.into_iter().flat_map(split_conjunction_owned);
        match self.tables.last_mut().filter(|_| !is_inner) {
            Some(table) => table.outer = Some((join.join_type, on.collect())),
            None => self.tests.extend(on),
        }
        Ok(slots)
    }

    /// Moves the tests and the computed `slots` of an outer join's right side into that side's table,
    /// since they do not apply to the rows that match nothing. `tables` and `tests` came before it.
    fn enclose(
        &mut self,
        join: &Join,
        slots: &mut Slots,
        tables: usize,
        tests: usize,
    ) -> Result<()> {
        use JoinType::{Left, LeftAnti, LeftSemi};
        let is_private = self.tables[tables..].iter().any(|table| table.unit.is_some());
        let how = match (join.join_type, &mut self.tables[tables..]) {
            (Left | LeftSemi | LeftAnti, _) if is_private => {
                "has a private table on the right of an outer, semi or anti join, or in IN or EXISTS; \
                 use an inner join"
            }
            (Left | LeftSemi | LeftAnti, [table]) => {
                let tests = each(self.tests.split_off(tests), |test| self.even.rewrite(test))?;
                let mut computed = Vec::new();
                for slot in join.right.schema().columns() {
                    let Some(value) = slots.get_mut(&slot) else { continue };
                    if value.try_as_col().is_none() {
                        let own = logical::slot(logical::hint(&slot));
                        let value = folded(std::mem::replace(value, own.clone().into()))?;
                        if unconverted(&value)
                            .try_as_col()
                            .is_some_and(|at| self.stored.contains(at))
                        {
                            self.stored.insert(own.clone());
                        }
                        let bounds = bounds::of(&value, &self.bounds).ok();
                        self.bounds.extend(bounds.map(|bounds| (own.clone(), bounds)));
                        if self.even.is_text(&value) {
                            self.even.text.insert(own.clone());
                        }
                        computed.push((self.even.rewrite(value)?, own));
                    }
                }
                table.plan =
                    logical::extend(logical::filter(table.plan.clone(), tests)?, computed)?;
                return Ok(());
            }
            (Left | LeftSemi | LeftAnti, _) => "has several tables on the right of an outer join",
            (JoinType::Right | JoinType::Full, _) => {
                "has a right or full join; use an inner join, or a left one with the private table \
                 on the left"
            }
            _ => "has a subquery before it aggregates",
        };
        Err(self.private.refusal(how))
    }

    fn inline(&mut self, expr: &Expr, slots: &Slots) -> Result<Expr> {
        let (mut expr, private) = (expr.clone().unalias(), self.private);
        let mut terms = size(&expr);
        logical::replace(&mut expr, |part| {
            let value = part.try_as_col().and_then(|slot| slots.get(slot));
            terms += value.map_or(0, |value| size(value) - 1);
            if terms > MAX_TERMS || self.terms + terms > MAX_ALL_TERMS {
                return Err(private.refusal("computes too much for each row before it aggregates"));
            }
            Ok(value.cloned())
        })?;
        self.terms += terms - 1;
        Ok(expr)
    }
}
