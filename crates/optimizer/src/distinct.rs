//! Takes an aggregation with `DISTINCT` apart, so that none keeps a set of values for each group.
//!
//! Each distinct argument gets a grouping of its own, which can spill or be sorted as any other can,
//! and the parts are joined on their keys. The price is that the input is computed once for each.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, JoinConstraint, NullEquality};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Aggregate, Expr, Join, JoinType, LogicalPlan};
use davy_analyzer::logical::{self, Assigned, case};
use davy_error::Result;

pub fn split_distinct(plan: LogicalPlan) -> Result<LogicalPlan> {
    let step = |node: LogicalPlan| match &node {
        LogicalPlan::Aggregate(aggregate) if can_split(aggregate)? => {
            Ok(Transformed::yes(split(aggregate)?))
        }
        _ => Ok(Transformed::no(node)),
    };
    Ok(plan.transform_up_with_subqueries(step)?.data)
}

/// Returns whether an aggregation has `DISTINCT` and gives the same input to each part that
/// computes it.
fn can_split(aggregate: &Aggregate) -> Result<bool> {
    let varies = |node: &LogicalPlan| {
        let picks = matches!(node, LogicalPlan::Limit(_) | LogicalPlan::Window(_));
        Ok(picks || node.expressions().iter().any(Expr::is_volatile))
    };
    Ok(aggregate.aggr_expr.iter().any(|value| distinct_argument(value).is_some())
        && aggregate.group_expr.iter().all(|key| key.try_as_col().is_some())
        && !LogicalPlan::Aggregate(aggregate.clone()).exists(varies)?)
}

/// Returns an aggregate without its `DISTINCT` and filter, and the argument whose distinct values
/// it takes.
fn distinct_argument(value: &Expr) -> Option<(AggregateFunction, Expr)> {
    let Expr::AggregateFunction(mut call) = value.clone().unalias() else { return None };
    let skips_nulls = matches!(call.func.name(), "count" | "sum" | "avg");
    (call.params.distinct && skips_nulls && call.params.args.len() == 1).then_some(())?;
    let argument = call.params.args.remove(0);
    let filter = call.params.filter.take();
    call.params.distinct = false;
    Some((call, filter.map_or(argument.clone(), |filter| case([(*filter, argument)], None))))
}

fn split(aggregate: &Aggregate) -> Result<LogicalPlan> {
    let slots = aggregate.schema.columns();
    let (keys, results) = slots.split_at(aggregate.group_expr.len());
    // Each part's distinct argument, with its slot, and its aggregates.
    let mut parts: Vec<(Option<(Expr, Column)>, Assigned)> = Vec::new();
    for (value, result) in aggregate.aggr_expr.iter().zip(results) {
        let (call, argument) = distinct_argument(value).unzip();
        let is_its = |(of, _): &(Option<(Expr, Column)>, _)| {
            of.as_ref().map(|of| &of.0) == argument.as_ref()
        };
        let at = parts.iter().position(is_its).unwrap_or_else(|| {
            parts.push((argument.map(|argument| (argument, logical::slot("distinct"))), vec![]));
            parts.len() - 1
        });
        let (of, values) = &mut parts[at];
        let value =
            call.zip(of.as_ref()).map_or(value.clone().unalias(), |(mut call, (_, slot))| {
                call.params.args = vec![slot.clone().into()];
                Expr::AggregateFunction(call)
            });
        values.push((value, result.clone()));
    }

    let mut joined: Option<LogicalPlan> = None;
    for (argument, values) in parts {
        let mut rows = (*aggregate.input).clone();
        if let Some(argument) = argument {
            rows = logical::aggregate(
                rows,
                [logical::unchanged(keys.to_vec()), vec![argument]].concat(),
                vec![],
            )?;
        }
        let Some(left) = joined else {
            joined = Some(logical::aggregate(rows, logical::unchanged(keys.to_vec()), values)?);
            continue;
        };
        let own: Assigned =
            keys.iter().map(|key| (key.clone().into(), logical::slot("key"))).collect();
        let on = own.iter().map(|(key, slot)| (key.clone(), slot.clone().into())).collect();
        let right = logical::aggregate(rows, own, values)?;
        let nulls = NullEquality::NullEqualsNull;
        let join = Join::try_new(
            left.into(),
            right.into(),
            on,
            None,
            JoinType::Inner,
            JoinConstraint::On,
            nulls,
            false,
        );
        joined = Some(LogicalPlan::Join(join?));
    }
    logical::project(joined.expect("there is a part"), logical::unchanged(slots))
}
