//! Listing what is kept, and removing it.

use std::time::SystemTime;

use davy_error::{Error, Kind, Result};
use davy_sealed::keys::OwnerId;
use davy_wire::{Id, ObjectName};

use super::entries::{describe, mark};
use super::ledger::{Ledger, Line};
use super::service;
use crate::Table;
use crate::catalog::Catalog;

/// An entry that this home has written.
#[derive(Debug)]
pub struct Kept {
    /// `query`, `part` or `values`.
    pub kind: &'static str,
    /// The tables that it was derived from.
    pub tables: Vec<String>,
    pub bytes: u64,
    pub used_at: SystemTime,
}

impl Catalog {
    /// From the most recently used on.
    pub fn kept(&self) -> Result<Vec<Kept>> {
        let (ledger, pins) = (Ledger::of(self), self.home.pins()?);
        let kept = |line: Line| {
            let (kind, marks) = describe(&line.object)?;
            let tables = pins.tables.iter();
            let tables =
                tables.filter(|(_, pin)| pin.table().is_ok_and(|id| marks.contains(&mark(id))));
            let tables = tables.map(|(name, _)| name.clone()).collect();
            Some(Kept { kind, tables, bytes: line.bytes, used_at: ledger.used_at(&line) })
        };
        let mut all: Vec<_> = ledger.lines().into_iter().filter_map(kept).collect();
        all.sort_by_key(|kept| std::cmp::Reverse(kept.used_at));
        Ok(all)
    }

    /// Removes what was derived from one table, or from any, and returns the number of entries.
    pub async fn clear_kept(&self, table: Option<&str>) -> Result<usize> {
        match table {
            Some(name) => self.remove_derived(Some(self.table(name).await?.id)).await,
            None => self.remove_derived(None).await,
        }
    }

    /// What has gone wrong without failing anything, since this was last called.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub(crate) fn warn(&self, effect: &str, cause: &Error) {
        self.warnings.add(match cause.kind() {
            Kind::Integrity => format!("{effect}: {}", cause.message()),
            _ => format!("{effect}: {cause}"),
        });
    }

    /// For when a table has lost rows. That is committed by now, so a failure is only a warning.
    pub(crate) async fn forget_derived(&self, table: Id) {
        if let Err(cause) = self.remove_derived(Some(table)).await {
            self.warn(
                "results derived from the table are still kept; run `davy reuse clear`",
                &cause,
            );
        }
    }

    /// The owner of a table that has a name, and that owner's folder.
    pub(super) fn owner_of(&self, table: &Table) -> Option<(OwnerId, ObjectName)> {
        let pin = self.home.pins().ok()?.tables.remove(&table.manifest.name)?;
        let access = self.access(&pin).ok().filter(|access| access.table == table.id)?;
        Some((access.owner, access.folder))
    }

    pub(super) async fn evict(&self, lines: &[Line]) -> Result<()> {
        if !lines.is_empty() {
            let objects: Vec<_> = lines.iter().map(|line| line.object.clone()).collect();
            self.store.remove(&objects).await?;
        }
        let ledger = Ledger::of(self);
        lines.iter().for_each(|line| ledger.remove(line));
        Ok(())
    }

    /// This home's entries wherever they lie, and anyone's in this home's folder.
    async fn remove_derived(&self, table: Option<Id>) -> Result<usize> {
        let only = table.map(mark);
        let is_derived = |object: &ObjectName| {
            describe(object).is_some_and(|(_, marks)| {
                only.is_none_or(|only| {
                    marks.contains(&only) || marks.contains(&super::service::NO_TABLE)
                })
            })
        };
        let mut own = Ledger::of(self).lines();
        own.retain(|line| is_derived(&line.object));
        self.evict(&own).await?;

        let mut others = self.store.list(&self.home.keys.folder().kept()).await?;
        others.retain(is_derived);
        if !others.is_empty() {
            self.store.remove(&others).await?;
        }
        service::withdraw(self, only).await?;
        Ok(own.len() + others.len())
    }
}
