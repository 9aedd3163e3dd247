//! The tables that a plan scans, and pointing its scans at other files.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, TableScan};
use davy_error::Result;
use davy_tables::{Snapshot, Table};

use super::{Source, table_of};

/// A table for each scan, as the plan knows it.
pub fn tables(plan: &LogicalPlan) -> Result<Vec<Arc<Table>>> {
    let mut tables = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            tables.extend(table_of(scan));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(tables)
}

/// The plan, reading the snapshot's versions whenever it runs. Scans of one table share one `Arc`.
pub fn pinned(plan: LogicalPlan, snapshot: &Snapshot) -> Result<LogicalPlan> {
    rebound(plan, |scan| snapshot.version_of(&table_of(scan)?).cloned())
}

/// The plan, without the first `files` files of a table.
pub fn after(plan: LogicalPlan, table: &Arc<Table>, files: usize) -> Result<LogicalPlan> {
    let mut rest = Table::clone(table);
    rest.manifest.files.drain(..files);
    let rest = Arc::new(rest);
    rebound(plan, |scan| Arc::ptr_eq(&table_of(scan)?, table).then(|| rest.clone()))
}

/// The plan, in which each scan reads the table that `to` gives for it, if any.
pub fn rebound(
    plan: LogicalPlan,
    mut to: impl FnMut(&TableScan) -> Option<Arc<Table>>,
) -> Result<LogicalPlan> {
    let step = |mut node: LogicalPlan| {
        let LogicalPlan::TableScan(scan) = &mut node else { return Ok(Transformed::no(node)) };
        let Some(table) = to(scan) else { return Ok(Transformed::no(node)) };
        scan.source = Source::unbound(table);
        Ok(Transformed::yes(node))
    };
    Ok(plan.transform_up_with_subqueries(step)?.data)
}
