//! Keeps an expression that can fail from the rows that Spark would spare it.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, lit};
use davy_analyzer::logical::{self, case};
use davy_error::Result;
use davy_syntax::each;

use super::Rewritten;
use crate::may_fail;

/// Guards the operands that can fail. Spark stops at the first operand of AND or OR that decides,
/// so `b <> 0 AND a / b > 1` never divides by zero. DataFusion may evaluate all of them, in any
/// order, unless they are in a CASE.
pub fn guard_node(node: LogicalPlan) -> Rewritten {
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

/// Guards a filter's tests. Those that cannot fail also stay outside the CASE, so that scans can
/// skip data by them.
fn guard_filter(test: Expr) -> Result<Expr> {
    let tests = each(split_binary_owned(test, Operator::And), guard)?;
    let (mut risky, safe): (Vec<_>, Vec<_>) =
        tests.into_iter().partition(|test| may_fail(test) || test.is_volatile());
    let last = risky.pop().unwrap_or(lit(true));
    let exits: Vec<_> = logical::chain(Operator::And, safe.clone())
        .into_iter()
        .chain(risky)
        .map(|test| (test.is_not_true(), lit(false)))
        .collect();
    let guarded = if exits.is_empty() { last } else { case(exits, Some(last)) };
    Ok(logical::chain(Operator::And, safe).into_iter().fold(guarded, |rest, safe| safe.and(rest)))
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
        let whole = logical::chain(op, operands).unwrap_or_default();
        Ok(Transformed::new(
            if exits.is_empty() { whole } else { case(exits, Some(whole)) },
            true,
            TreeNodeRecursion::Jump,
        ))
    };
    Ok(expr.transform_down(step)?.data)
}
