//! The home's list of tables. Saving it is the point at which a write commits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use davy_error::{Error, Result};
use davy_sealed::head::Head;
use davy_sealed::manifest::Parent;
use davy_wire::Id;
use serde::{Deserialize, Serialize};

use super::{Home, replace};

pub(super) const PINS_FILE: &str = "tables.json";
pub(super) const LOCK_FILE: &str = "lock";
const FORMAT: u32 = 1;

/// The contents of the home's list of tables. This is a stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pins {
    format: u32,
    pub tables: BTreeMap<String, Pin>,
    /// The ids of dropped tables, which a store must not bring back.
    pub dropped: BTreeSet<String>,
    /// The ids of tables that were shared without `--reveal-groups`, each with the number of
    /// secrets that the home had then. A rotation changes that number, and ends the sharing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: BTreeMap<String, usize>,
}

/// Names the one manifest that is a table's current version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub table: String,
    pub version: u64,
    pub manifest: String,
    pub size: u64,
    pub digest: String,
    /// The first version that has not been vacuumed.
    pub oldest: u64,
    /// The number of secrets that the home had when it wrote this pin's head to the store, or 0 if
    /// it has not. After a rotation the number is stale, so the head is written again.
    pub announced: usize,
    /// For another owner's table, the invitation, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<String>,
}

/// The pins, under a lock that keeps every other process from changing them.
pub(crate) struct Locked<'a> {
    home: &'a Home,
    pub pins: Pins,
    _lock: File,
}

impl Home {
    /// Reads the pins without locking them.
    pub(crate) fn pins(&self) -> Result<Pins> {
        let path = self.folder.join(PINS_FILE);
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::environment(format!("cannot read {}: {cause}", path.display()))
        };
        let json: serde_json::Value = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Pins {
                    format: FORMAT,
                    tables: BTreeMap::new(),
                    dropped: BTreeSet::new(),
                    shared: BTreeMap::new(),
                });
            }
            read => serde_json::from_slice(&read.map_err(|e| unreadable(&e))?)
                .map_err(|e| unreadable(&e))?,
        };
        if json["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(unreadable(&"a newer Davy wrote it; upgrade this one"));
        }
        serde_json::from_value(json).map_err(|cause| unreadable(&cause))
    }

    /// Waits for the home's lock, then reads the pins. Fails if the keys have changed meanwhile.
    pub(crate) fn lock(&self) -> Result<Locked<'_>> {
        let _lock = lock(&self.folder)?;
        self.check_keys()?;
        Ok(Locked { home: self, pins: self.pins()?, _lock })
    }
}

impl Pins {
    /// Finds the name and the pin of one of this owner's tables, by its id.
    pub fn own(&self, table: Id) -> Option<(&String, &Pin)> {
        let table = table.to_string();
        self.tables.iter().find(|(_, pin)| pin.table == table && pin.invitation.is_none())
    }
}

impl Locked<'_> {
    pub fn save(&self) -> Result<()> {
        let path = self.home.folder.join(PINS_FILE);
        let save = || replace(&path, &serde_json::to_vec_pretty(&self.pins)?);
        save().map_err(|cause| Error::unwritable(&path, cause))
    }
}

impl Pin {
    /// Pins the version that `head` names.
    pub fn new(table: Id, head: &Head) -> Self {
        let Parent { id, size, digest } = &head.manifest;
        Self {
            table: table.to_string(),
            version: head.version,
            manifest: hex::encode(id),
            size: *size,
            digest: hex::encode(digest),
            oldest: head.oldest,
            announced: 0,
            invitation: None,
        }
    }

    pub fn table(&self) -> Result<Id> {
        self.table.parse().map_err(|_| damaged())
    }

    pub fn next_version(&self) -> Result<u64> {
        self.version.checked_add(1).ok_or_else(damaged)
    }

    pub fn manifest(&self) -> Result<Parent> {
        let bytes = |text| hex::decode(text).map_err(|_| damaged());
        Ok(Parent { id: bytes(&self.manifest)?, size: self.size, digest: bytes(&self.digest)? })
    }

    /// Returns the head that announces this version, dated now.
    pub fn head(&self, name: &str) -> Result<Head> {
        let written_at = chrono::Utc::now().timestamp_micros();
        Ok(Head {
            name: name.to_owned(),
            version: self.version,
            manifest: self.manifest()?,
            oldest: self.oldest,
            written_at,
        })
    }

    /// Returns whether `head` names the same manifest, and the same oldest version.
    pub fn is(&self, head: &Head) -> bool {
        self.digest == hex::encode(&head.manifest.digest) && self.oldest == head.oldest
    }

    /// Returns whether `head` has a later version, or the same one after a later vacuum.
    pub fn is_behind(&self, head: &Head) -> bool {
        (self.version, self.oldest) < (head.version, head.oldest)
    }
}

pub(super) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK_FILE);
    File::create(&path)
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|cause| Error::unwritable(&path, cause))
}

fn damaged() -> Error {
    Error::environment("the home's list of tables is damaged".to_owned())
}
