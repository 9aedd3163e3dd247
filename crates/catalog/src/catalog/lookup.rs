//! Finds tables, and fixes the versions that a query reads.

use std::sync::Arc;

use davy_error::{Result, refuse};
use davy_sealed::keys::OwnerId;
use davy_tables::{Snapshot, Table, no_such_table, unqualified};
use davy_wire::{Id, ObjectName};

use super::Catalog;
use crate::home::Pin;

impl Catalog {
    /// Fixes the version to read of each of the tables that a query knows.
    pub async fn snapshot(&self, tables: Vec<Arc<Table>>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for known in tables {
            let name = &known.manifest.name;
            let version = match snapshot.version_of(&known) {
                Some(version) => version.clone(),
                None => {
                    let version =
                        if known.follows { self.table(name).await? } else { known.clone() };
                    snapshot.insert(known.clone(), version.clone());
                    version
                }
            };
            if version.schema != known.schema {
                refuse!(
                    "the columns of the table {name} have changed since this query was made; make it again"
                );
            }
        }
        Ok(snapshot)
    }

    /// Returns a table's current version. `name@v3` gives version 3, and `name@t5` the version that
    /// was current 5 microseconds into 1970.
    pub async fn table(&self, name: &str) -> Result<Arc<Table>> {
        let name = unqualified(name);
        if let Some((name, when)) = name.split_once('@') {
            return self.earlier(name, when).await.map(Arc::new);
        }
        let pin = self.current_pin(&name).await?;
        self.load(&name, &pin).await.map(Arc::new)
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.home.pins()?.tables.into_keys().collect())
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.home.pins()?.tables.contains_key(&unqualified(name)))
    }

    /// Returns the name and the id of each table.
    pub fn ids(&self) -> Result<Vec<(String, Id)>> {
        let pins = self.home.pins()?.tables.into_iter();
        pins.map(|(name, pin)| Ok((name, pin.table()?))).collect()
    }

    /// Returns the newest version of a table that this home has seen, without asking the store.
    pub fn known_version(&self, name: &str) -> Result<Option<u64>> {
        Ok(self.home.pins()?.tables.get(name).map(|pin| pin.version))
    }

    /// Returns whether this home wrote the table, rather than a colleague.
    pub fn owns(&self, table: &Table) -> Result<bool> {
        let pin = self.home.pins()?.tables.remove(&table.manifest.name);
        Ok(pin.is_some_and(|pin| {
            pin.invitation.is_none() && pin.table().is_ok_and(|id| id == table.id)
        }))
    }

    /// Returns the owner of a named table and that owner's folder, or `None` if it has been dropped.
    pub fn owner_of(&self, table: &Table) -> Option<(OwnerId, ObjectName)> {
        let pin = self.home.pins().ok()?.tables.remove(&table.manifest.name)?;
        let access = self.access(&pin).ok().filter(|access| access.table == table.id)?;
        Some((access.owner, access.folder))
    }

    /// Returns a table's pin. A shared table's pin is first moved forward to its owner's head.
    pub(super) async fn current_pin(&self, name: &str) -> Result<Pin> {
        match self.home.pins()?.tables.remove(name) {
            Some(pin) if pin.invitation.is_some() => self.follow(name, pin).await,
            Some(pin) => Ok(pin),
            None => Err(no_such_table(name)),
        }
    }
}
