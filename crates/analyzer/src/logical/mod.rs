//! Builds DataFusion's plan nodes directly. Every column in a plan is a *slot*: it has a name that
//! no other has, so DataFusion never resolves a user's name or sees an ambiguous one.

mod dependencies;
mod numbering;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, NullHandling, ScalarValue, UnnestOptions};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{
    Aggregate, Case, EmptyRelation, Expr, ExprSchemable, Filter, JoinType, LogicalPlan,
    LogicalPlanBuilder, Operator, Projection, Union, Window, binary_expr, lit,
};
use davy_error::Result;
use davy_operators::functions::{AGGREGATE, find};

pub use self::dependencies::without_dependencies;
pub use self::numbering::{Numbering, fresh};

/// Expressions, and the slots that get their values.
pub type Assigned = Vec<(Expr, Column)>;

/// Up to this many operands of AND or OR are nested as they are written.
pub const SHORT_CHAIN: usize = 32;

/// Makes a new slot. `hint` only makes plans and messages readable.
pub fn slot(hint: &str) -> Column {
    Column::new_unqualified(format!("{hint:.32}#{}", fresh()))
}

/// Returns the name that a slot was made for.
pub fn hint(slot: &Column) -> &str {
    slot.name.rsplit_once('#').map_or(&slot.name, |(hint, _)| hint)
}

/// Assigns each slot its own value.
pub fn unchanged(slots: impl IntoIterator<Item = Column>) -> Assigned {
    slots.into_iter().map(|slot| (Expr::Column(slot.clone()), slot)).collect()
}

pub fn one_row() -> LogicalPlan {
    LogicalPlan::EmptyRelation(EmptyRelation {
        produce_one_row: true,
        schema: DFSchema::empty().into(),
    })
}

pub fn project(input: LogicalPlan, columns: Assigned) -> Result<LogicalPlan> {
    if columns == unchanged(input.schema().columns()) {
        return Ok(input);
    }
    Ok(LogicalPlan::Projection(Projection::try_new(aliased(columns), input.into())?))
}

/// Adds columns. The optimizer later drops whichever are not used.
pub fn extend(input: LogicalPlan, columns: Assigned) -> Result<LogicalPlan> {
    let all = [unchanged(input.schema().columns()), columns].concat();
    project(input, all)
}

pub fn filter(input: LogicalPlan, tests: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    match chain(Operator::And, tests) {
        Some(test) => Ok(LogicalPlan::Filter(Filter::try_new(test, input.into())?)),
        None => Ok(input),
    }
}

pub fn aggregate(input: LogicalPlan, keys: Assigned, values: Assigned) -> Result<LogicalPlan> {
    let slots = keys.iter().map(|(_, slot)| Expr::Column(slot.clone())).collect();
    let computed = keys.into_iter().filter(|(key, slot)| key.try_as_col() != Some(slot)).collect();
    Ok(LogicalPlan::Aggregate(Aggregate::try_new(
        extend(input, computed)?.into(),
        slots,
        aliased(values),
    )?))
}

/// Adds window functions, which must all have the same partitioning and order.
pub fn window(input: LogicalPlan, functions: Assigned) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Window(Window::try_new(aliased(functions), input.into())?))
}

pub fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    on: Vec<Expr>,
) -> Result<LogicalPlan> {
    let left = LogicalPlanBuilder::new(left);
    let joined = match (on.is_empty(), kind) {
        (true, JoinType::Inner) => left.cross_join(right),
        (true, _) => left.join_on(right, kind, [lit(true)]),
        (false, _) => left.join_on(right, kind, on),
    };
    Ok(joined?.build()?)
}

/// Unites inputs that have the same slots.
pub fn union(inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Union(Union::try_new(inputs.into_iter().map(Arc::new).collect())?))
}

/// Gives each slot the elements of its array, side by side.
pub fn unnest(input: LogicalPlan, arrays: Assigned, outer: bool) -> Result<LogicalPlan> {
    if arrays.is_empty() {
        return Ok(input);
    }
    let slots = arrays.iter().map(|(_, slot)| slot.clone()).collect();
    let nulls = if outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
    let options = UnnestOptions::new().with_null_handling(nulls);
    let input = LogicalPlanBuilder::new(extend(input, arrays)?);
    Ok(input.unnest_columns_with_options(slots, options)?.build()?)
}

pub fn case(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (when.into(), then.into()));
    Expr::Case(Case::new(None, branches.collect(), otherwise.map(Box::new)))
}

pub fn aggregate_call(name: &str, args: impl Into<Vec<Expr>>) -> Result<AggregateFunction> {
    Ok(AggregateFunction::new_udf(find(&AGGREGATE, name)?, args.into(), false, None, vec![], None))
}

/// Joins the operands by AND or OR, in order. A long list is nested as a balanced tree.
pub fn chain(operator: Operator, operands: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    let mut operands: Vec<_> = operands.into_iter().collect();
    if operands.len() > SHORT_CHAIN {
        let second = operands.split_off(operands.len() / 2);
        operands =
            [operands, second].into_iter().filter_map(|half| chain(operator, half)).collect();
    }
    operands.into_iter().reduce(|a, b| binary_expr(a, operator, b))
}

/// Puts a time, in microseconds since 1970, in place of `now()`.
pub fn at_time(plan: LogicalPlan, now: i64) -> Result<LogicalPlan> {
    let now = ScalarValue::TimestampMicrosecond(Some(now), None);
    let step = |node: LogicalPlan| {
        let schema = node.schema().clone();
        let fix = |part: Expr| match &part {
            Expr::ScalarFunction(call) if call.name() == "now" => {
                Ok(Transformed::yes(lit(now.cast_to(&part.get_type(&schema)?)?)))
            }
            _ => Ok(Transformed::no(part)),
        };
        node.map_expressions(|expr| expr.transform_up(fix))
    };
    Ok(plan.transform_up_with_subqueries(step)?.data)
}

/// Replaces the outermost parts of an expression for which `with` has a replacement.
pub fn replace(expr: &mut Expr, mut with: impl FnMut(&Expr) -> Result<Option<Expr>>) -> Result<()> {
    let step = |part: Expr| match with(&part)? {
        Some(new) => Ok(Transformed::new(new, true, TreeNodeRecursion::Jump)),
        None => Ok(Transformed::no(part)),
    };
    *expr = std::mem::take(expr).transform_down(step)?.data;
    Ok(())
}

/// Replaces each of the assigned expressions by its slot.
pub fn reuse(expr: &mut Expr, assigned: &[(Expr, Column)]) -> Result<()> {
    replace(expr, |part| {
        Ok(assigned.iter().find(|(known, _)| known == part).map(|(_, slot)| slot.clone().into()))
    })
}

/// Replaces each slot by the expression that a projection gives it.
pub fn inline(expr: &mut Expr, projection: &Projection) -> Result<()> {
    let sources: HashMap<_, _> =
        projection.schema.columns().into_iter().zip(&projection.expr).collect();
    replace(expr, |part| {
        Ok(part.try_as_col().and_then(|slot| sources.get(slot)).map(|&e| e.clone().unalias()))
    })
}

/// Returns whether an expression, or a part of it, passes `test`.
pub fn has(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    expr.exists(|part| Ok(test(part))).unwrap_or(false)
}

/// Returns the outermost parts of an expression that pass `test`.
pub fn parts(expr: &Expr, test: impl Fn(&Expr) -> bool) -> Vec<&Expr> {
    let mut found = Vec::new();
    let _never_fails = expr.apply(|part| {
        found.extend(test(part).then_some(part));
        Ok(if test(part) { TreeNodeRecursion::Jump } else { TreeNodeRecursion::Continue })
    });
    found
}

pub fn has_aggregate(expr: &Expr) -> bool {
    has(expr, |part| matches!(part, Expr::AggregateFunction(_)))
}

pub fn has_window(expr: &Expr) -> bool {
    has(expr, |part| matches!(part, Expr::WindowFunction(_)))
}

fn aliased(columns: Assigned) -> Vec<Expr> {
    let alias = |(expr, slot): (Expr, Column)| {
        if expr.try_as_col() == Some(&slot) { expr } else { expr.alias(slot.name) }
    };
    columns.into_iter().map(alias).collect()
}
