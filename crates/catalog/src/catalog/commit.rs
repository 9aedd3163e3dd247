//! Commits writes.
//!
//! A write stores its files, then a manifest, and then creates the next entry of the table's log.
//! Until that step the table is as it was, and what has been stored is only ciphertext that nothing
//! refers to. If another writer takes the entry's number, the files stay and the rest is done again.

use std::sync::Arc;

use davy_error::{Error, Kind, Result};
use davy_sealed::log::{Change, Terms};
use davy_tables::Table;

use super::manifests::version_of;
use super::names::naming;
use super::stage::version;
use super::{Catalog, Draft, SaveMode, Written, conflict};
use crate::log::{Attempts, Head, Log};

/// A write that did not end in a version.
enum Failure {
    /// It is not in the log, and never will be.
    Certain(Error),
    /// Its entry was sent, so its files must stay.
    Uncertain(Error),
}

impl Catalog {
    /// Commits what was written, or removes it if the writing failed.
    pub async fn commit(&self, draft: Draft, written: Result<Written>) -> Result<Arc<Table>> {
        let committed = match written {
            Err(error) => Err(Failure::Certain(error)),
            Ok(mut written) if draft.is_temporary() => Ok(version(&draft, &mut written, None)?),
            Ok(written) if draft.began_at.is_none() => self.create(&draft, written).await,
            Ok(written) => self.extend(&draft, written).await,
        };
        match committed {
            Ok(table) => {
                draft.claim.release();
                if draft.mode == SaveMode::Overwrite && draft.began_at.is_some() {
                    (self.on_rows_lost)(self, table.id).await;
                }
                Ok(Arc::new(table))
            }
            Err(Failure::Uncertain(error)) => Err(error),
            Err(Failure::Certain(error)) => {
                // The first error is the one to report, and what stays behind is only ciphertext.
                if let Err(left) = self.discard(draft.claim).await {
                    tracing::warn!(kind = ?left.kind(), "a failed write is left for vacuum");
                }
                Err(error)
            }
        }
    }

    /// Starts a new table's log, which nobody finds until the table is given its name.
    async fn create(&self, draft: &Draft, mut written: Written) -> Result<Table, Failure> {
        let Draft { listed, write, .. } = draft;
        let mut table = version(draft, &mut written, None)?;
        super::declarations::check(&self.store, &table.schema, &table.manifest).await?;
        let (made, _) =
            self.write_manifest((listed, *write), &mut table.manifest, draft.operation).await?;
        let shape = table.manifest.shape().as_bytes().to_vec();
        let terms = Terms { signed_at: made.committed_at, oldest: 1, shape, ..Terms::default() };
        let change = Change { version: Some(made), terms: Some(terms), ..Change::default() };
        let (log, names) = (self.log_of(listed), self.started_names_log().await?);
        let first = log.first(1, change)?;
        if !log.send(&first).await.map_err(Failure::Uncertain)? {
            return Err(log.forged(0).into());
        }

        let mut is_refused = false;
        let named = self.change_names(&names, async |head, taken| {
            is_refused = taken.contains_key(&listed.name)
                || names.has_abandoned(head, draft.names_at, *write).await?;
            Ok((!is_refused).then(|| naming(&listed.name, Some(table.id))))
        });
        named.await.map_err(Failure::Uncertain)?;
        if is_refused {
            self.store.remove(&[log.object(0)]).await.map_err(|e| Failure::Uncertain(e.into()))?;
            return Err(conflict(&listed.name).into());
        }
        self.remember(&log, &first, None, &table).await;
        Ok(table)
    }

    /// Adds a version to a table's log.
    async fn extend(&self, draft: &Draft, mut written: Written) -> Result<Table, Failure> {
        let (listed, mut attempts) = (&draft.listed, Attempts::new());
        let log = self.log_of(listed);
        loop {
            let head = log.follow().await?.ok_or_else(|| log.missing(0))?;
            let (mut table, terms) = match self.stage(draft, &mut written, &log, &head).await {
                Ok(staged) => staged,
                // A vacuum may have removed the version that was being built on.
                Err(error) if error.is(Kind::Integrity) && has_moved(&log, &head).await? => {
                    attempts.pause(&log.subject).await?;
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            let to = (listed, draft.write);
            let (made, objects) =
                self.write_manifest(to, &mut table.manifest, draft.operation).await?;
            let next =
                log.next(&head, Change { version: Some(made), terms, ..Change::default() })?;
            let failure = |error: Error| {
                if error.is(Kind::Query) {
                    Failure::Certain(error)
                } else {
                    Failure::Uncertain(error)
                }
            };
            if log.append(&next).await.map_err(failure)? {
                self.warn_of_ended_invitations(&listed.name, &log.terms(&head), next.terms());
                self.remember(&log, &next, Some(&head), &table).await;
                return Ok(table);
            }
            self.store.remove(&objects).await.map_err(Error::from)?;
            attempts.pause(&log.subject).await?;
        }
    }

    /// Pins a version that has been committed, and keeps it for the next read. The store has it
    /// whatever happens here, so a failure is only a warning.
    async fn remember(&self, log: &Log<'_>, made: &Head, parent: Option<&Head>, table: &Table) {
        if let Ok(version) = version_of(made) {
            self.versions.set(log.id, (version.manifest.clone(), table.clone()));
        }
        if let Err(cause) = log.pin(made, parent.map(|parent| parent.entry.clone())).await {
            self.table_warnings.add(format!(
                "version {} of {} is committed, but the home could not record that: {}",
                made.entry.version,
                log.subject,
                cause.message()
            ));
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Certain(error)
    }
}

async fn has_moved(log: &Log<'_>, head: &Head) -> Result<bool> {
    let now = log.follow().await?;
    Ok(now.is_some_and(|now| now.entry.hash != head.entry.hash)
        || log.look_for_ending(head).await?)
}
