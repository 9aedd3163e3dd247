//! What a home needs, besides its own keys, to find and open a log or a table.

use davy_wire::{Id, ObjectName};

use crate::keyring::Keyring;
use crate::keys::{EpochKey, OwnerId, RootSecret, TableKey};

/// Where a log is, and whose it is.
#[derive(Debug, Clone)]
pub struct LogAccess {
    /// The folder of its entries.
    pub folder: ObjectName,
    /// The owner's present key, and then the retired ones. Never empty.
    pub(crate) owners: Vec<OwnerId>,
    /// The keys of the epochs before this home joined, if it was given the history.
    pub(crate) earlier_epochs: Vec<EpochKey>,
    /// The table's keys in format 1, newest first.
    pub(crate) table_keys: Vec<TableKey>,
}

/// Where a table is, and whose it is.
#[derive(Debug, Clone)]
pub struct Access {
    /// The folder of all the owner's tables.
    pub owner_folder: ObjectName,
    pub table: Id,
    pub log: LogAccess,
}

impl LogAccess {
    /// Returns the access to the log of an owner's own names for its tables.
    pub fn names(keyring: &Keyring) -> Self {
        Self::new(keyring.folder().folder("names"), owners(keyring))
    }

    /// Returns the owner's present key.
    pub fn owner(&self) -> OwnerId {
        self.owners[0]
    }

    /// Returns how many rotations ago `key` was the owner's, or `None` if it is not known to have been.
    pub fn age_of(&self, key: OwnerId) -> Option<usize> {
        self.owners.iter().position(|owner| *owner == key)
    }

    fn new(folder: ObjectName, owners: Vec<OwnerId>) -> Self {
        Self { folder, owners, earlier_epochs: Vec::new(), table_keys: Vec::new() }
    }
}

impl Access {
    pub fn own(keyring: &Keyring, table: Id) -> Self {
        let mut own = Self::new(keyring.folder(), table, owners(keyring));
        own.log.table_keys = keyring.newest_first().map(|secret| secret.table_key(table)).collect();
        own
    }

    /// Returns the folder of the table's files and manifests.
    pub fn folder(&self) -> ObjectName {
        self.owner_folder.child(self.table)
    }

    pub(crate) fn new(owner_folder: ObjectName, table: Id, owners: Vec<OwnerId>) -> Self {
        let log = LogAccess::new(owner_folder.folder("logs").child(table), owners);
        Self { owner_folder, table, log }
    }
}

fn owners(keyring: &Keyring) -> Vec<OwnerId> {
    keyring.newest_first().map(RootSecret::owner).collect()
}
