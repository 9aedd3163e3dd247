//! Takes window functions out of expressions, and computes them.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, LogicalPlan};
use davy_error::Result;

use crate::logical;

/// Adds a column for each window function in `exprs`, which then refer to those columns.
pub fn compute(mut plan: LogicalPlan, mut exprs: Vec<&mut Expr>) -> Result<LogicalPlan> {
    loop {
        let mut ready = innermost(&exprs)?;
        let Some(first) = ready.first().map(|window| window.params.clone()) else {
            return Ok(plan);
        };
        ready.retain(|other| {
            other.params.partition_by == first.partition_by
                && other.params.order_by == first.order_by
        });
        let mut functions: logical::Assigned =
            ready.into_iter().map(|window| (window.into(), logical::slot("window"))).collect();
        exprs.iter_mut().try_for_each(|expr| logical::reuse(expr, &functions))?;

        // DataFusion sorts and partitions best by plain columns.
        let mut keys = logical::Assigned::new();
        for (function, _) in &mut functions {
            let Expr::WindowFunction(window) = function else { continue };
            let params = &mut window.params;
            let parts = params
                .partition_by
                .iter_mut()
                .chain(params.order_by.iter_mut().map(|key| &mut key.expr));
            for part in parts.filter(|part| part.try_as_col().is_none()) {
                if !keys.iter().any(|(known, _)| known == part) {
                    keys.push((part.clone(), logical::slot("key")));
                }
                logical::reuse(part, &keys)?;
            }
        }
        plan = logical::window(logical::extend(plan, keys)?, functions)?;
    }
}

/// Returns the window functions that hold no other, each once.
fn innermost(exprs: &[&mut Expr]) -> Result<Vec<WindowFunction>> {
    let mut found = Vec::new();
    for expr in exprs {
        expr.apply(|part| {
            if let Expr::WindowFunction(window) = part {
                let mut nests = false;
                part.apply_children(|child| {
                    nests |= logical::has_window(child);
                    Ok(TreeNodeRecursion::Continue)
                })?;
                if !nests && !found.contains(&**window) {
                    found.push((**window).clone());
                }
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    Ok(found)
}
