//! The tables and files that one job reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use davy_analyzer::DrawNode;
use davy_error::{Error, Result};
use davy_sealed::manifest::FileEntry;
use davy_tables::Table;

use super::source::{Source, table_of};
use crate::options::Options;
use crate::sizing::{Shares, Sizing};

/// The tables that one job reads, each listed once however often it is scanned.
#[derive(Default)]
pub struct JobTables {
    sources: Vec<Source>,
    /// The files of all the tables. A scan names a file by its index here.
    pub files: Vec<FileEntry>,
    /// For each scan, the stored size of the columns that it reads.
    pub(crate) scanned_bytes: Vec<u64>,
}

impl JobTables {
    /// Lists the tables that `plan` scans. The plan must be [`pinned`](super::pinned).
    pub fn from_plan(plan: &LogicalPlan) -> Result<Self> {
        let mut all = Self::default();
        for table in super::tables(plan)? {
            if table.follows {
                return Err(Error::bug("a table's version was not fixed before planning"));
            }
            if all.find(&table).is_none() {
                let first_file = all.files.len();
                all.files.extend(table.manifest.files.iter().cloned());
                all.sources.push(Source { table, first_file, shares: Shares::ONE });
            }
        }
        all.recount(plan)?;
        Ok(all)
    }

    /// Tells each scan where its files are in the job's list, and how many shares to divide them
    /// into.
    pub(crate) fn bind(&self, plan: LogicalPlan, sizing: Sizing) -> Result<LogicalPlan> {
        Ok(self.bind_node(plan, sizing, false)?.data)
    }

    /// Binds the scans under `node`. `draw` says that their rows draw random values in stored
    /// order, so their shares must depend on the table alone, and not on `sizing`.
    fn bind_node(
        &self,
        mut node: LogicalPlan,
        sizing: Sizing,
        draw: bool,
    ) -> datafusion::error::Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::TableScan(scan) = &mut node
            && let Some(current) = table_of(scan).and_then(|known| self.find(&known))
        {
            let shares = match draw {
                true => Shares::for_draws(current.table.manifest.stored_bytes()),
                false => sizing.shares(scanned_bytes(&current.table, scan)),
            };
            scan.source = provider_as_source(Arc::new(Source { shares, ..current.clone() }));
            return Ok(Transformed::yes(node));
        }
        let draw = DrawNode::in_plan(&node).map_or(draw, |node| node.order.is_none());
        let node = node.map_subqueries(|query| self.bind_node(query, sizing, false))?;
        node.transform_data(|node| node.map_children(|input| self.bind_node(input, sizing, draw)))
    }

    /// Recomputes `scanned_bytes` from `plan`, which must read only tables that are listed already.
    pub(crate) fn recount(&mut self, plan: &LogicalPlan) -> Result<()> {
        let mut scanned = Vec::new();
        plan.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                scanned.extend(self.scanned_by(scan).map(|(table, _)| scanned_bytes(table, scan)));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        self.scanned_bytes = scanned;
        Ok(())
    }

    /// Adds a temporary table that the job is to read whole, and returns it bound.
    pub fn attach(&mut self, table: Arc<Table>, options: &Options) -> Arc<dyn TableProvider> {
        let (first_file, bytes) = (self.files.len(), table.manifest.stored_bytes());
        self.files.extend(table.manifest.files.iter().cloned());
        self.scanned_bytes.push(bytes);
        let shares = Sizing::choose(options, &[bytes], false).shares(bytes);
        Arc::new(Source { table, first_file, shares })
    }

    /// Returns the version that a scan reads, and where its files start in the job's list.
    pub(crate) fn scanned_by(&self, scan: &TableScan) -> Option<(&Table, usize)> {
        self.find(&table_of(scan)?).map(|current| (&*current.table, current.first_file))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.sources.iter().map(|source| &*source.table)
    }

    pub fn ids(&self) -> Vec<davy_wire::Id> {
        self.tables().map(|table| table.id).collect()
    }

    /// Returns the version of each named table.
    pub fn versions(&self) -> BTreeMap<String, u64> {
        let named = self.tables().filter(|table| !table.is_temporary());
        named.map(|table| (table.manifest.name.clone(), table.manifest.version)).collect()
    }

    fn find(&self, table: &Arc<Table>) -> Option<&Source> {
        self.sources.iter().find(|source| Arc::ptr_eq(&source.table, table))
    }
}

fn scanned_bytes(table: &Table, scan: &TableScan) -> u64 {
    let read = |at: &usize| scan.projection.as_ref().is_none_or(|columns| columns.contains(at));
    let columns = table.manifest.files.iter().flat_map(|file| file.columns.iter().enumerate());
    columns
        .filter(|(at, _)| read(at))
        .map(|(_, column)| column.stored_bytes)
        .fold(0, u64::saturating_add)
}
