//! Takes from each scan the files in which no row can pass the filter above it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, TableScan};
use davy_analyzer::DrawNode;
use davy_error::Result;
use davy_optimizer::may_fail;

use super::condition::Condition;
use super::source::{Source, table_of};
use crate::inspect::has;

/// Prunes the scans of an optimised plan, whose filters have been pushed down.
pub fn pruned(plan: LogicalPlan) -> Result<LogicalPlan> {
    // A drawn value depends on its row's place in a partition, and so on what is read.
    if has(&plan, |node| DrawNode::in_plan(node).is_some()) {
        return Ok(plan);
    }
    let step = |node: LogicalPlan| {
        let LogicalPlan::Filter(filter) = &node else { return Ok(Transformed::no(node)) };
        let Some(source) = narrowed(filter) else { return Ok(Transformed::no(node)) };
        let source = provider_as_source(Arc::new(source));
        node.transform_down(|mut below| {
            let LogicalPlan::TableScan(scan) = &mut below else {
                return Ok(Transformed::no(below));
            };
            scan.source = source.clone();
            Ok(Transformed::yes(below))
        })
    };
    Ok(plan.transform_up_with_subqueries(step)?.data)
}

/// Returns the source for the scan under a filter, or `None` if the scan must read every file.
fn narrowed(filter: &Filter) -> Option<Source> {
    let table = table_of(scan_under(&filter.input)?)?;
    // No plan may reflect an oblivious table's values.
    if table.is_oblivious() {
        return None;
    }
    let condition = Condition::new(&filter.predicate, true, &filter.input);
    if let Condition::Unknown = condition {
        return None;
    }
    let files = table.manifest.files.iter().enumerate();
    let picked: Vec<_> =
        files.filter(|(_, file)| condition.admits(file)).map(|(at, _)| at).collect();
    (picked.len() < table.manifest.files.len()).then(|| Source::new(table, Some(picked.into())))
}

/// Finds the scan whose rows a filter tests, if nothing in between could miss one of them.
fn scan_under(mut node: &LogicalPlan) -> Option<&TableScan> {
    let is_inert = |expr: &Expr| !may_fail(expr) && !expr.is_volatile();
    while let LogicalPlan::Projection(projection) = node
        && projection.expr.iter().all(is_inert)
    {
        node = &projection.input;
    }
    let LogicalPlan::TableScan(scan) = node else { return None };
    (scan.fetch.is_none() && scan.skip.is_none()).then_some(scan)
}
