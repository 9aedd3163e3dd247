//! Holds back the tests that DataFusion would push further down than they may go.

use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use davy_analyzer::logical;

use super::Rewritten;

pub fn push_down(
    rule: &dyn OptimizerRule,
    node: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Rewritten {
    // The rule takes filters that stand on each other as one, the lowest first.
    let (mut tests, mut below) = (Vec::new(), &node);
    while let LogicalPlan::Filter(filter) = below {
        tests.splice(..0, split_conjunction(&filter.predicate));
        below = &filter.input;
    }
    let must_stay = |test: &Expr| match below {
        // An aggregate with no keys gives its one row even if a filter below it leaves none.
        LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => true,
        // Below these, a function that is not deterministic would meet other rows than it should.
        LogicalPlan::Aggregate(_) | LogicalPlan::Join(_) | LogicalPlan::Unnest(_) => {
            test.is_volatile()
        }
        _ => false,
    };
    if !tests.iter().any(|test| must_stay(test)) {
        return rule.rewrite(node, config);
    }
    let (held, free): (Vec<_>, Vec<_>) = tests.into_iter().cloned().partition(must_stay);
    // The lower filter is the next node that the rule is applied to.
    Ok(Transformed::yes(logical::filter(logical::filter(below.clone(), free)?, held)?))
}
