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

use super::source::{Listing, Source, source_of, table_of};
use crate::options::Options;
use crate::sizing::{Shares, Sizing};

/// The tables that one job reads, each listed once however often it is scanned.
#[derive(Default)]
pub struct JobTables {
    tables: Vec<(Arc<Table>, Listing)>,
    /// The files that any scan reads. A scan names a file by its index here.
    pub files: Vec<FileEntry>,
    /// For each scan, the stored size of the columns that it reads.
    pub(crate) scanned_bytes: Vec<u64>,
}

impl JobTables {
    /// Lists the tables that `plan` scans. The plan must be [`pinned`](super::pinned).
    pub fn from_plan(plan: &LogicalPlan) -> Result<Self> {
        let mut sources = Vec::new();
        each_scan(plan, |_, source| sources.push(source))?;
        let mut all = Self::default();
        for Source { table, .. } in &sources {
            if table.follows {
                return Err(Error::bug("a table's version was not fixed before planning"));
            }
            if all.find(table).is_none() {
                let scans = sources.iter().filter(|source| Arc::ptr_eq(&source.table, table));
                let picks: Option<Vec<_>> = scans.map(|source| source.picked.as_deref()).collect();
                let picked = picks.map(|picks| {
                    let mut union = picks.concat();
                    union.sort();
                    union.dedup();
                    union.into()
                });
                let listing = all.list(Source::new(table.clone(), picked));
                all.tables.push((table.clone(), listing));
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
            && let Some(source) = source_of(scan)
            && let Some((table, listing)) = self.find(&source.table)
        {
            let shares = match draw {
                true => Shares::for_draws(table.manifest.stored_bytes()),
                false => sizing.shares(scanned_bytes(&source, scan)),
            };
            scan.source = provider_as_source(Arc::new(source.bound(listing.clone(), shares)));
            return Ok(Transformed::yes(node));
        }
        let draw = DrawNode::in_plan(&node).map_or(draw, |node| node.order.is_none());
        let node = node.map_subqueries(|query| self.bind_node(query, sizing, false))?;
        node.transform_data(|node| node.map_children(|input| self.bind_node(input, sizing, draw)))
    }

    /// Recomputes `scanned_bytes` from `plan`, which must read only tables that are listed already.
    pub(crate) fn recount(&mut self, plan: &LogicalPlan) -> Result<()> {
        self.scanned_bytes.clear();
        each_scan(plan, |scan, source| self.scanned_bytes.push(scanned_bytes(&source, scan)))
    }

    /// Adds a temporary table that the job is to read whole, and returns it bound.
    pub fn attach(&mut self, table: Arc<Table>, options: &Options) -> Arc<dyn TableProvider> {
        let (bytes, source) = (table.manifest.stored_bytes(), Source::new(table, None));
        let listing = self.list(source.clone());
        self.scanned_bytes.push(bytes);
        Arc::new(source.bound(listing, Sizing::choose(options, &[bytes], false).shares(bytes)))
    }

    /// Returns the version that a scan reads, and where its files start in the job's list, if all
    /// of them are there.
    pub(crate) fn scanned_by(&self, scan: &TableScan) -> Option<(&Table, usize)> {
        let (table, listing) = self.find(&table_of(scan)?)?;
        listing.picked.is_none().then_some((table, listing.first_file))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().map(|(table, _)| &**table)
    }

    /// Returns each table that is read in part, with the number of its files that are read.
    pub(crate) fn pruned(&self) -> impl Iterator<Item = (&Table, usize)> {
        let tables = self.tables.iter();
        tables.filter_map(|(table, listing)| Some((&**table, listing.picked.as_ref()?.len())))
    }

    pub fn ids(&self) -> Vec<davy_wire::Id> {
        self.tables().map(|table| table.id).collect()
    }

    pub fn versions(&self) -> BTreeMap<String, u64> {
        versions(self.tables())
    }

    /// Adds the files of `source` to the job's list.
    fn list(&mut self, source: Source) -> Listing {
        let first_file = self.files.len();
        self.files.extend(source.files().map(|(_, file)| file.clone()));
        Listing { first_file, picked: source.picked }
    }

    fn find(&self, table: &Arc<Table>) -> Option<&(Arc<Table>, Listing)> {
        self.tables.iter().find(|(listed, _)| Arc::ptr_eq(listed, table))
    }
}

/// Returns the version of each of `tables` that has a name.
pub fn versions<'a>(tables: impl Iterator<Item = &'a Table>) -> BTreeMap<String, u64> {
    let named = tables.filter(|table| !table.is_temporary());
    named.map(|table| (table.manifest.name.clone(), table.manifest.version)).collect()
}

fn each_scan(plan: &LogicalPlan, mut visit: impl FnMut(&TableScan, Source)) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Some(source) = source_of(scan)
        {
            visit(scan, source);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

fn scanned_bytes(source: &Source, scan: &TableScan) -> u64 {
    let all = || (0..source.table.schema.fields().len()).collect();
    let read: Vec<_> = scan.projection.clone().unwrap_or_else(all);
    let columns =
        source.files().flat_map(|(_, file)| read.iter().filter_map(|at| file.columns.get(*at)));
    columns.map(|column| column.stored_bytes).fold(0, u64::saturating_add)
}
