//! Looks through plans and expressions, for the passes beside this one.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Cast, Expr, LogicalPlan};
use davy_error::Result;
use davy_functions::Call;
use davy_operators::functions::Kernel;

/// Visits the expressions of every node, less the columns that a projection merely passes on.
/// `visit` is given the outer parts first, and returns whether to go into one.
pub fn each_use(plan: &LogicalPlan, mut visit: impl FnMut(&Expr) -> bool) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        node.apply_expressions(|expr| match (node, expr) {
            (LogicalPlan::Projection(_), Expr::Column(_)) => Ok(TreeNodeRecursion::Continue),
            _ => expr.apply(|part| {
                Ok(if visit(part) { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Jump })
            }),
        })
    })?;
    Ok(())
}

/// Returns the kernel that an expression calls, and its arguments.
pub fn as_kernel(expr: &Expr) -> Option<(&Call, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((call.func.inner().downcast_ref::<Kernel>()?.call(), &call.args))
}

pub fn kernel(call: Call, args: Vec<Expr>) -> Expr {
    Expr::ScalarFunction(ScalarFunction::new_udf(Kernel::function(call), args))
}

/// Takes off the conversions that the analyzer adds to compare two numbers.
pub fn unconverted(expr: &Expr) -> &Expr {
    match (expr, as_kernel(expr)) {
        (Expr::Cast(Cast { expr, .. }), _) => unconverted(expr),
        (_, Some((call, [value]))) if call.name == "float_key" => unconverted(value),
        _ => expr,
    }
}

pub fn size(expr: &Expr) -> usize {
    let mut size = 0;
    let _never_fails = expr.apply(|_| {
        size += 1;
        Ok(TreeNodeRecursion::Continue)
    });
    size
}
