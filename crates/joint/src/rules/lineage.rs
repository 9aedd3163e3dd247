//! Follows each offered column through a plan, to every place where it has an effect.
//!
//! A value carries the columns that it is computed from, until an aggregate mixes it with the
//! values of other rows. A node or an expression that is not known here is refused.

use std::collections::{BTreeSet, HashMap};

use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Case, Cast, Expr, LogicalPlan, Operator, TableScan,
};
use davy_analyzer::DrawNode;
use davy_error::{Result, unsupported};
use davy_syntax::each;

use super::{ColumnId, Offered, Use, Uses};

/// Aggregates whose result mixes the values of all their rows.
pub const MIXING: &[&str] = &[
    "avg",
    "bool_and",
    "bool_or",
    "corr",
    "count",
    "covar_pop",
    "covar_samp",
    "exact_sum",
    "sum",
    "var",
    "var_pop",
];
/// Aggregates whose result is the value of one of their rows.
pub const EXTREMES: &[&str] = &["float_max", "float_min", "max", "min"];
/// Kernels that the analyzer puts around the sides of an equality.
const CONVERSIONS: &[&str] = &["cast", "conform", "float_key"];

/// Every use that a plan makes of the offered columns.
pub struct Lineage<'a> {
    pub uses: Uses,
    /// The indexes of the tables that are scanned.
    pub read: BTreeSet<usize>,
    tables: &'a [Offered],
    /// Pairs of columns that a join makes equal.
    equal: BTreeSet<(ColumnId, ColumnId)>,
    scans: usize,
    nodes: usize,
}

/// A column that a value is computed from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Origin {
    place: ColumnId,
    scan: usize,
    form: Form,
}

/// How a value relates to the column. Each further step can only move it down this list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Same,
    Computed,
    /// The value is kept for some rows only, by a condition on other columns.
    Picked,
}

type Origins = BTreeSet<Origin>;
type Slots = HashMap<Column, Origins>;

impl<'a> Lineage<'a> {
    pub fn from_plan(plan: &LogicalPlan, tables: &'a [Offered]) -> Result<Self> {
        let (uses, read, equal) = Default::default();
        let mut lineage = Self { uses, read, tables, equal, scans: 0, nodes: 0 };
        for origins in lineage.outputs(plan)? {
            lineage.note(&origins, Use::Output);
        }
        Ok(lineage)
    }

    /// Returns the columns whose values reach the result, directly or through a column that a join
    /// makes equal to them.
    pub fn equal_to_output(&self) -> BTreeSet<ColumnId> {
        let output = self.uses.iter().filter(|(_, used)| *used == Use::Output);
        let mut found: BTreeSet<_> = output.map(|(place, _)| *place).collect();
        while let Some((_, next)) =
            self.equal.iter().find(|(a, b)| found.contains(a) && !found.contains(b))
        {
            found.insert(*next);
        }
        found
    }

    /// Returns the origins of each of the node's columns, in order, and records the node's uses.
    fn outputs(&mut self, node: &LogicalPlan) -> Result<Vec<Origins>> {
        // A chain of named subqueries that each use the one before twice takes exponential time.
        self.nodes += 1;
        if self.nodes > 20_000 {
            unsupported!("a joint query this large");
        }
        let (mut slots, inputs) = (Slots::new(), each(node.inputs(), |input| self.outputs(input))?);
        for (input, columns) in node.inputs().into_iter().zip(&inputs) {
            for (slot, origins) in input.schema().columns().into_iter().zip(columns) {
                slots.entry(slot).or_default().extend(origins);
            }
        }
        let width = node.schema().fields().len();
        match node {
            LogicalPlan::TableScan(scan) => return Ok(self.scan(scan)),
            LogicalPlan::Projection(projection) => {
                return each(&projection.expr, |expr| self.origins(expr, &slots));
            }
            LogicalPlan::Aggregate(aggregate) => return self.aggregate(aggregate, &slots),
            LogicalPlan::Union(_) => {
                // If one branch holds constants, a join on this column acts as a filter. So the
                // column is unchanged only if it is unchanged in every branch.
                let column = |at: usize| {
                    let is_same = inputs.iter().all(|input| is_same(&input[at]));
                    let origins = inputs.iter().flat_map(|input| input[at].clone()).collect();
                    at_least(if is_same { Form::Same } else { Form::Computed }, origins)
                };
                return Ok((0..width).map(column).collect());
            }
            LogicalPlan::Values(values) => {
                let column = |at| self.all(values.values.iter().map(|row| &row[at]), &slots);
                return each(0..width, column);
            }
            LogicalPlan::Window(window) => {
                let computed = each(&window.window_expr, |expr| self.origins(expr, &slots))?;
                computed.iter().for_each(|origins| self.note(origins, Use::Window));
                return Ok([inputs.concat(), computed].concat());
            }
            // A draw sorts its rows, which reveals their order even if the random values are
            // secret.
            _ if let Some(draw) = DrawNode::in_plan(node) => {
                let order = self.all(draw.order.iter().flatten().map(|key| &key.expr), &slots)?;
                self.note(&order, Use::Sort);
                return Ok([inputs.concat(), vec![self.origins(&draw.value, &slots)?]].concat());
            }
            LogicalPlan::Filter(filter) => self.test(&filter.predicate, &slots)?,
            LogicalPlan::Join(join) => {
                let keys = join.on.iter().map(|(a, b)| a.clone().eq(b.clone()));
                keys.chain(join.filter.clone()).try_for_each(|test| self.test(&test, &slots))?
            }
            LogicalPlan::Sort(_) => self.used(node, &slots, Use::Sort)?,
            // An array's length decides how many rows there are.
            LogicalPlan::Limit(_) | LogicalPlan::Unnest(_) => self.used(node, &slots, Use::Test)?,
            LogicalPlan::EmptyRelation(_) => {}
            other => unsupported!("following offered columns through {}", other.display()),
        }
        // The only column that these nodes add is a join's mark, whose test has been recorded.
        let passed = |slot| slots.get(&slot).cloned().unwrap_or_default();
        Ok(node.schema().columns().into_iter().map(passed).collect())
    }

    fn scan(&mut self, scan: &TableScan) -> Vec<Origins> {
        self.scans += 1;
        let table = Offered::find(self.tables, scan).map(|(table, _)| table);
        self.read.extend(table);
        let origin = |column| {
            let place = ColumnId { table: table?, column };
            Some(Origin { place, scan: self.scans, form: Form::Same })
        };
        (0..scan.projected_schema.fields().len()).map(|at| Origins::from_iter(origin(at))).collect()
    }

    /// Records the uses in a condition. An equality between unchanged columns of different scans is
    /// a join, and anything else is a filter.
    fn test(&mut self, test: &Expr, slots: &Slots) -> Result<()> {
        for part in split_conjunction(test) {
            if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = part
                && matches!(op, Operator::Eq | Operator::IsNotDistinctFrom)
                && let (left, right) = (self.origins(left, slots)?, self.origins(right, slots)?)
                && is_same(&left)
                && is_same(&right)
                && left.iter().all(|a| right.iter().all(|b| a.scan != b.scan))
            {
                for (a, b) in left.iter().flat_map(|a| right.iter().map(|b| (a.place, b.place))) {
                    self.uses.extend([(a, Use::Join), (b, Use::Join)]);
                    self.equal.extend([(a, b), (b, a)]);
                }
            } else {
                let origins = self.origins(part, slots)?;
                self.note(&origins, Use::Test);
            }
        }
        Ok(())
    }

    fn aggregate(&mut self, aggregate: &Aggregate, slots: &Slots) -> Result<Vec<Origins>> {
        let mut columns = each(&aggregate.group_expr, |key| self.origins(key, slots))?;
        for key in &columns {
            self.note(key, if is_same(key) { Use::Group } else { Use::Test });
        }
        for value in &aggregate.aggr_expr {
            let Expr::AggregateFunction(call) = value.clone().unalias() else {
                unsupported!("following offered columns through {value}");
            };
            columns.push(self.reduce(&call, slots)?);
        }
        Ok(columns)
    }

    /// Records the uses in one aggregate call, and returns the origins that its result still has.
    fn reduce(&mut self, call: &AggregateFunction, slots: &Slots) -> Result<Origins> {
        let (name, params) = (call.func.name(), &call.params);
        let order = self.all(params.order_by.iter().map(|key| &key.expr), slots)?;
        self.note(&order, Use::Sort);
        let values = self.conditional(params.filter.as_deref(), &params.args, slots)?;
        if !MIXING.contains(&name) && !EXTREMES.contains(&name) {
            self.note(&values, Use::List);
            return Ok(values);
        }
        let used = |form| if form == Form::Picked { Use::Pick } else { Use::Aggregate };
        self.uses.extend(values.iter().map(|origin| (origin.place, used(origin.form))));
        Ok(Origins::new())
    }

    fn origins(&mut self, expr: &Expr, slots: &Slots) -> Result<Origins> {
        let origins = match expr {
            Expr::Column(slot) if slots.contains_key(slot) => return Ok(slots[slot].clone()),
            Expr::Alias(alias) => return self.origins(&alias.expr, slots),
            Expr::Cast(Cast { expr, .. }) => return self.origins(expr, slots),
            Expr::ScalarFunction(call) if CONVERSIONS.contains(&call.name()) => {
                return self.all(&call.args, slots);
            }
            Expr::ScalarSubquery(query) => {
                self.outputs(&query.subquery)?.into_iter().flatten().collect()
            }
            Expr::Case(Case { expr, when_then_expr: branches, else_expr }) => {
                let tests = branches.iter().map(|(test, _)| test).chain(expr);
                let values = branches.iter().map(|(_, value)| value).chain(else_expr);
                self.conditional(tests.map(|test| &**test), values.map(|value| &**value), slots)?
            }
            Expr::Column(_)
            | Expr::OuterReferenceColumn(..)
            | Expr::Exists(_)
            | Expr::InSubquery(_)
            | Expr::SetComparison(_)
            | Expr::GroupingSet(_) => unsupported!("following offered columns through {expr}"),
            _ => {
                let mut origins = Origins::new();
                expr.apply_children(|part| {
                    origins.extend(self.origins(part, slots)?);
                    Ok(TreeNodeRecursion::Continue)
                })?;
                origins
            }
        };
        Ok(at_least(Form::Computed, origins))
    }

    /// Returns the origins of `values` that apply only to the rows which pass `tests`.
    fn conditional<'e>(
        &mut self,
        tests: impl IntoIterator<Item = &'e Expr>,
        values: impl IntoIterator<Item = &'e Expr>,
        slots: &Slots,
    ) -> Result<Origins> {
        let (values, mut tested, mut picks) = (self.all(values, slots)?, Origins::new(), false);
        for test in tests {
            let origins = self.origins(test, slots)?;
            // Functions such as `regr_slope` leave out the pairs that have a NULL in this way.
            let skips_nulls = match test {
                Expr::IsNull(arg) | Expr::IsNotNull(arg) => is_same(&self.origins(arg, slots)?),
                _ => false,
            };
            let is_other =
                |a: &Origin| values.iter().any(|b| (a.scan, a.place) != (b.scan, b.place));
            // A join's mark, or a constant that an outer join brings, can single out a row too.
            let is_untraced = |slot| slots.get(slot).is_none_or(Origins::is_empty);
            picks |= test.column_refs().into_iter().any(is_untraced)
                || !skips_nulls && origins.iter().any(is_other);
            tested.extend(origins);
        }
        let values = at_least(if picks { Form::Picked } else { Form::Computed }, values);
        Ok(&values | &at_least(Form::Computed, tested))
    }

    fn all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        slots: &Slots,
    ) -> Result<Origins> {
        Ok(each(exprs, |expr| self.origins(expr, slots))?.into_iter().flatten().collect())
    }

    fn used(&mut self, node: &LogicalPlan, slots: &Slots, used: Use) -> Result<()> {
        self.all(&node.expressions(), slots).map(|origins| self.note(&origins, used))
    }

    fn note(&mut self, origins: &Origins, used: Use) {
        self.uses.extend(origins.iter().map(|origin| (origin.place, used)));
    }
}

/// Returns whether a value comes from offered columns, unchanged.
fn is_same(origins: &Origins) -> bool {
    !origins.is_empty() && origins.iter().all(|origin| origin.form == Form::Same)
}

fn at_least(form: Form, origins: Origins) -> Origins {
    origins.into_iter().map(|origin| Origin { form: origin.form.max(form), ..origin }).collect()
}
