//! Decides which of a join's tests are its keys.
//!
//! One flag says for all of a join's keys whether NULL matches NULL, and DataFusion's rules add keys
//! to a join, and move them between joins, without looking at it. So while they run only `=` makes a
//! key, and `<=>` stays an ordinary test. It becomes a key afterwards, where there is no other.

use datafusion::common::NullEquality;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use davy_analyzer::logical;

use super::Rewritten;

/// Turns each `<=>` key into an ordinary test.
pub fn without_null_safe(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(plan.transform_up_with_subqueries(demote_null_safe)?.data)
}

/// Makes keys of only the `=` tests.
pub fn extract_plain(
    rule: &dyn OptimizerRule,
    node: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Rewritten {
    rule.rewrite(node, config)?.transform_data(demote_null_safe)
}

/// Makes keys of `<=>` tests too. It must run after the last rule that could add a key.
pub fn extract_all(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let extract = |node| ExtractEquijoinPredicate::new().rewrite(node, config);
    Ok(plan.transform_up_with_subqueries(extract)?.data)
}

/// Reorders inner joins without losing a key. The rule forgets one such as `a.x + b.y = c.z` if no
/// join then has its two sides apart, but it keeps an ordinary test.
pub fn reorder_keeping_all(
    rule: &dyn OptimizerRule,
    plan: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Rewritten {
    let is_compound =
        |(a, b): &(Expr, Expr)| [a, b].iter().any(|side| side.column_refs().len() != 1);
    let step = |node| match node {
        LogicalPlan::Join(join)
            if join.join_type == JoinType::Inner && join.on.iter().any(is_compound) =>
        {
            Ok(Transformed::yes(LogicalPlan::Join(demote(join, Operator::Eq, is_compound))))
        }
        other => Ok(Transformed::no(other)),
    };
    plan.transform_up_with_subqueries(step)?.transform_data(|plan| rule.rewrite(plan, config))
}

fn demote_null_safe(node: LogicalPlan) -> Rewritten {
    match node {
        LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull => {
            let join = demote(join, Operator::IsNotDistinctFrom, |_| true);
            let null_equality = NullEquality::NullEqualsNothing;
            Ok(Transformed::yes(LogicalPlan::Join(Join { null_equality, ..join })))
        }
        other => Ok(Transformed::no(other)),
    }
}

/// Makes ordinary tests of the keys that are `chosen`.
fn demote(join: Join, operator: Operator, chosen: impl Fn(&(Expr, Expr)) -> bool) -> Join {
    let (demoted, on): (Vec<_>, Vec<_>) = join.on.into_iter().partition(chosen);
    let tests = demoted.into_iter().map(|(a, b)| binary_expr(a, operator, b)).chain(join.filter);
    Join { on, filter: logical::chain(Operator::And, tests), ..join }
}
