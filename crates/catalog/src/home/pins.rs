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

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pins {
    format: u32,
    pub tables: BTreeMap<String, Pin>,
    /// The ids of dropped tables, which a store must not bring back.
    pub dropped: BTreeSet<String>,
    /// The ids of tables that were shared without leave to reveal a group of exposed columns, each
    /// with how many secrets the home had. A rotation ends the sharing.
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
    /// How many secrets the home had when it wrote this pin's head to the store; 0 if it has not.
    pub announced: usize,
    /// For another owner's table, the invitation, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<String>,
}

/// The right to move pins. While it lives, no other process has it.
pub(crate) struct Locked<'a> {
    home: &'a Home,
    pub pins: Pins,
    _lock: File,
}

impl Home {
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

    pub(crate) fn lock(&self) -> Result<Locked<'_>> {
        let _lock = lock(&self.folder)?;
        self.check_keys()?;
        Ok(Locked { home: self, pins: self.pins()?, _lock })
    }
}

impl Pins {
    /// One of this owner's tables, by its id.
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

    /// Whether a head names this very version, with this much history.
    pub fn is(&self, head: &Head) -> bool {
        self.digest == hex::encode(&head.manifest.digest) && self.oldest == head.oldest
    }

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
