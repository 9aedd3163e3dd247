//! Frees space, and erases old versions.
//!
//! An object is never removed just because it is unknown. It goes only if an expired version, a
//! dropped table or an abandoned claim of this home covers it, so other writers' objects are never
//! at risk. Each removal comes after the entry that allows it, so that no writer can commit a
//! version that needs the object.

mod abandoned;
mod sweep;

use std::time::Duration;

use davy_error::{Error, Kind, Result};
use davy_sealed::log::{Change, Terms};

use super::Catalog;
use super::directory::Listed;
use super::lookup::{Found, State};

/// What a vacuum has done.
#[derive(Debug, Default)]
pub struct Vacuumed {
    /// How many old versions were removed.
    pub versions: u64,
    /// How many writes and jobs that a crash had left behind were removed.
    pub leftovers: usize,
    /// Tables whose old versions stay, because a running job of this home may be reading them.
    pub busy: Vec<String>,
}

impl Catalog {
    /// Removes the versions, of one table or of all, that were replaced more than `keep` ago.
    ///
    /// A damaged table is left as it is, and does not hold up the others.
    pub async fn vacuum(&self, only: Option<&str>, keep: Duration) -> Result<Vacuumed> {
        let (chosen, mut unmigrated) = match only {
            Some(name) => (vec![self.owned(name, "vacuum").await?], Default::default()),
            None => {
                let unmigrated = self.prepare().await?;
                (
                    self.all_listed()?.into_iter().filter(|listed| listed.is_own).collect(),
                    unmigrated,
                )
            }
        };
        let (running, abandoned) = self.home.claims(self.store.location());
        let (mut done, mut left) = (Vacuumed::default(), Vec::new());
        for listed in chosen {
            let table = listed.access.table;
            let is_read = running.iter().any(|claimed| claimed.reads.contains(&table.to_string()));
            let outcome = match unmigrated.remove(&table) {
                Some(damage) => Err(damage),
                None => self.vacuum_table(&listed, keep, is_read, &mut done).await,
            };
            left.extend(outcome.err().map(|error| (listed.name, error)));
        }
        let dropped = self.home.tables()?.released_dropped;
        for table in self.tables_with_heads().await? {
            if dropped.contains(&table.to_string()) {
                self.erase(&self.own("", table)).await?;
            }
        }
        done.leftovers = self.clear(abandoned).await?;
        if let Some((log, head)) = self.follow_names().await? {
            log.tidy(&head).await?;
        }
        self.check_store_is_meant()?;
        if left.is_empty() { Ok(done) } else { Err(not_vacuumed(&left)) }
    }

    /// Commits the table's new oldest version, and then removes what came before it.
    async fn vacuum_table(
        &self,
        listed: &Listed,
        keep: Duration,
        is_read: bool,
        done: &mut Vacuumed,
    ) -> Result<()> {
        let survey = async |found: &Found| {
            // Old versions may be the only way to repair a table whose current one is damaged.
            self.versions.forget(listed.log_id());
            self.load_current(found).await?;
            Ok((found.listed.access.table, found.oldest(), self.oldest_to_keep(found, keep).await?))
        };
        let (was, oldest) = match self.read_if_any(&listed.name, survey).await? {
            Some((table, was, oldest)) if table == listed.access.table => (was, oldest),
            _ => return self.finish_drop(listed).await,
        };
        if oldest > was && is_read {
            done.busy.push(listed.name.clone());
        } else if oldest > was {
            let (log, mut expired) = (self.log_of(listed), 0);
            log.change(async |head| {
                expired = oldest.saturating_sub(head.terms().oldest);
                let terms = Some(Terms { oldest, ..log.terms(head) });
                Ok((expired > 0).then(|| Change { terms, ..Change::default() }))
            })
            .await?;
            done.versions += expired;
        }
        let sweep = async |found: &Found| {
            if let State::Logged(head) = &found.state {
                self.log_of(&found.listed).tidy(head).await?;
            }
            self.sweep(found).await
        };
        self.read_if_any(&listed.name, sweep).await.map(drop)
    }

    /// Returns the version that was current `keep` ago. A writer's clock may be wrong, so that is the
    /// last one before which no version has a later date.
    async fn oldest_to_keep(&self, found: &Found, keep: Duration) -> Result<u64> {
        if keep.is_zero() {
            return Ok(found.version());
        }
        let horizon = super::now().saturating_sub(keep.as_micros().try_into().unwrap_or(i64::MAX));
        let (mut versions, mut oldest) = (self.readable_versions(found), None);
        while let Some(stored) = versions.step().await? {
            let version = stored.describe()?;
            oldest = oldest.or(Some(version.number)).filter(|_| version.committed_at <= horizon);
        }
        Ok(oldest.unwrap_or(found.oldest()))
    }
}

fn not_vacuumed(tables: &[(String, Error)]) -> Error {
    let causes = tables.iter().map(|(name, error)| format!("{name} ({})", error.message()));
    let message = format!("vacuum did all its work but for {}", Vec::from_iter(causes).join(", "));
    let has = |kind: &Kind| tables.iter().any(|(_, error)| error.is(*kind));
    Error::new(
        [Kind::Integrity, Kind::Conflict].into_iter().find(has).unwrap_or(Kind::Environment),
        message,
    )
}
