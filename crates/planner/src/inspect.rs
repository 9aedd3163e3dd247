//! Finds things in a plan, such as users' code, which neither Spark nor the client may run.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, WindowFunctionDefinition};
use davy_operators::code::{UserAggregate, UserScalar};

pub fn runs_user_code(plan: &LogicalPlan) -> bool {
    has(plan, |node| node.expressions().iter().any(holds_user_code))
}

pub fn is_user_code(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarFunction(call) => call.func.inner().is::<UserScalar>(),
        Expr::AggregateFunction(call) => call.func.inner().is::<UserAggregate>(),
        Expr::WindowFunction(call) => matches!(&call.fun,
            WindowFunctionDefinition::AggregateUDF(of) if of.inner().is::<UserAggregate>()),
        _ => false,
    }
}

/// Returns whether `expr` is random or calls a user's code, so that it matters how often it runs.
pub fn is_fixed(expr: &Expr) -> bool {
    expr.is_volatile() || holds_user_code(expr)
}

fn holds_user_code(expr: &Expr) -> bool {
    expr.exists(|part| Ok(is_user_code(part))).unwrap_or(true)
}

pub fn is_distinct_aggregate(node: &LogicalPlan) -> bool {
    let LogicalPlan::Aggregate(aggregate) = node else { return false };
    let is_distinct =
        |part: &Expr| matches!(part, Expr::AggregateFunction(call) if call.params.distinct);
    aggregate.aggr_expr.iter().any(|value| davy_analyzer::logical::has(value, is_distinct))
}

/// Returns whether any node passes `test`, in subqueries too.
pub fn has(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let stop_if = |node: &LogicalPlan| {
        Ok(if test(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    };
    !matches!(plan.apply_with_subqueries(stop_if), Ok(TreeNodeRecursion::Continue))
}
