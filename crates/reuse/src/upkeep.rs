//! Lists and removes the entries that are kept.

use std::time::SystemTime;

use davy_catalog::Catalog;
use davy_error::Result;
use davy_wire::{Id, ObjectName};

use crate::entries::{describe, mark};
use crate::ledger::{Ledger, LedgerLine};
use crate::service;

/// An entry that this home has written.
#[derive(Debug)]
pub struct ReuseEntry {
    /// `query`, `part` or `values`.
    pub kind: &'static str,
    /// The tables that it was derived from.
    pub tables: Vec<String>,
    pub bytes: u64,
    pub used_at: SystemTime,
}

/// Returns this home's entries, the most recently used first.
pub fn list(catalog: &Catalog) -> Result<Vec<ReuseEntry>> {
    let (ledger, ids) = (Ledger::new(catalog), catalog.ids()?);
    let entry = |line: LedgerLine| {
        let (kind, marks) = describe(&line.object)?;
        let tables = ids.iter().filter(|(_, id)| marks.contains(&mark(*id)));
        let tables = tables.map(|(name, _)| name.clone()).collect();
        Some(ReuseEntry { kind, tables, bytes: line.bytes, used_at: ledger.used_at(&line) })
    };
    let mut all: Vec<_> = ledger.lines().into_iter().filter_map(entry).collect();
    all.sort_by_key(|entry| std::cmp::Reverse(entry.used_at));
    Ok(all)
}

/// Removes what was derived from one table, or from any, and returns the number of entries.
pub async fn clear(catalog: &Catalog, table: Option<&str>) -> Result<usize> {
    let own = [catalog.home.keys.folder()];
    match table {
        Some(name) => remove_derived(catalog, Some(catalog.table(name).await?.id), &own).await,
        None => remove_derived(catalog, None, &own).await,
    }
}

/// Removes the entries derived from a table that has lost rows. The change is committed already, so
/// a failure is only a warning.
pub async fn forget_derived(catalog: &Catalog, table: Id) {
    let removed = async {
        let mut folders = vec![catalog.home.keys.folder(), catalog.owner_folder(table)?];
        folders.dedup();
        remove_derived(catalog, Some(table), &folders).await
    };
    if let Err(cause) = removed.await {
        catalog
            .warn("results derived from the table are still kept; run `davy reuse clear`", &cause);
    }
}

/// Removes this home's entries wherever they are, and anyone's entries in the owners' `folders`.
async fn remove_derived(
    catalog: &Catalog,
    table: Option<Id>,
    folders: &[ObjectName],
) -> Result<usize> {
    let only = table.map(mark);
    let is_derived = |object: &ObjectName| {
        describe(object).is_some_and(|(_, marks)| {
            only.is_none_or(|only| {
                marks.contains(&only) || marks.contains(&crate::service::NO_TABLE)
            })
        })
    };
    let mut own = Ledger::new(catalog).lines();
    own.retain(|line| is_derived(&line.object));
    Ledger::new(catalog).evict(catalog, &own).await?;

    let mut others = Vec::new();
    for folder in folders {
        others.extend(catalog.store.list(&folder.reuse_entries()).await?);
    }
    others.retain(is_derived);
    if !others.is_empty() {
        catalog.store.remove(&others).await?;
    }
    service::withdraw(catalog, only).await?;
    Ok(own.len() + others.len())
}
