//! Enforces a minimum group size in the plan itself, which every owner grants and the enclave runs.
//!
//! Each scan of such a table gives its rows' numbers, which travel with the rows up to an
//! aggregation. The aggregation counts the distinct numbers in each group, so a row that a join has
//! repeated counts once. Groups with too few rows of any one scan are dropped.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Projection, lit};
use davy_analyzer::DrawNode;
use davy_analyzer::logical::{self, aggregate_call};
use davy_error::{Result, invalid};
use davy_syntax::each;

use super::Offered;

/// The tables with a minimum that a node's rows come from.
#[derive(Default)]
struct Guarded<'a> {
    /// For each scan whose rows are not yet grouped, the column that holds their numbers.
    rows: Vec<(Column, &'a Offered)>,
    /// A table whose rows have been grouped below this node, with the small groups dropped.
    grouped: Option<&'a Offered>,
}

/// Rewrites a plan to drop small groups, or refuses it if a row could reach the result ungrouped.
pub fn enforce(plan: LogicalPlan, tables: &[Offered]) -> Result<LogicalPlan> {
    let (plan, guarded) = guard(plan, tables)?;
    match guarded.rows.first() {
        Some((_, table)) => refuse(table, "gives its rows without grouping them"),
        None => Ok(plan),
    }
}

fn guard(node: LogicalPlan, tables: &[Offered]) -> Result<(LogicalPlan, Guarded<'_>)> {
    let mut below = Guarded::default();
    let node = node.map_subqueries(|query| {
        query.map_children(|rows| Ok(Transformed::yes(enforce(rows, tables)?)))
    })?;
    let node = node.data.map_children(|input| {
        let (input, Guarded { rows, grouped }) = guard(input, tables)?;
        below.rows.extend(rows);
        below.grouped = below.grouped.or(grouped);
        Ok(Transformed::yes(input))
    })?;
    let node = match (node.data, below.rows.first().map(|(_, table)| *table), below.grouped) {
        (LogicalPlan::TableScan(scan), ..) => {
            let table = Offered::find(tables, &scan).filter(|(_, table)| table.min_group.is_some());
            let (numbers, rows) =
                (scan.projected_schema.columns().pop(), LogicalPlan::TableScan(scan));
            let Some(((_, table), numbers)) = table.zip(numbers) else { return Ok((rows, below)) };
            let slot = logical::slot("row");
            below.rows.push((slot.clone(), table));
            logical::extend(rows, vec![(numbers.into(), slot)])?
        }
        // A second aggregation would cover only the groups that were kept, and would give a wrong
        // answer silently.
        (LogicalPlan::Aggregate(_), _, Some(table)) => {
            return refuse(
                table,
                "groups them twice, perhaps in DISTINCT or a correlated subquery",
            );
        }
        (node, None, _) => node,
        (LogicalPlan::Aggregate(aggregate), grouped, _) => {
            return Ok((large_groups(aggregate, &below)?, Guarded { rows: vec![], grouped }));
        }
        (LogicalPlan::Projection(Projection { mut expr, input, .. }), ..) => {
            expr.extend(below.rows.iter().map(|(slot, _)| Expr::Column(slot.clone())));
            LogicalPlan::Projection(Projection::try_new(expr, input)?)
        }
        (node, Some(table), _) => match node {
            LogicalPlan::Filter(_)
            | LogicalPlan::Join(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::Unnest(_) => node.recompute_schema()?,
            _ if let Some(draw) = DrawNode::in_plan(&node) => match draw.is_secret() {
                true => node.recompute_schema()?,
                // Predictable values would let a filter pick a row by its position, as a window
                // would.
                false => {
                    return refuse(table, "numbers them, or draws from a seed, before it groups");
                }
            },
            LogicalPlan::Limit(_) => return refuse(table, "has LIMIT or EXISTS before it groups"),
            LogicalPlan::Window(_) => return refuse(table, "has a window before it groups"),
            _ => return refuse(table, "has UNION, INTERSECT or EXCEPT before it groups"),
        },
    };
    match below.rows.iter().find(|(slot, _)| !node.schema().has_column(slot)) {
        Some((_, table)) => {
            refuse(table, "looks for its rows with IN or EXISTS, where none is counted; use a join")
        }
        None => Ok((node, below)),
    }
}

/// Adds a count of each scan's distinct rows to an aggregation, and keeps the groups that have
/// enough.
fn large_groups(aggregate: Aggregate, below: &Guarded) -> Result<LogicalPlan> {
    let Aggregate { input, group_expr, mut aggr_expr, schema, .. } = aggregate;
    let tests = each(&below.rows, |(numbers, table)| {
        let (mut count, size) =
            (aggregate_call("count", [numbers.clone().into()])?, logical::slot("size"));
        count.params.distinct = true;
        aggr_expr.push(Expr::AggregateFunction(count).alias(&size.name));
        Ok(Expr::Column(size).gt_eq(lit(table.min_group.unwrap_or(0) as i64)))
    })?;
    let groups = Aggregate::try_new(input, group_expr, aggr_expr)?;
    let large = logical::filter(LogicalPlan::Aggregate(groups), tests)?;
    logical::project(large, logical::unchanged(schema.columns()))
}

fn refuse<T>(table: &Offered, how: &str) -> Result<T> {
    let (name, rows) = (&table.name, table.min_group.unwrap_or(0));
    invalid!("{name} is offered only in groups of at least {rows} rows, and this query {how}")
}
