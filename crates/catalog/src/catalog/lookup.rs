//! Finds each table's current version, and fixes the versions that a query reads.

use std::sync::Arc;

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::released;
use davy_tables::{Snapshot, Table, unqualified};

use super::Catalog;
use super::directory::Listed;
use crate::log::Head;

/// How often a read starts again because a vacuum has overtaken it.
const MAX_READS: usize = 16;

/// A table, and where it stands now.
pub(super) struct Found {
    pub listed: Listed,
    pub state: State,
}

pub(super) enum State {
    Logged(Head),
    /// The table is still in format 1.
    Released(released::Head),
}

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
        self.table_if_any(&name).await?.ok_or_else(|| self.no_such_table(&name))
    }

    /// Returns a table's current version, or `None` if there is no such table.
    pub async fn table_if_any(&self, name: &str) -> Result<Option<Arc<Table>>> {
        let read = async |found: &Found| self.load_current(found).await.map(Arc::new);
        self.read_if_any(&unqualified(name), read).await
    }

    /// Returns whether a table exists and is oblivious. One that cannot be read is an error, or a store
    /// could make a table plain by hiding it.
    pub async fn is_oblivious(&self, name: &str) -> Result<bool> {
        let read = async |found: &Found| match &found.state {
            State::Logged(head) => self.load_shape(&found.listed, head).await,
            State::Released(_) => self.load_current(found).await,
        };
        Ok(self
            .read_if_any(&unqualified(name), read)
            .await?
            .is_some_and(|table| table.is_oblivious()))
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        self.follow_names().await?;
        let mut names = Vec::new();
        for listed in self.all_listed()? {
            if !self.is_known_dropped(&listed)? {
                names.push(listed.name);
            }
        }
        Ok(names)
    }

    /// Returns whether there is such a table. This home does not thereby see its versions.
    pub async fn has(&self, name: &str) -> Result<bool> {
        let listed = self.listed_now(&unqualified(name)).await?;
        listed.map_or(Ok(false), |listed| Ok(!self.is_known_dropped(&listed)?))
    }

    /// Returns the error to report for a job over `tables` that failed with `error`. Files that are
    /// gone are no fault of the store's if another home has vacuumed or dropped them meanwhile.
    pub async fn explain_failure(&self, error: Error, tables: &[Arc<Table>]) -> Error {
        for table in tables.iter().filter(|_| error.is(Kind::Integrity)) {
            let (name, version) = (&table.manifest.name, table.manifest.version);
            match self.find_again(name).await {
                Ok(Some(now)) if now.listed.access.table == table.id && now.oldest() <= version => {
                }
                Err(error) if !error.is(Kind::Query) => {}
                _ => return expired(&format!("version {version} of the table {name}")),
            }
        }
        error
    }

    /// Does `read` on a table as it stands, and again if a vacuum removes what it was reading.
    pub(super) async fn read<T>(
        &self,
        name: &str,
        read: impl AsyncFn(&Found) -> Result<T>,
    ) -> Result<T> {
        self.read_if_any(name, read).await?.ok_or_else(|| self.no_such_table(name))
    }

    /// Follows the log of the table `name`. Returns `None` if there is no such table.
    pub(super) async fn find(&self, name: &str) -> Result<Option<Found>> {
        // A table's own log says if it is dropped, so a name that is known needs no other.
        let known = self.listed(name)?.filter(|listed| listed.is_logged || !listed.is_own);
        let mut fault = None;
        if let Some(listed) = known {
            match self.follow(listed.clone()).await {
                Ok(None) => {}
                Err(error) if error.is(Kind::Integrity) && listed.is_own => {
                    fault = Some((listed.access.table, error));
                }
                found => return found,
            }
        }
        match (self.listed_now(name).await, fault) {
            (Ok(Some(now)), Some((table, error))) if now.access.table == table => Err(error),
            (Err(_), Some((_, error))) => Err(error),
            (Ok(Some(listed)), _) => self.follow(listed).await,
            (none, _) => none.map(|_| None),
        }
    }

    /// Follows a table's log, or its head in format 1. Returns `None` if this owner has dropped it.
    pub(super) async fn follow(&self, listed: Listed) -> Result<Option<Found>> {
        let log = self.log_of(&listed);
        let pinned = log.pinned()?;
        let state = match (log.look(pinned.as_ref()).await?, &listed.released) {
            (Some(head), released) => {
                if let Some(pin) = released.as_ref().filter(|_| pinned.is_none()) {
                    self.check_migrated(&listed, pin, &head).await?;
                }
                log.pin(&head, pinned).await?;
                State::Logged(head)
            }
            (None, Some(pin)) if !listed.is_logged => {
                State::Released(self.follow_released(&listed, pin).await?)
            }
            (None, _) => return Err(log.diverged(format_args!("it lacks {}", log.object(0)))),
        };
        match &state {
            State::Logged(head) if head.entry.charter.is_dropped && listed.is_own => Ok(None),
            State::Logged(head) if head.entry.charter.is_dropped => {
                refuse!(
                    "its owner has dropped the table {0}; `davy drop {0}` forgets it",
                    listed.name
                )
            }
            _ => Ok(Some(Found { listed, state })),
        }
    }

    /// Returns what a name stands for, by the store's newest names.
    pub(super) async fn listed_now(&self, name: &str) -> Result<Option<Listed>> {
        match self.listed(name)? {
            Some(shared) if !shared.is_own => Ok(Some(shared)),
            _ => self.follow_names().await.and_then(|_| self.listed(name)),
        }
    }

    /// Returns whether the home has seen this owner drop the table. Its name is freed a little later.
    pub(super) fn is_known_dropped(&self, listed: &Listed) -> Result<bool> {
        let pinned = self.log_of(listed).pinned()?;
        Ok(listed.is_own && pinned.is_some_and(|entry| entry.charter.is_dropped))
    }

    pub(super) async fn read_if_any<T>(
        &self,
        name: &str,
        read: impl AsyncFn(&Found) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut found = self.find(name).await?;
        for _ in 0..MAX_READS {
            let Some(was) = found else { return Ok(None) };
            let fault = match read(&was).await {
                Err(error) if error.is(Kind::Integrity) => error,
                outcome => return outcome.map(Some),
            };
            found = self.find_again(name).await?;
            let mark = |found: &Found| (found.listed.access.table, found.oldest());
            if found.as_ref().map(mark) == Some(mark(&was)) {
                return Err(fault);
            }
        }
        Err(expired(&format!("each version of the table {name}")))
    }

    /// Finds a table of which something was missing, and so looks harder for a drop.
    async fn find_again(&self, name: &str) -> Result<Option<Found>> {
        match self.find(name).await? {
            Some(Found { listed, state: State::Logged(head) })
                if self.log_of(&listed).look_for_ending(&head).await? =>
            {
                self.find(name).await
            }
            found => Ok(found),
        }
    }
}

impl Found {
    pub fn version(&self) -> u64 {
        match &self.state {
            State::Logged(head) => head.entry.version,
            State::Released(head) => head.version,
        }
    }

    /// Returns the first version that has not been vacuumed.
    pub fn oldest(&self) -> u64 {
        match &self.state {
            State::Logged(head) => head.terms().oldest,
            State::Released(head) => head.oldest,
        }
    }
}

fn expired(what: &str) -> Error {
    let cause = format!("{what} was vacuumed or dropped while it was being read");
    Error::new(Kind::Conflict, format!("{cause}; nothing was changed, so try again"))
}
