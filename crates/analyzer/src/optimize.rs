//! DataFusion's optimizer, with the one rule that Spark's errors call for.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, split_binary_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, binary_expr, lit};
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{Optimizer, OptimizerConfig};
use davy_operators::code::UserScalar;
use davy_operators::functions::Kernel;

use crate::expr::case;
use crate::{Result, each, joins, plan};

/// Rules that would find nothing to do, or that run later.
const LEFT_OUT: &[&str] = &[
    "common_sub_expression_eliminate",
    "decorrelate_lateral_join",
    "decorrelate_predicate_subquery",
    "extract_leaf_expressions",
    "push_down_leaf_projections",
    "replace_distinct_aggregate",
    "rewrite_set_comparison",
];

/// Common kernels that fail for no row. Leaving one out costs only speed.
const TOTAL: &[&str] = &[
    "conform",
    "contains",
    "day",
    "endswith",
    "float_key",
    "from_cell",
    "ilike",
    "length",
    "like",
    "lower",
    "member",
    "month",
    "size",
    "startswith",
    "substring",
    "upper",
    "year",
];

pub fn optimize(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let mut first = Optimizer::new();
    first.rules.retain(|rule| !LEFT_OUT.contains(&rule.name()));
    // Plans carry many columns that nothing uses, and every rule is faster without them.
    first.rules.insert(0, Arc::new(OptimizeProjections::new()));
    let plan = joins::reorder(first.optimize(plan, config, |_, _| {})?)?;
    // Simplification would undo the guards, and sharing subexpressions would get in before them.
    let plan = plan.transform_up_with_subqueries(guard_node)?.data;
    let last = Optimizer::with_rules(vec![
        Arc::new(CommonSubexprEliminate::new()),
        Arc::new(OptimizeProjections::new()),
    ]);
    last.optimize(plan, config, |_, _| {})
}

/// Spark stops at the first operand of AND or OR that decides, so `b <> 0 AND a / b > 1` never
/// divides by zero. DataFusion may evaluate all of them, in any order, unless they are in a CASE.
fn guard_node(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let (is_filter, names) = (matches!(node, LogicalPlan::Filter(_)), NamePreserver::new(&node));
    node.map_expressions(|expr| {
        if !may_fail(&expr) {
            return Ok(Transformed::no(expr));
        }
        let name = names.save(&expr);
        Ok(Transformed::yes(name.restore(if is_filter {
            guard_filter(expr)?
        } else {
            guard(expr)?
        })))
    })
}

/// The tests that cannot fail also stay as they are, for scans to skip data by.
fn guard_filter(test: Expr) -> Result<Expr> {
    let tests = each(split_binary_owned(test, Operator::And), guard)?;
    let (mut risky, safe): (Vec<_>, Vec<_>) =
        tests.into_iter().partition(|test| may_fail(test) || test.is_volatile());
    let last = risky.pop().unwrap_or(lit(true));
    let exits: Vec<_> = conjunction(safe.clone())
        .into_iter()
        .chain(risky)
        .map(|test| (test.is_not_true(), lit(false)))
        .collect();
    let guarded = if exits.is_empty() { last } else { case(exits, Some(last)) };
    Ok(safe.into_iter().rfold(guarded, |rest, test| test.and(rest)))
}

fn guard(expr: Expr) -> Result<Expr> {
    let step = |part: Expr| {
        let Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) = part
        else {
            return Ok(Transformed::no(part));
        };
        let operands = each(split_binary_owned(part, op), guard)?;
        let last_risky =
            operands.iter().rposition(may_fail).filter(|_| !operands.iter().any(Expr::is_volatile));
        let exit = |operand: &Expr| match op {
            Operator::And => (operand.clone().is_false(), lit(false)),
            _ => (operand.clone(), lit(true)),
        };
        let exits: Vec<_> = operands[..last_risky.unwrap_or(0)].iter().map(exit).collect();
        let whole = operands.into_iter().reduce(|a, b| binary_expr(a, op, b)).unwrap_or_default();
        Ok(Transformed::new(
            if exits.is_empty() { whole } else { case(exits, Some(whole)) },
            true,
            TreeNodeRecursion::Jump,
        ))
    };
    Ok(expr.transform_down(step)?.data)
}

pub fn calls_user_code(expr: &Expr) -> bool {
    plan::has(
        expr,
        |part| matches!(part, Expr::ScalarFunction(call) if call.func.inner().is::<UserScalar>()),
    )
}

pub fn may_fail(expr: &Expr) -> bool {
    calls_user_code(expr)
        || plan::has(expr, |part| {
            let Expr::ScalarFunction(call) = part else { return false };
            let kernel = call.func.inner().downcast_ref::<Kernel>().map(Kernel::call);
            kernel.is_some_and(|kernel| !kernel.lenient && !TOTAL.contains(&kernel.name.as_str()))
        })
}
