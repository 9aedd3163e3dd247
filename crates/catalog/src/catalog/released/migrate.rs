//! Gives each table of format 1 a log, when its owner first changes anything in its store.
//!
//! No file and no manifest is changed. The steps for one table are these, and each may be repeated,
//! so any copy of the home can finish what a killed one began:
//!
//! 1. Raise the home's format, and put a marker in place of the head. Older releases now stop.
//! 2. Seal the current manifest again under a key of its own, and create entry 0 for it.
//! 3. Enter the table in the log of names, and forget its old pin.

use std::collections::HashMap;

use davy_error::{Error, Kind, Result};
use davy_sealed::access::Access;
use davy_sealed::log::{Change, Released, Terms, Version};
use davy_sealed::{random_id, released};
use davy_tables::Table;
use davy_wire::Id;

use super::head_object;
use crate::catalog::Catalog;
use crate::catalog::directory::{Listed, suffixed};
use crate::catalog::lookup::{Found, State};
use crate::catalog::names::naming;
use crate::home::Mark;
use crate::log::probe;

/// Why each table that is still in format 1 could not get a log.
pub(in crate::catalog) type Unmigrated = HashMap<Id, Error>;

impl Catalog {
    /// Readies the store for a change by its owner. It must be able to compare and swap, its names
    /// must be under this home's present key, and its tables need logs. A damaged table does not
    /// hold up the others.
    pub(in crate::catalog) async fn prepare(&self) -> Result<Unmigrated> {
        self.home.check_keys()?;
        if self.follow_names().await?.is_none() {
            self.check_not_rotated().await?;
            self.adopt_released().await?;
        }
        probe(&self.home, &self.store).await?;
        let mut unmigrated = Unmigrated::new();
        if self.home.tables()?.released.values().all(|pin| pin.invitation.is_some()) {
            return Ok(unmigrated);
        }
        for listed in self.all_listed()?.into_iter().filter(|at| at.is_own && at.released.is_some())
        {
            match self.migrate(&listed).await {
                Err(error) if error.is(Kind::Integrity) => {
                    unmigrated.insert(listed.access.table, error);
                }
                outcome => outcome?,
            }
        }
        Ok(unmigrated)
    }

    /// Fails if the store has heads that no key of this home opens, and none under its present key.
    /// Another copy of the home has then rotated, and this one must not start the log of names.
    async fn check_not_rotated(&self) -> Result<()> {
        let mut outcome = Ok(());
        for table in self.tables_with_heads().await? {
            match self.released_head(&Access::own(&self.home.keys, table)).await {
                Ok(Some(_)) => return Ok(()),
                unopened => outcome = outcome.and(unopened.map(drop)),
            }
        }
        outcome
    }

    async fn migrate(&self, listed: &Listed) -> Result<()> {
        let table = listed.access.table;
        let mut found = self.follow(listed.clone()).await?;
        if let Some(Found { state: State::Released(head), .. }) = &found {
            self.start_log(listed, head).await?;
            found = self.follow(Listed { is_logged: true, ..listed.clone() }).await?;
        }
        if found.is_none() {
            return self.finish_drop(listed).await;
        }
        let (log, id) = (self.started_names_log().await?, table.to_string());
        self.change_names(&log, async |_, names| {
            let is_taken = names.contains_key(&listed.name);
            let name = if is_taken { suffixed(&listed.name, &id) } else { listed.name.clone() };
            Ok((!names.values().any(|named| *named == id)).then(|| naming(&name, Some(table))))
        })
        .await?;
        self.home.change_tables(|tables| {
            tables.forget_released(table);
            Ok(())
        })
    }

    /// Creates entry 0 for the version that `head` names, unless another home does so first.
    async fn start_log(&self, listed: &Listed, head: &released::Head) -> Result<()> {
        let (access, write) = (&listed.access, random_id());
        self.released_head(access).await?;
        let read = self.released_manifest(listed, &head.manifest, head.version).await?;
        let mut manifest =
            Table::from_manifest(&listed.name, access.table, read.manifest)?.manifest;

        self.home.change_tables(|_| Ok(()))?;
        let marked = released::Head {
            name: listed.name.clone(),
            written_at: read.committed_at,
            ..head.clone()
        };
        self.store
            .put(&head_object(access), marked.marker(self.home.secret(), access.table))
            .await?;

        let claim = self.claim_write(&access.folder().child(write), 0)?;
        let (version, _) =
            self.write_manifest((listed, write), &mut manifest, &read.operation).await?;
        let terms = Terms {
            signed_at: crate::catalog::now(),
            oldest: head.oldest,
            shape: manifest.shape().as_bytes().to_vec(),
            released: Some(Released { version: head.version, manifest: head.manifest.clone() }),
            has_released_readers: !self.home.has(&Mark::InvitationsEnded(access.table)),
            ..Terms::default()
        };
        let version = Version { committed_at: read.committed_at, ..version };
        let change = Change { version: Some(version), terms: Some(terms), ..Change::default() };
        let log = self.log_of(listed);
        let first = log.first(head.version, change)?;
        let has_won = log.send(&first).await?
            || match log.look(None).await? {
                Some(head) if head.entry.charter.is_dropped => false,
                Some(head) => log.includes(&head.entry, first.entry.checkpoint()).await?,
                None => return Err(log.missing(0)),
            };
        if has_won {
            claim.release();
            return Ok(());
        }
        self.discard(claim).await
    }
}
