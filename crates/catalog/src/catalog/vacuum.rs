//! Frees space, and erases old versions.
//!
//! An object is never removed just because it is unknown. It goes only if this home has an expired
//! manifest, an abandoned claim or a dropped table that covers it, so other writers' and owners'
//! objects are never at risk.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::manifest::Manifest;
use davy_tables::{no_such_table, unqualified};
use davy_wire::{Id, ObjectName};

use super::Catalog;
use super::manifests::manifest_of;
use crate::home::{Claim, Pin};

/// What a vacuum has done.
#[derive(Debug, Default)]
pub struct Vacuumed {
    /// How many old versions were removed.
    pub versions: u64,
    /// How many writes and jobs that a crash had left behind were removed.
    pub leftovers: usize,
    /// Tables whose old versions stay, because a running job may be reading them.
    pub busy: Vec<String>,
}

impl Catalog {
    /// Removes the versions, of one table or of all, that were replaced more than `keep` ago.
    ///
    /// A damaged table is left as it is, and does not hold up the others.
    pub async fn vacuum(&self, only: Option<&str>, keep: Duration) -> Result<Vacuumed> {
        let mut locked = self.home.lock()?;
        let only = only.map(unqualified);
        match only.as_ref().map(|name| (name, locked.pins.tables.get(name))) {
            Some((name, None)) => return Err(no_such_table(name)),
            Some((name, Some(Pin { invitation: Some(_), .. }))) => {
                refuse!("only its owner can vacuum the table {name}")
            }
            _ => {}
        }
        let is_chosen = |name: &str| only.as_ref().is_none_or(|only| only == name);
        let mut damaged = self.check_caught_up(&locked.pins).await?;
        let (running, abandoned) = self.home.claims(self.store.location());
        let (mut done, mut needed, horizon) = (Vacuumed::default(), HashSet::new(), horizon(keep));
        for (name, pin) in locked.pins.tables.iter_mut().filter(|(_, pin)| pin.invitation.is_none())
        {
            let table = pin.table()?;
            let is_read = running.iter().any(|claimed| claimed.reads.contains(&pin.table));
            match self.survey(name, pin, horizon, &mut needed).await {
                Err(error) => drop(damaged.insert(table, error)),
                Ok(_) if damaged.contains_key(&table) => {}
                Ok(oldest) if oldest == pin.oldest || !is_chosen(name) => {}
                Ok(_) if is_read => done.busy.push(name.clone()),
                Ok(oldest) => {
                    done.versions += oldest.saturating_sub(pin.oldest);
                    (pin.oldest, pin.announced) = (oldest, 0);
                }
            }
        }
        // Save the pins first, so that a crash never leaves a readable version without its files.
        if done.versions > 0 {
            locked.save()?;
        }
        let mut failed = self.announce(&mut locked, |_, pin| self.is_unannounced(pin)).await?;
        let pins = self.home.pins()?;
        drop(locked);

        let mut left = Vec::new();
        for (name, pin) in pins.tables.iter().filter(|(_, pin)| pin.invitation.is_none()) {
            let swept = match damaged.get(&pin.table()?).cloned().or(failed.remove(name)) {
                Some(error) => Err(error),
                None if pin.oldest > 1 => self.sweep(name, pin).await,
                None => Ok(()),
            };
            left.extend(swept.err().filter(|_| is_chosen(name)).map(|error| (name, error)));
        }
        let is_dropped = |table: &Id| pins.dropped.contains(&table.to_string());
        for table in self.tables_with_heads().await?.into_iter().filter(is_dropped) {
            self.erase(table).await?;
        }
        done.leftovers = self.clear(abandoned, &needed, &damaged).await?;
        if left.is_empty() { Ok(done) } else { Err(not_vacuumed(&left)) }
    }

    /// Returns the oldest version to keep: the one that was current at `horizon`. Also adds to
    /// `needed` the folder of every write that the table's versions use.
    async fn survey(
        &self,
        name: &str,
        pin: &Pin,
        horizon: i64,
        needed: &mut HashSet<ObjectName>,
    ) -> Result<u64> {
        let (mut walk, mut oldest) = (self.walk(name, pin)?, None);
        let table = walk.access.folder.child(walk.access.table);
        while let Some((pinned, _)) = walk.next.clone()
            && let Some(manifest) = walk.step().await?
        {
            needed.extend(
                writes(&manifest)?
                    .into_iter()
                    .chain([table.child(hex::encode(pinned.id).parse()?)]),
            );
            oldest = oldest.or((manifest.committed_at <= horizon).then_some(manifest.version));
        }
        Ok(oldest.unwrap_or(pin.oldest))
    }

    /// Removes the files and manifests that only versions before `pin.oldest` use. Manifests go
    /// last, oldest first, so after a crash the chain still leads to whatever is left.
    async fn sweep(&self, name: &str, pin: &Pin) -> Result<()> {
        let (mut walk, mut seen, mut manifests) =
            (self.walk(name, pin)?, HashSet::new(), Vec::new());
        while let Some(kept) = walk.step().await? {
            seen.extend(writes(&kept)?);
        }
        walk.oldest = 1;
        let mut is_erasing = false;
        while let Some((pinned, _)) = &walk.next {
            manifests.push(manifest_of(&walk.access, pinned)?);
            let expired = match walk.step().await {
                Ok(None) => break,
                Err(error) if error.is(Kind::Integrity) => break,
                Ok(Some(expired)) => expired,
                Err(error) => return Err(error),
            };
            for folder in writes(&expired)?.into_iter().filter(|folder| seen.insert(folder.clone()))
            {
                self.store.remove_folder(&folder).await?;
                is_erasing = true;
            }
        }
        // A query of an old version may have kept results of the rows that are now gone.
        if is_erasing {
            (self.on_rows_lost)(self, pin.table()?).await;
        }
        for manifest in manifests.into_iter().rev() {
            self.store.remove(&[manifest]).await?;
        }
        Ok(())
    }

    /// Removes the folders of abandoned claims, except those that a table uses. Returns how many.
    async fn clear(
        &self,
        abandoned: Vec<Claim>,
        needed: &HashSet<ObjectName>,
        damaged: &HashMap<Id, Error>,
    ) -> Result<usize> {
        let mut cleared = 0;
        for claim in abandoned {
            let folder: ObjectName = claim.claimed.folder.parse()?;
            // A damaged table may need this folder once it is repaired.
            if folder
                .parent()
                .and_then(|table| table.id())
                .is_some_and(|id| damaged.contains_key(&id))
            {
                continue;
            }
            // The claim's process died after its commit, so the files are in use.
            if needed.contains(&folder) {
                claim.release();
            } else {
                self.discard(claim).await?;
                cleared += 1;
            }
        }
        Ok(cleared)
    }
}

/// Returns the time, in microseconds since 1970, before which a replaced version may be removed.
fn horizon(keep: Duration) -> i64 {
    // A purge must remove every old version, even one that a fast clock dated in the future.
    if keep.is_zero() {
        return i64::MAX;
    }
    let keep = keep.as_micros().try_into().unwrap_or(i64::MAX);
    chrono::Utc::now().timestamp_micros().saturating_sub(keep)
}

fn not_vacuumed(tables: &[(&String, Error)]) -> Error {
    let causes = tables.iter().map(|(name, error)| format!("{name} ({})", error.message()));
    let message = format!("vacuum did all its work but for {}", Vec::from_iter(causes).join(", "));
    if tables.iter().any(|(_, error)| error.is(Kind::Integrity)) {
        Error::integrity(message)
    } else {
        Error::environment(message)
    }
}

/// Returns the folders that hold a version's files. The files of one write are always kept or
/// removed together.
fn writes(manifest: &Manifest) -> Result<HashSet<ObjectName>> {
    let mut folders = HashSet::new();
    for entry in &manifest.files {
        folders.extend(entry.stored()?.iter().filter_map(|file| file.name.parent()));
    }
    Ok(folders)
}
