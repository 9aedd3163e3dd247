//! Enforces an exact offer's minimum group size in the plan itself, which every owner grants and the
//! enclave runs.
//!
//! Each scan of such a table gives its rows' units, which travel with the rows up to an aggregation.
//! The aggregation counts the distinct units in each group, so one person counts once however many
//! rows they have. Groups with too few units of any one scan are dropped.

use std::collections::HashMap;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, LogicalPlan, Operator, Projection, lit,
};
use davy_analyzer::DrawNode;
use davy_analyzer::logical::{self, aggregate_call};
use davy_error::Result;
use davy_operators::privacy::Step;
use davy_planner::PrivacyNode;
use davy_syntax::each;

use super::Offered;
use super::lineage::{EXTREMES, MIXING};
use super::total::total;
use super::walk::{as_kernel, each_use, unconverted};

struct Pass<'a> {
    tables: &'a [Offered],
    /// The slots that hold a group's least or greatest value, each with a table whose rows it has.
    extremes: HashMap<Column, &'a Offered>,
}

/// The tables with a minimum that a node's rows come from.
#[derive(Default)]
struct Guarded<'a> {
    /// For each scan whose rows are not yet grouped, the column that holds their units.
    rows: Vec<(Column, &'a Offered)>,
    /// A table whose rows have been grouped below this node, with the small groups dropped.
    grouped: Option<&'a Offered>,
}

/// Rewrites a plan to drop small groups, or refuses it if one row's value could reach the result.
pub fn enforce(plan: LogicalPlan, tables: &[Offered]) -> Result<LogicalPlan> {
    let mut pass = Pass { tables, extremes: HashMap::new() };
    let (guarded, mut shown) = (pass.whole(plan.clone())?, None);
    each_use(&plan, |part| {
        shown = shown.or(part.try_as_col().and_then(|slot| pass.extremes.get(slot)));
        !is_test_of_spread(part)
    })?;
    match shown {
        Some(table) => Err(table.refusal("uses min or max, which is one row's value")),
        None => Ok(guarded),
    }
}

impl<'a> Pass<'a> {
    fn whole(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let (plan, guarded) = self.guard(plan)?;
        match guarded.rows.first() {
            Some((_, table)) => Err(table.refusal("gives its rows without grouping them")),
            None => Ok(plan),
        }
    }

    fn guard(&mut self, node: LogicalPlan) -> Result<(LogicalPlan, Guarded<'a>)> {
        let mut below = Guarded::default();
        let node = node.map_subqueries(|query| {
            query.map_children(|rows| Ok(Transformed::yes(self.whole(rows)?)))
        })?;
        let node = node.data.map_children(|input| {
            let (input, Guarded { rows, grouped }) = self.guard(input)?;
            below.rows.extend(rows);
            below.grouped = below.grouped.or(grouped);
            Ok(Transformed::yes(input))
        })?;
        let node = match (node.data, below.rows.first().map(|(_, table)| *table), below.grouped) {
            (LogicalPlan::TableScan(scan), ..) => {
                let table = Offered::find(self.tables, &scan).map(|(_, table)| table);
                let (columns, rows) =
                    (scan.projected_schema.columns(), LogicalPlan::TableScan(scan));
                let Some((table, terms)) = table.zip(table.and_then(|at| at.offer.exact())) else {
                    return Ok((rows, below));
                };
                let (unit, slot) = (&columns[terms.guard.unit as usize], logical::slot("unit"));
                below.rows.push((slot.clone(), table));
                logical::extend(rows, vec![(unit.clone().into(), slot)])?
            }
            // A second aggregation would cover only the groups that were kept, and would give a
            // wrong answer silently.
            (LogicalPlan::Aggregate(_), _, Some(table)) => {
                let how = "groups them twice, perhaps in DISTINCT or a correlated subquery";
                return Err(table.refusal(how));
            }
            (node, None, _) => node,
            (LogicalPlan::Aggregate(aggregate), Some(table), _) => {
                self.check_calls(&aggregate, table)?;
                let groups = large_groups(aggregate, &below, table)?;
                return Ok((groups, Guarded { rows: vec![], grouped: Some(table) }));
            }
            (LogicalPlan::Projection(Projection { mut expr, input, .. }), ..) => {
                expr.extend(below.rows.iter().map(|(slot, _)| Expr::Column(slot.clone())));
                LogicalPlan::Projection(Projection::try_new(expr, input)?)
            }
            (node, Some(table), _) => passing_rows(node, table)?,
        };
        match below.rows.iter().find(|(slot, _)| !node.schema().has_column(slot)) {
            Some((_, table)) => Err(table.refusal(
                "looks for its rows with IN or EXISTS, where none is counted; use a join",
            )),
            None => Ok((node, below)),
        }
    }

    /// Refuses an aggregate that keeps a row's value. A variance has extremes within it, so those are
    /// judged by their use.
    fn check_calls(&mut self, aggregate: &Aggregate, table: &'a Offered) -> Result<()> {
        let slots = aggregate.schema.columns().split_off(aggregate.group_expr.len());
        for (value, slot) in aggregate.aggr_expr.iter().zip(slots) {
            match value.clone().unalias() {
                Expr::AggregateFunction(call) if MIXING.contains(&call.func.name()) => {}
                Expr::AggregateFunction(call) if EXTREMES.contains(&call.func.name()) => {
                    self.extremes.insert(slot, table);
                }
                _ => {
                    let how = "has an aggregate that keeps values, as first and median do";
                    return Err(table.refusal(how));
                }
            }
        }
        Ok(())
    }
}

/// Accepts a node between a scan of `table` and its aggregation, if it treats all rows alike.
fn passing_rows(node: LogicalPlan, table: &Offered) -> Result<LogicalPlan> {
    Err(table.refusal(match node {
        LogicalPlan::Filter(_)
        | LogicalPlan::Join(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Unnest(_) => return Ok(node.recompute_schema()?),
        _ if let Some(how) = varies(&node) => how,
        LogicalPlan::Window(_) => "has a window before it groups",
        _ => "has UNION, INTERSECT or EXCEPT before it groups",
    }))
}

/// Says why a node's rows could differ from run to run, so that two answers could be compared.
fn varies(node: &LogicalPlan) -> Option<&'static str> {
    match node {
        LogicalPlan::Limit(_) => Some("has LIMIT or EXISTS before it groups"),
        _ => DrawNode::in_plan(node).map(|_| "draws random values or numbers before it groups"),
    }
}

/// Adds a count of each scan's distinct units to an aggregation, and keeps the groups that have
/// enough. No expression below can fail, and none above is moved to where it would see the others.
fn large_groups(aggregate: Aggregate, below: &Guarded, table: &Offered) -> Result<LogicalPlan> {
    let Aggregate { input, group_expr, mut aggr_expr, schema, .. } = aggregate;
    input.apply_with_subqueries(|node| match varies(node) {
        Some(how) => Err(table.refusal(how).into()),
        None => Ok(TreeNodeRecursion::Continue),
    })?;
    let tests = each(&below.rows, |(units, table)| {
        let (mut count, size) =
            (aggregate_call("count", [units.clone().into()])?, logical::slot("size"));
        count.params.distinct = true;
        aggr_expr.push(Expr::AggregateFunction(count).alias(&size.name));
        let least = table.offer.guard().map_or(0, |guard| guard.min_group);
        Ok(Expr::Column(size).gt_eq(lit(least as i64)))
    })?;
    let keys = group_expr.len();
    let groups = LogicalPlan::Aggregate(Aggregate::try_new(input, group_expr, aggr_expr)?);
    let groups = groups.transform_up(|node| {
        let node = node.map_expressions(|expr| Ok(Transformed::yes(total(expr, table)?)))?;
        node.map_data(LogicalPlan::recompute_schema)
    })?;
    let large = logical::filter(groups.data, tests)?;
    let large = logical::project(large, logical::unchanged(schema.columns()))?;
    let schema = logical::without_dependencies(large.clone())?.schema().clone();
    Ok(PrivacyNode::plan(Step::Fence(()), keys, large, schema))
}

/// Recognises `max(x) - min(x) = 0`, which is part of every variance and tells no more than it.
fn is_test_of_spread(test: &Expr) -> bool {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = test else { return false };
    let is_slot = |end: &Expr| unconverted(end).try_as_col().is_some();
    **right == lit(ScalarValue::from(0.0))
        && as_kernel(unconverted(left))
            .is_some_and(|(call, ends)| call.name == "subtract" && ends.iter().all(is_slot))
}
