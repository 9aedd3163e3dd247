//! Removes what this home's crashed writes and jobs have left in the store.
//!
//! A write whose claim is abandoned may have committed, or its entry may still be on its way. It may
//! even be running, if the home was copied meanwhile. So an entry first declares it abandoned, after
//! which it cannot commit, and its files go only if no entry before that one has them.

use std::collections::{BTreeMap, HashSet};

use davy_error::{Kind, Result};
use davy_sealed::log::{Change, Version};
use davy_wire::{Id, ObjectName};

use crate::catalog::Catalog;
use crate::catalog::directory::Listed;
use crate::catalog::inventory::Inventory;
use crate::catalog::lookup::{Found, State};
use crate::catalog::manifests::version_of;
use crate::catalog::released::manifest_in;
use crate::home::Claim;
use crate::log::{Head, Log};

/// The most writes that one entry abandons.
const MAX_ABANDONED: usize = 1000;

/// An abandoned claim on the folder of a write.
struct Write {
    id: Id,
    claim: Claim,
}

impl Catalog {
    /// Removes the folders of abandoned claims, except those that a table uses. Returns how many.
    pub(super) async fn clear(&self, abandoned: Vec<Claim>) -> Result<usize> {
        let (mut by_table, mut cleared) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for claim in abandoned {
            let folder: ObjectName = claim.claimed.folder.parse()?;
            let table = folder.parent().filter(|table| table.parent().is_some());
            match table.zip(folder.id()) {
                Some((table, id)) => by_table.entry(table).or_default().push(Write { id, claim }),
                None => cleared += self.discard(claim).await.map(|()| 1)?,
            }
        }
        let tables = self.all_listed()?;
        for (folder, mut writes) in by_table {
            writes.truncate(MAX_ABANDONED);
            let outcome = match tables.iter().find(|listed| listed.access.folder() == folder) {
                Some(listed) => self.clear_table(listed, writes).await,
                None => self.clear_unlisted(&folder, writes).await,
            };
            match outcome {
                Ok(count) => cleared += count,
                Err(error) if error.is(Kind::Environment) => return Err(error),
                // A damaged table may need these folders once it is repaired.
                Err(error) => tracing::warn!(kind = ?error.kind(), "abandoned writes are left"),
            }
        }
        Ok(cleared)
    }

    async fn clear_table(&self, listed: &Listed, writes: Vec<Write>) -> Result<usize> {
        let Some(found) = self.follow(listed.clone()).await? else {
            return self.discard_writes(&listed.access.folder(), writes).await;
        };
        let State::Logged(head) = &found.state else { return Ok(0) };
        let (log, mut writes) = (self.log_of(listed), self.unused(&found, writes).await?);
        writes = uncommitted(&log, head, writes).await?;
        if writes.is_empty() {
            return Ok(0);
        }
        let abandoned = Vec::from_iter(writes.iter().map(|write| write.id));
        let head = log.change(async |head| {
            self.check_writer(listed, head)?;
            // Only the owner may make an entry that is no version.
            let same = version_of(head)?.clone();
            let (committed_at, operation) = (crate::catalog::now(), "vacuum".to_owned());
            let version = (!listed.is_own).then_some(Version { committed_at, operation, ..same });
            Ok(Some(Change { version, abandoned: abandoned.clone(), ..Change::default() }))
        });
        let head = head.await?;
        log.tidy(&head).await?;
        let writes = uncommitted(&log, &head, writes).await?;
        self.discard_writes(&listed.access.folder(), writes).await
    }

    /// Clears the writes to a table that has no name: one that was temporary, is dropped, or was
    /// never created.
    async fn clear_unlisted(&self, table: &ObjectName, writes: Vec<Write>) -> Result<usize> {
        let Some(id) = table.id().filter(|_| table.is_child_of(&self.home.keys.folder())) else {
            // This home has left another owner's table, and cannot know whether they committed.
            writes.into_iter().for_each(|write| write.claim.release());
            return Ok(0);
        };
        if writes.iter().any(|write| write.claim.claimed.since.is_some()) {
            let abandoned = Vec::from_iter(writes.iter().map(|write| write.id));
            let (change, mut is_named) = (Change { abandoned, ..Change::default() }, false);
            self.change_names(&self.started_names_log().await?, async |_, names| {
                is_named = names.values().any(|named| *named == id.to_string());
                Ok((!is_named).then(|| change.clone()))
            })
            .await?;
            if is_named {
                return Ok(0);
            }
            let log = self.log_of(&self.own("", id));
            if log.listed().await?.iter().all(|number| *number == 0) {
                self.store.remove_folder(&log.access.folder).await?;
            }
        }
        self.discard_writes(table, writes).await
    }

    /// Releases the claims of format 1 on folders that a kept version uses, and returns the others.
    async fn unused(&self, found: &Found, mut writes: Vec<Write>) -> Result<Vec<Write>> {
        if writes.iter().all(|write| write.claim.claimed.since.is_some()) {
            return Ok(writes);
        }
        let (mut versions, mut inventory) = (self.readable_versions(found), Inventory::default());
        while let Some(version) = versions.step().await? {
            inventory.add(self, &found.listed, &version).await?;
        }
        let table = found.listed.access.folder();
        let is_used = |write: &mut Write| {
            inventory.uses(&table.child(write.id))
                || inventory.released_manifests.contains(&manifest_in(&table, write.id))
        };
        writes.extract_if(.., is_used).for_each(|write| write.claim.release());
        Ok(writes)
    }

    async fn discard_writes(&self, table: &ObjectName, writes: Vec<Write>) -> Result<usize> {
        let count = writes.len();
        for Write { id, claim } in writes {
            if claim.claimed.since.is_none() {
                self.store.remove(&[manifest_in(table, id)]).await?;
            }
            self.discard(claim).await?;
        }
        Ok(count)
    }
}

/// Releases the claims of the writes that an entry up to `head` has committed, and returns the others.
async fn uncommitted(log: &Log<'_>, head: &Head, mut writes: Vec<Write>) -> Result<Vec<Write>> {
    let since = writes.iter().filter_map(|write| write.claim.claimed.since).min();
    let mut walk = log.walk(head, since.unwrap_or(head.entry.number));
    let mut committed = HashSet::new();
    while let Some(entry) = walk.step().await? {
        committed.insert(version_of(&entry)?.manifest.write()?);
    }
    // A member who was revoked for a while cannot open every entry, and so cannot know.
    if walk.at().entry.number > since.unwrap_or(u64::MAX) {
        return Ok(Vec::new());
    }
    writes
        .extract_if(.., |write| committed.contains(&write.id))
        .for_each(|write| write.claim.release());
    Ok(writes)
}
