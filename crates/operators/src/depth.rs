//! Limits the depth of plans. They are decoded and run by recursion, so they must fit on a stack.

use std::sync::Arc;

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, not_impl_err};
use datafusion_physical_expr::PhysicalExpr;

use crate::Plan;

/// The stack size of a thread that runs plans. Only the pages that a plan touches take memory.
pub const STACK_LEN: usize = 64 << 20;
/// The most levels of operators, counted together with the expressions in them.
const MAX_LEVELS: usize = 6_000;

/// Refuses a stage that is too deep.
pub fn check(plan: &Plan) -> Result<()> {
    operator(plan, 0)
}

fn operator(plan: &Plan, above: usize) -> Result<()> {
    let level = descend(above)?;
    plan.apply_expressions(&mut |root| {
        expression(root, level).map(|()| TreeNodeRecursion::Continue)
    })?;
    plan.children().into_iter().try_for_each(|child| operator(child, level))
}

fn expression(expr: &Arc<dyn PhysicalExpr>, above: usize) -> Result<()> {
    let level = descend(above)?;
    expr.children().into_iter().try_for_each(|child| expression(child, level))
}

fn descend(above: usize) -> Result<usize> {
    if above == MAX_LEVELS {
        return not_impl_err!(
            "a plan that is over {MAX_LEVELS} operators and expressions deep; \
             store a step's rows with checkpoint() or in a table, and go on from there"
        );
    }
    Ok(above + 1)
}
