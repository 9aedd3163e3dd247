//! Reads a table's earlier versions. Each entry of its log holds the hash of the one before, as each
//! manifest of format 1 did, so the head vouches for them all.

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::PublicKey;
use davy_sealed::log::OWNER;
use davy_sealed::released::{Parent, ReleasedManifest};
use davy_tables::{Table, unqualified};

use super::Catalog;
use super::directory::Listed;
use super::lookup::{Found, State};
use super::manifests::version_of;
use crate::log::{Head, Walk};

/// One line of a table's history. Format 1 kept neither a key nor a checkpoint.
#[derive(Debug, Clone)]
pub struct Version {
    pub number: u64,
    /// Microseconds since 1970.
    pub committed_at: i64,
    pub operation: String,
    pub rows: u64,
    pub files: u64,
    /// The name that its author had among the members.
    pub made_by: String,
    /// Its author's public key.
    pub key: Option<String>,
    /// That of the last entry at which this version was current.
    pub checkpoint: Option<String>,
}

/// Where one version is stored.
pub(super) enum Stored {
    Logged(Head),
    Released(u64, Parent, Box<ReleasedManifest>),
}

/// Gives a table's versions from the newest back. The one at which the table got its log is stored
/// in both formats, and so comes twice to the owner.
pub(super) struct Versions<'a> {
    catalog: &'a Catalog,
    listed: &'a Listed,
    entries: Option<Walk<'a>>,
    /// The number of the version that an entry last gave.
    last: Option<u64>,
    /// The manifest of format 1 that comes next, after its version.
    pub released: Option<(u64, Parent)>,
    /// The last version to give.
    first: u64,
}

impl Catalog {
    /// Returns the versions that this home can read, newest first.
    pub async fn history(&self, name: &str) -> Result<Vec<Version>> {
        let list = async |found: &Found| {
            let (mut stored, mut versions) = (self.readable_versions(found), Vec::new());
            while let Some(version) = stored.step().await? {
                versions.push(version.describe()?);
            }
            versions.dedup_by_key(|version| version.number);
            Ok(versions)
        };
        self.read(&unqualified(name), list).await
    }

    /// Finds the version that `when` names: `v` and its number, or `t` and a time.
    pub(super) async fn earlier(&self, name: &str, when: &str) -> Result<Table> {
        let (number, time) =
            match when.split_at_checked(1).map(|(kind, number)| (kind, number.parse::<i64>())) {
                Some(("v", Ok(number))) => (Some(number.max(0) as u64), None),
                Some(("t", Ok(time))) => (None, Some(time)),
                _ => refuse!(
                    "{name}@{when} is not a version of a table; write {name}@v3 for version 3"
                ),
            };
        let read = async |found: &Found| match self.search(found, number, time).await? {
            Some(stored) => self.load_stored(&found.listed, stored).await,
            None => refuse!(
                "the table {name} has no such version: it has {} to {}, which `davy history {name}` lists",
                self.first_readable(found),
                found.version()
            ),
        };
        let table = match self.read(name, read).await {
            // The version that this home last saw stays readable, so that its rows can be rescued
            // from a history that the store no longer has.
            Err(error) if error.is(Kind::Integrity) => match self.as_pinned(name) {
                Ok(Some(pinned)) if Some(pinned.version()) == number => {
                    self.load_current(&pinned).await
                }
                _ => Err(error),
            },
            table => table,
        };
        Ok(Table { follows: false, ..table? })
    }

    pub(super) fn readable_versions<'a>(&'a self, found: &'a Found) -> Versions<'a> {
        self.versions_from(found, self.first_readable(found))
    }

    pub(super) fn versions_from<'a>(&'a self, found: &'a Found, first: u64) -> Versions<'a> {
        let Found { listed, state } = found;
        let (entries, released) = match state {
            State::Logged(head) => (Some(self.log_of(listed).walk(head, 0)), None),
            State::Released(head) => (None, Some((head.version, head.manifest.clone()))),
        };
        Versions { catalog: self, listed, entries, last: None, released, first }
    }

    pub(super) async fn load_stored(&self, listed: &Listed, stored: Stored) -> Result<Table> {
        match stored {
            Stored::Logged(entry) => self.load(listed, &entry).await,
            Stored::Released(_, _, read) => {
                Table::from_manifest(&listed.name, listed.access.table, read.manifest)
            }
        }
    }

    /// Returns the newest readable version that has this number, or is no later than this time.
    async fn search(
        &self,
        found: &Found,
        number: Option<u64>,
        time: Option<i64>,
    ) -> Result<Option<Stored>> {
        let first = self.first_readable(found);
        if number.is_some_and(|number| !(first..=found.version()).contains(&number)) {
            return Ok(None);
        }
        let (log, mut versions) = (self.log_of(&found.listed), self.versions_from(found, first));
        if let (Some(number), State::Logged(head)) = (number, &found.state) {
            if let Some(entry) = log.last_at(&head.entry, number).await? {
                return Ok(log.open(entry, Some(head))?.map(Stored::Logged));
            }
            versions.leave_log(head);
        }
        while let Some(stored) = versions.step().await? {
            let Version { number: at, committed_at, .. } = stored.describe()?;
            if Some(at) == number || Some(committed_at) <= time {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }

    /// Returns the first version that is kept, and was given to this home.
    fn first_readable(&self, found: &Found) -> u64 {
        let State::Logged(head) = &found.state else { return found.oldest() };
        let own = self.home.keys.newest_first();
        let given =
            own.filter_map(|secret| Some(head.terms().member(secret.owner())?.from_version));
        given.min().unwrap_or(0).max(found.oldest())
    }

    /// Returns a table as this home last saw it, without asking the store.
    fn as_pinned(&self, name: &str) -> Result<Option<Found>> {
        let Some(listed) = self.listed(name)? else { return Ok(None) };
        let log = self.log_of(&listed);
        let state = match (log.pinned()?, &listed.released) {
            (Some(entry), _) => State::Logged(log.open_head(entry)?),
            (None, Some(pin)) => State::Released(pin.head()?),
            (None, None) => return Ok(None),
        };
        Ok(Some(Found { listed, state }))
    }
}

impl Versions<'_> {
    pub async fn step(&mut self) -> Result<Option<Stored>> {
        while let Some(entries) = &mut self.entries {
            match entries.step().await? {
                Some(entry) if entry.entry.version < self.first => self.entries = None,
                Some(entry) if self.last == Some(entry.entry.version) => {}
                Some(entry) => {
                    self.last = Some(entry.entry.version);
                    return Ok(Some(Stored::Logged(entry)));
                }
                None => match entries.at().clone() {
                    first if first.entry.number == 0 => self.leave_log(&first),
                    _ => self.entries = None,
                },
            }
        }
        let Some((number, pin)) = self.released.clone().filter(|(number, _)| *number >= self.first)
        else {
            return Ok(None);
        };
        let read = self.catalog.released_manifest(self.listed, &pin, number).await?;
        self.released = number.checked_sub(1).zip(read.parent.clone());
        Ok(Some(Stored::Released(number, pin, read.into())))
    }

    /// Goes on to the versions of format 1, if this home may read any.
    fn leave_log(&mut self, entry: &Head) {
        let released = entry.terms().released.clone();
        let released = released.filter(|last| self.listed.is_own || self.first < last.version);
        (self.entries, self.released) = (None, released.map(|last| (last.version, last.manifest)));
    }
}

impl Stored {
    pub fn number(&self) -> u64 {
        match self {
            Self::Logged(entry) => entry.entry.version,
            Self::Released(number, ..) => *number,
        }
    }

    pub fn describe(&self) -> Result<Version, Error> {
        Ok(match self {
            Self::Logged(entry) => {
                let made = version_of(entry)?;
                Version {
                    number: self.number(),
                    committed_at: made.committed_at,
                    operation: made.operation.clone(),
                    rows: made.rows,
                    files: made.files,
                    made_by: made.author_name.clone(),
                    key: Some(PublicKey::from_bytes(&made.author)?.to_string()),
                    checkpoint: Some(entry.entry.checkpoint().to_string()),
                }
            }
            Self::Released(number, _, read) => Version {
                number: *number,
                committed_at: read.committed_at,
                operation: read.operation.clone(),
                rows: read.manifest.rows(),
                files: read.manifest.files.len() as u64,
                made_by: OWNER.to_owned(),
                key: None,
                checkpoint: None,
            },
        })
    }
}
