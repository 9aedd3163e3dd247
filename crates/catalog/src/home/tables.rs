//! The home's list of tables. This is a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;

use davy_error::{Error, Result};
use davy_sealed::released::{Head, Parent};
use davy_wire::Id;
use serde::{Deserialize, Serialize};

use super::{Home, lock, replace};

pub(super) const TABLES_FILE: &str = "tables.json";
const FORMAT: u64 = 2;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tables {
    format: u64,
    /// The stores in which this owner has a log of names, by the id of that log.
    #[serde(default)]
    pub stores: BTreeMap<String, KnownStore>,
    /// The invitation to each table of another owner, in hexadecimal, by the table's name here.
    #[serde(default)]
    pub invitations: BTreeMap<String, String>,
    /// The tables that this home knows from format 1.
    #[serde(rename = "tables")]
    pub released: BTreeMap<String, ReleasedPin>,
    /// The ids of tables that were dropped in format 1, which a store must not bring back.
    #[serde(rename = "dropped")]
    pub released_dropped: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct KnownStore {
    /// Where the store was last found.
    pub address: String,
    /// The entry of the log of names that `names` is up to.
    pub as_of: u64,
    /// The id of each table, by its name.
    pub names: BTreeMap<String, String>,
}

/// Names the one manifest that is the current version of a table in format 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReleasedPin {
    pub table: String,
    pub version: u64,
    manifest: String,
    size: u64,
    digest: String,
    /// The first version that has not been vacuumed.
    pub oldest: u64,
    /// For another owner's table, the invitation, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<String>,
}

impl Home {
    pub(crate) fn tables(&self) -> Result<Tables> {
        let path = self.folder.join(TABLES_FILE);
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::environment(format!("cannot read {}: {cause}", path.display()))
        };
        let json: serde_json::Value = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Tables::default()),
            read => serde_json::from_slice(&read.map_err(|e| unreadable(&e))?)
                .map_err(|e| unreadable(&e))?,
        };
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            return Err(unreadable(&"a newer Davy wrote it; upgrade this one"));
        }
        serde_json::from_value(json).map_err(|cause| unreadable(&cause))
    }

    /// Changes the list under the home's lock, and saves it in the current format unless `change`
    /// fails. A release that knows only an older format then refuses the home.
    pub(crate) fn change_tables<T>(
        &self,
        change: impl FnOnce(&mut Tables) -> Result<T>,
    ) -> Result<T> {
        let (_lock, path) = (lock(&self.folder)?, self.folder.join(TABLES_FILE));
        let mut tables = Tables { format: FORMAT, ..self.tables()? };
        let changed = change(&mut tables)?;
        let save = || replace(&path, &serde_json::to_vec_pretty(&tables)?);
        save().map(|()| changed).map_err(|cause| Error::unwritable(&path, cause))
    }
}

impl Tables {
    /// Returns the store that was last found at `address`, after the id of its log of names.
    pub fn store_at(&self, address: &str) -> Option<(&String, &KnownStore)> {
        self.stores.iter().find(|(_, store)| store.address == address)
    }

    /// Forgets the pin that one of this owner's tables had in format 1.
    pub fn forget_released(&mut self, table: Id) {
        self.released.retain(|_, pin| pin.invitation.is_some() || pin.table != table.to_string());
    }
}

impl ReleasedPin {
    /// Pins the version that `head` names.
    pub fn new(table: Id, head: &Head, invitation: Option<String>) -> Self {
        let Parent { id, size, digest } = &head.manifest;
        Self {
            table: table.to_string(),
            version: head.version,
            manifest: hex::encode(id),
            size: *size,
            digest: hex::encode(digest),
            oldest: head.oldest,
            invitation,
        }
    }

    /// Returns a head that says what the pin does, with no name or date.
    pub fn head(&self) -> Result<Head> {
        let bytes = |text| hex::decode(text).map_err(|_| super::damaged());
        let manifest =
            Parent { id: bytes(&self.manifest)?, size: self.size, digest: bytes(&self.digest)? };
        Ok(Head { version: self.version, manifest, oldest: self.oldest, ..Head::default() })
    }
}
