//! Turns a correlated subquery into one that answers for all outer rows at once, after Neumann and
//! Kemper's "Unnesting Arbitrary Queries".
//!
//! The *domain* is the distinct values of the outer columns that the subquery uses. It is joined
//! in at the bottom, and each operator above works on each of its values apart. Where a filter
//! equates every outer column to an inner value, those values stand in and no join is needed.

use std::cell::Cell;

use datafusion::common::Column;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, ExprSchemable, FetchType, Filter, Join, JoinType, Limit,
    LogicalPlan, LogicalPlanBuilder, Operator, SkipType, binary_expr, lit,
};
use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_operators::functions::{WINDOW, find};
use davy_syntax::each;

use crate::logical::{self, case};
use crate::resolve::expr::{Value, comparable, constant};

pub struct Domain<'p> {
    outer: &'p LogicalPlan,
    slots: Vec<Column>,
    /// Whether the domain's own rows were needed. Only they can hold NULL.
    joined: Cell<bool>,
}

/// A plan, and its slots that say which value of the domain each row is for.
type Keyed = (LogicalPlan, Vec<Column>);

impl<'p> Domain<'p> {
    pub fn new(outer: &'p LogicalPlan, subquery: &LogicalPlan) -> Result<Self> {
        let slots = outer_slots(subquery)?;
        if let Some(slot) = slots.iter().find(|slot| !outer.schema().has_column(slot)) {
            unsupported!(
                "a subquery that refers to `{}`, which is not a column or key of the query just around it",
                logical::hint(slot)
            );
        }
        Ok(Self { outer, slots, joined: Cell::new(false) })
    }

    /// Returns the subquery's uncorrelated rows, and the conditions that join them to outer rows.
    /// `scalar` marks a scalar subquery, where a missing row is equivalent to a NULL.
    pub fn decorrelate(
        &self,
        subquery: &LogicalPlan,
        scalar: bool,
    ) -> Result<(LogicalPlan, Vec<Expr>)> {
        let (rows, keys) = self.push(subquery, scalar && is_null_when_empty(subquery)?)?;
        let operator = if self.joined.get() { Operator::IsNotDistinctFrom } else { Operator::Eq };
        let tests = self.outer_values()?.into_iter().zip(keys);
        Ok((rows, tests.map(|(value, key)| binary_expr(value, operator, key.into())).collect()))
    }

    /// Pushes the domain below `node`. If `sparse`, the topmost aggregate need not give a row for
    /// values that have no input.
    fn push(&self, node: &LogicalPlan, sparse: bool) -> Result<Keyed> {
        if !is_correlated(node) {
            let (values, keys) = self.values()?;
            return Ok((logical::join(values, node.clone(), JoinType::Inner, vec![])?, keys));
        }
        match node {
            LogicalPlan::Filter(filter) => self.filter(filter),
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate, sparse),
            LogicalPlan::Limit(limit) => self.limit(limit),
            LogicalPlan::Join(join) => self.join(join),
            LogicalPlan::Projection(projection) => {
                let (input, keys) = self.push(&projection.input, sparse)?;
                let columns = self.assigned(&projection.expr, node, 0, &keys)?;
                Ok((
                    logical::project(input, [columns, logical::unchanged(keys.clone())].concat())?,
                    keys,
                ))
            }
            LogicalPlan::Window(window) => {
                let (input, keys) = self.push(&window.input, false)?;
                let mut functions = self.assigned(
                    &window.window_expr,
                    node,
                    window.input.schema().fields().len(),
                    &keys,
                )?;
                for (function, _) in &mut functions {
                    if let Expr::WindowFunction(function) = function {
                        function.params.partition_by.extend(keys.iter().cloned().map(Expr::Column));
                    }
                }
                Ok((logical::window(input, functions)?, keys))
            }
            LogicalPlan::Unnest(unnest) => {
                let (input, keys) = self.push(&unnest.input, false)?;
                let rows = LogicalPlanBuilder::new(input).unnest_columns_with_options(
                    unnest.exec_columns.clone(),
                    unnest.options.clone(),
                );
                Ok((rows?.build()?, keys))
            }
            LogicalPlan::Union(union) => {
                let keys = self.keys();
                let inputs = each(&union.inputs, |input| {
                    let (rows, own) = self.push(input, false)?;
                    let renamed = own.into_iter().map(Expr::Column).zip(keys.clone());
                    logical::project(
                        rows,
                        logical::unchanged(input.schema().columns())
                            .into_iter()
                            .chain(renamed)
                            .collect(),
                    )
                })?;
                Ok((logical::union(inputs)?, keys))
            }
            LogicalPlan::Extension(_) => unsupported!("a random value in a correlated subquery"),
            _ => unsupported!("this shape of correlated subquery"),
        }
    }

    fn filter(&self, filter: &Filter) -> Result<Keyed> {
        let mut tests: Vec<_> = split_conjunction(&filter.predicate).into_iter().cloned().collect();
        let equals = |slot| tests.iter().find_map(|test| inner_equal(test, slot));
        let (input, keys) = match self.slots.iter().map(equals).collect::<Option<Vec<_>>>() {
            Some(values) if !is_correlated(&filter.input) => {
                let keys = self.keys();
                (
                    logical::extend(
                        (*filter.input).clone(),
                        values.into_iter().zip(keys.clone()).collect(),
                    )?,
                    keys,
                )
            }
            _ => self.push(&filter.input, false)?,
        };
        tests.iter_mut().try_for_each(|test| self.bind(test, &keys))?;
        Ok((logical::filter(input, tests)?, keys))
    }

    fn aggregate(&self, node: &Aggregate, sparse: bool) -> Result<Keyed> {
        let (input, keys) = self.push(&node.input, false)?;
        let whole = LogicalPlan::Aggregate(node.clone());
        let groups =
            [self.assigned(&node.group_expr, &whole, 0, &keys)?, logical::unchanged(keys.clone())]
                .concat();
        let values = self.assigned(&node.aggr_expr, &whole, node.group_expr.len(), &keys)?;
        let rows = logical::aggregate(input, groups, values)?;
        if sparse || !node.group_expr.is_empty() {
            return Ok((rows, keys));
        }
        // An aggregate with no keys gives a row even for no input.
        let (all, all_keys) = self.values()?;
        let rows = logical::join(
            all,
            rows,
            JoinType::Left,
            equate(&all_keys, Operator::IsNotDistinctFrom, &keys),
        )?;
        let filled = when_empty(node)?.into_iter().map(|(default, slot)| {
            (
                case([(Expr::Column(slot.clone()).is_null(), default)], Some(slot.clone().into())),
                slot,
            )
        });
        Ok((
            logical::project(rows, filled.chain(logical::unchanged(all_keys.clone())).collect())?,
            all_keys,
        ))
    }

    fn limit(&self, node: &Limit) -> Result<Keyed> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (node.get_skip_type()?, node.get_fetch_type()?)
        else {
            unsupported!("a limit that is not a constant");
        };
        let mut number = WindowFunction::new(find(&WINDOW, "row_number")?, vec![]);
        let mut input = &node.input;
        if let LogicalPlan::Sort(sort) = &**input {
            (input, number.params.order_by) = (&sort.input, sort.expr.clone());
        }
        let (input, keys) = self.push(input, false)?;
        number.params.partition_by = keys.iter().cloned().map(Expr::Column).collect();
        let slot = logical::slot("place");
        let place = Expr::Column(slot.clone());
        let last = fetch.map(|fetch| place.clone().lt_eq(lit((skip + fetch) as u64)));
        let rows = logical::filter(
            logical::window(input, vec![(number.into(), slot)])?,
            last.into_iter().chain([place.gt(lit(skip as u64))]),
        )?;
        Ok((rows, keys))
    }

    fn join(&self, node: &Join) -> Result<Keyed> {
        if matches!(node.join_type, JoinType::Right | JoinType::Full) {
            unsupported!(
                "a right or full join in a subquery, with references to the outer query in or below it"
            );
        }
        let (left, keys) = self.push(&node.left, false)?;
        let (mut right, mut tests) = ((*node.right).clone(), Vec::from_iter(node.filter.clone()));
        tests.iter_mut().try_for_each(|test| self.bind(test, &keys))?;
        if is_correlated(&right) {
            let (rows, right_keys) = self.push(&right, false)?;
            tests.extend(equate(&keys, Operator::IsNotDistinctFrom, &right_keys));
            right = rows;
        }
        Ok((logical::join(left, right, node.join_type, tests)?, keys))
    }

    fn keys(&self) -> Vec<Column> {
        self.slots.iter().map(|slot| logical::slot(logical::hint(slot))).collect()
    }

    /// Returns the outer columns as join keys. A file's min/max bounds leave out NaN, so a key must
    /// not be a bare double column.
    fn outer_values(&self) -> Result<Vec<Expr>> {
        each(&self.slots, |slot| {
            let column = Expr::Column(slot.clone());
            let ty = Type::from_arrow(&column.get_type(self.outer.schema())?);
            Ok(ty.and_then(|ty| comparable(&Value::new(column.clone(), ty)).ok()).unwrap_or(column))
        })
    }

    fn values(&self) -> Result<Keyed> {
        self.joined.set(true);
        let keys = self.keys();
        let columns = self.outer_values()?.into_iter().zip(keys.clone());
        Ok((logical::aggregate(self.outer.clone(), columns.collect(), vec![])?, keys))
    }

    /// Pairs `exprs` with `node`'s output slots from index `first` on, and replaces their
    /// references to outer columns with `keys`.
    fn assigned(
        &self,
        exprs: &[Expr],
        node: &LogicalPlan,
        first: usize,
        keys: &[Column],
    ) -> Result<logical::Assigned> {
        each(exprs.iter().zip(node.schema().columns().split_off(first)), |(expr, slot)| {
            let mut expr = expr.clone().unalias();
            self.bind(&mut expr, keys).map(|()| (expr, slot))
        })
    }

    fn bind(&self, expr: &mut Expr, keys: &[Column]) -> Result<()> {
        let key = |slot: &Column| {
            self.slots.iter().position(|own| own == slot).map(|at| keys[at].clone().into())
        };
        logical::replace(expr, |part| Ok(outer_slot(part).and_then(key)))
    }
}

/// Splits a subquery into uncorrelated rows and the tests that refer to the outer row, and rewrites
/// `columns` in terms of both. Returns `None` if anything but its topmost filter and its columns
/// refers to the outer row.
pub fn lift(
    subquery: &LogicalPlan,
    columns: &mut [Expr],
) -> Result<Option<(LogicalPlan, Vec<Expr>)>> {
    let (mut node, mut lifted) = (subquery, columns.to_vec());
    while let LogicalPlan::Projection(projection) = node
        && is_correlated(node)
    {
        lifted.iter_mut().try_for_each(|column| logical::inline(column, projection))?;
        node = &projection.input;
    }
    let (input, tests) = match node {
        LogicalPlan::Filter(filter) => (&*filter.input, split_conjunction(&filter.predicate)),
        other => (other, vec![]),
    };
    if is_correlated(input) {
        return Ok(None);
    }
    let (mut correlation, local): (Vec<_>, Vec<_>) =
        tests.into_iter().cloned().partition(Expr::contains_outer);
    if correlation.is_empty() && is_correlated(subquery) {
        correlation.push(lit(true));
    }
    for expr in correlation.iter_mut().chain(&mut lifted) {
        logical::replace(expr, |part| Ok(outer_slot(part).cloned().map(Expr::Column)))?;
    }
    columns.clone_from_slice(&lifted);
    Ok(Some((logical::filter(input.clone(), local)?, correlation)))
}

pub fn outer_slots(node: &LogicalPlan) -> Result<Vec<Column>> {
    Ok(node.all_out_ref_exprs().iter().filter_map(outer_slot).cloned().collect())
}

fn outer_slot(expr: &Expr) -> Option<&Column> {
    if let Expr::OuterReferenceColumn(_, slot) = expr { Some(slot) } else { None }
}

fn is_correlated(node: &LogicalPlan) -> bool {
    !node.all_out_ref_exprs().is_empty()
}

/// Returns the inner value that a test equates an outer column to.
fn inner_equal(test: &Expr, slot: &Column) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = test else { return None };
    let fits = |(outer, inner): &(&Expr, &Expr)| {
        outer_slot(outer) == Some(slot) && !inner.contains_outer()
    };
    [(&**left, &**right), (right, left)].into_iter().find(fits).map(|(_, inner)| inner.clone())
}

fn equate(left: &[Column], operator: Operator, right: &[Column]) -> Vec<Expr> {
    left.iter()
        .zip(right)
        .map(|(a, b)| binary_expr(a.clone().into(), operator, b.clone().into()))
        .collect()
}

/// Returns what each aggregate gives for no rows.
fn when_empty(node: &Aggregate) -> Result<logical::Assigned> {
    each(node.aggr_expr.iter().zip(node.schema.columns()), |(expr, slot)| {
        let ty = expr.get_type(node.input.schema())?;
        match expr.clone().unalias() {
            Expr::AggregateFunction(aggregate) => {
                Ok((lit(aggregate.func.default_value(&ty)?), slot))
            }
            other => unsupported!("the aggregate {other} in a correlated subquery"),
        }
    })
}

/// Returns whether a subquery is an aggregate with no keys whose value for no rows is NULL.
fn is_null_when_empty(mut node: &LogicalPlan) -> Result<bool> {
    let mut value = Expr::Column(node.schema().columns().remove(0));
    while let LogicalPlan::Projection(projection) = node {
        logical::inline(&mut value, projection)?;
        node = &projection.input;
    }
    let LogicalPlan::Aggregate(aggregate) = node else { return Ok(false) };
    if !aggregate.group_expr.is_empty() {
        return Ok(false);
    }
    let defaults = when_empty(aggregate)?;
    logical::replace(&mut value, |part| {
        Ok(defaults
            .iter()
            .find(|(_, slot)| part.try_as_col() == Some(slot))
            .map(|(default, _)| default.clone()))
    })?;
    Ok(constant(&value).is_some_and(|value| value.is_ok_and(|value| value.is_null())))
}
