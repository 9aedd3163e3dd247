//! Lists the tables that a plan scans, and points its scans at other versions or files.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, TableScan};
use davy_error::Result;
use davy_tables::{Snapshot, Table};

use super::{Source, table_of};

/// Returns the table of each scan, in the version that the plan holds.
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

/// Points each scan at the snapshot's version of its table. Scans of one table share one `Arc`.
pub fn pinned(plan: LogicalPlan, snapshot: &Snapshot) -> Result<LogicalPlan> {
    rebound(plan, |scan| snapshot.version_of(&table_of(scan)?).cloned())
}

/// Makes the scans of `table` skip its first `files` files.
pub fn after(plan: LogicalPlan, table: &Arc<Table>, files: usize) -> Result<LogicalPlan> {
    let mut rest = Table::clone(table);
    rest.manifest.files = table.manifest.files.iter().skip(files).cloned().collect();
    let rest = Arc::new(rest);
    rebound(plan, |scan| Arc::ptr_eq(&table_of(scan)?, table).then(|| rest.clone()))
}

/// Points each scan at the table that `to` returns for it. With `None` the scan is unchanged.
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
