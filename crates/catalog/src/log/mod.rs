//! One log, as this home sees it in the store: reading its entries, [following](Log::follow) it,
//! and [adding](Log::append) to it.

mod append;
mod follow;
mod rotation;
mod walk;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use davy_error::{Error, Result};
use davy_sealed::access::LogAccess;
use davy_sealed::keyring::Keyring;
use davy_sealed::log::{Entry, Opened, Unopened};
use davy_store::{Store, StoreError};
use davy_wire::{Id, ObjectName};

pub(crate) use self::append::{Attempts, probe};
pub(crate) use self::rotation::Trusts;
pub(crate) use self::walk::Walk;
use crate::home::Home;

/// An opened entry, usually the newest of its log.
pub(crate) type Head = Arc<Opened>;

#[derive(Clone)]
pub(crate) struct Log<'a> {
    pub home: &'a Home,
    pub store: &'a Store,
    pub access: LogAccess,
    /// The id under which the home keeps this log's pin.
    pub id: Id,
    pub subject: Subject,
    /// The last entry that this process has opened as the head of each log.
    pub heads: &'a Recent<Head>,
    pub trusts: Trusts,
}

/// What a log is of. A table goes by its name in this home.
#[derive(Clone)]
pub(crate) enum Subject {
    Names,
    Own(String),
    Shared(String),
}

/// What this process last read of each log, kept only to save reading it again.
pub(crate) struct Recent<T>(Mutex<HashMap<Id, T>>);

impl Log<'_> {
    pub fn is_own(&self) -> bool {
        !matches!(self.subject, Subject::Shared(_))
    }

    /// Returns the newest entry that this home has seen.
    pub fn pinned(&self) -> Result<Option<Entry>> {
        self.home.pin(self.id)?.map(|pin| pin.entry()).transpose()
    }

    /// Reads an entry, which is not yet authentic. Returns `None` if it is absent.
    pub async fn read(&self, number: u64) -> Result<Option<Entry>> {
        let parse = |bytes| Entry::parse(bytes).ok().filter(|entry| entry.number == number);
        let stored = self.stored(number).await?;
        stored.map(|bytes| parse(bytes).ok_or_else(|| self.forged(number))).transpose()
    }

    /// Checks an entry's signatures, and decrypts it. Returns `None` if it is from a time when this
    /// home was not a member, or from before it knew the owner's key.
    pub fn open(&self, entry: Entry, near: Option<&Opened>) -> Result<Option<Head>> {
        let number = entry.number;
        if !self.is_own() && self.access.age_of(entry.charter.owner).is_none() {
            return Ok(None);
        }
        match Opened::new(entry, self.keys(), near) {
            Ok(opened) => Ok(Some(opened.into())),
            Err(Unopened::NotAMember) if !self.is_own() => Ok(None),
            Err(_) => Err(self.forged(number)),
        }
    }

    pub fn object(&self, number: u64) -> ObjectName {
        self.access.folder.numbered(number)
    }

    /// Returns the error for a store whose log is not the one that this home has seen.
    pub fn diverged(&self, how: impl fmt::Display) -> Error {
        Error::integrity(format!(
            "the store {} has an older or another history of {} than this home has seen: {how}. If \
             the store was restored from a backup, `davy recover` shows what would be lost, and \
             accepts it",
            self.store, self.subject
        ))
    }

    pub fn missing(&self, number: u64) -> Error {
        let object = self.object(number);
        Error::integrity(format!("the store {} lacks {object}, of {}", self.store, self.subject))
    }

    pub fn forged(&self, number: u64) -> Error {
        let object = self.object(number);
        Error::integrity(format!(
            "the object {object} is not an authentic entry of {}",
            self.subject
        ))
    }

    fn keys(&self) -> (&LogAccess, &Keyring) {
        (&self.access, &self.home.keys)
    }

    /// Returns the most bytes in an entry. One in the log of names may list every table.
    fn max_len(&self) -> usize {
        if matches!(self.subject, Subject::Names) { 16 << 20 } else { 256 << 10 }
    }

    async fn stored(&self, number: u64) -> Result<Option<Bytes>> {
        match self.store.read(&self.object(number), 0..self.max_len() as u64 + 1).await {
            Err(StoreError::Missing(_)) => Ok(None),
            read => Ok(Some(read?)),
        }
    }

    /// Reads an entry that must be there.
    async fn present(&self, number: u64) -> Result<Entry> {
        self.read(number).await?.ok_or_else(|| self.missing(number))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Names => f.write_str("the list of tables"),
            Self::Own(name) | Self::Shared(name) => write!(f, "the table {name}"),
        }
    }
}

impl<T: Clone> Recent<T> {
    pub fn get(&self, log: Id) -> Option<T> {
        self.all().get(&log).cloned()
    }

    pub fn set(&self, log: Id, value: T) {
        self.all().insert(log, value);
    }

    pub fn forget(&self, log: Id) {
        self.all().remove(&log);
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Id, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
