//! Drops tables.
//!
//! The drop is an entry in the table's log, which stays for good: it tells members, and other copies
//! of the home, that the table is not lost. The name is freed last, so that whichever copy of the
//! home finds a name on a dropped table can finish the erasing.

use davy_error::{Error, Result, refuse};
use davy_sealed::log::Change;

use davy_tables::unqualified;

use super::Catalog;
use super::directory::Listed;
use super::released::head_object;
use crate::home::ReleasedPin;

impl Catalog {
    /// Deletes all the versions of one of this owner's tables, or forgets another owner's.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let name = unqualified(name);
        let listed = self.listed_now(&name).await?.ok_or_else(|| self.no_such_table(&name))?;
        if !listed.is_own {
            return self.forget_shared(&listed).await;
        }
        let seen = self.seen_version(&listed)?;
        let check_seen = |version: u64| -> Result<()> {
            match seen {
                Some(seen) if seen >= version => Ok(()),
                _ => refuse!(
                    "the table {name} has versions that this home has never seen, so it was not dropped; \
                 look at them with `davy history {name}`, and then drop it"
                ),
            }
        };
        // Looking does not pin, so a second try is refused as well.
        let log = self.log_of(&listed);
        match log.look(log.pinned()?.as_ref()).await? {
            Some(head) if head.entry.charter.is_dropped => {}
            Some(head) => check_seen(head.entry.version)?,
            None => check_seen(
                self.released_head(&listed.access).await?.map_or(0, |head| head.version),
            )?,
        }
        if let Some(damage) = self.prepare().await?.remove(&listed.access.table) {
            return self.remove_unmigrated(&listed, damage).await;
        }
        log.change(async |head| {
            if head.entry.charter.is_dropped {
                return Ok(None);
            }
            check_seen(head.entry.version)?;
            Ok(Some(Change { terms: Some(log.terms(head)), drops: true, ..Change::default() }))
        })
        .await?;
        self.finish_drop(&listed).await
    }

    /// Erases a table whose log ends in a drop, and frees its name.
    pub(super) async fn finish_drop(&self, listed: &Listed) -> Result<()> {
        let (log, table) = (self.log_of(listed), listed.access.table);
        let Some(ending) = log.follow().await?.filter(|head| head.entry.charter.is_dropped) else {
            return Ok(());
        };
        self.erase(listed).await?;
        log.erase(&ending).await?;
        self.unname(table).await?;
        self.home.change_tables(|tables| {
            tables.forget_released(table);
            Ok(())
        })
    }

    /// Deletes a table's files and manifests, and what was derived from them. A head of format 1 goes
    /// last, so one that remains tells `vacuum` to try again.
    pub(super) async fn erase(&self, listed: &Listed) -> Result<()> {
        self.versions.forget(listed.log_id());
        (self.on_rows_lost)(self, listed.access.table).await;
        self.store.remove_folder(&listed.access.folder()).await?;
        Ok(self.store.remove(&[head_object(&listed.access)]).await?)
    }

    /// Drops a table of format 1 that is too damaged to get a log. One that has no head here, or has
    /// another history, is probably sound somewhere else.
    async fn remove_unmigrated(&self, listed: &Listed, damage: Error) -> Result<()> {
        let (log, pin) = (self.log_of(listed), listed.released.as_ref().map(ReleasedPin::head));
        let (Some(pin), None) = (pin.transpose()?, log.read(0).await?) else { return Err(damage) };
        match self.released_head(&listed.access).await? {
            Some(head) if head.version < pin.version || head.manifest == pin.manifest => {}
            Some(_) => return Err(damage),
            None => return Err(log.diverged(damage.message())),
        }
        self.home.change_tables(|tables| {
            tables.forget_released(listed.access.table);
            Ok(tables.released_dropped.insert(listed.access.table.to_string()))
        })?;
        self.erase(listed).await
    }

    async fn forget_shared(&self, listed: &Listed) -> Result<()> {
        self.home.change_tables(|tables| {
            tables.invitations.remove(&listed.name);
            tables.released.retain(|name, pin| *name != listed.name || pin.invitation.is_none());
            Ok(())
        })?;
        if self.all_listed()?.iter().all(|other| other.log_id() != listed.log_id()) {
            self.home.remove_pin(listed.log_id());
            self.versions.forget(listed.log_id());
        }
        (self.on_rows_lost)(self, listed.access.table).await;
        Ok(())
    }
}
