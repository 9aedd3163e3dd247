//! What each name stands for in this home, as far as it knows without asking the store.
//!
//! A name is that of an accepted invitation, or else is in the owner's log of names, or else has a
//! pin of format 1. If two tables would have one name, the later gets a suffix, so neither is hidden.

use std::collections::{BTreeMap, HashMap};

use davy_error::{Error, Result, refuse};
use davy_sealed::access::Access;
use davy_sealed::invitation;
use davy_sealed::keys::OwnerId;
use davy_tables::{Table, no_such_table};
use davy_wire::{Id, ObjectName};

use super::Catalog;
use crate::home::{ReleasedPin, Tables, damaged};
use crate::log::{Log, Subject};

/// One table, under its name in this home.
#[derive(Clone)]
pub(super) struct Listed {
    pub name: String,
    pub access: Access,
    pub is_own: bool,
    /// Whether the table is known to have a log.
    pub is_logged: bool,
    /// What the home saw of the table in format 1.
    pub released: Option<ReleasedPin>,
}

/// A [`Listed`], before any key is derived or any invitation opened.
struct Listing {
    /// The id of one of this owner's tables, or else the invitation, in hexadecimal.
    source: String,
    is_own: bool,
    is_logged: bool,
    released: Option<ReleasedPin>,
}

impl Catalog {
    /// Returns the name and the id of each table.
    pub fn ids(&self) -> Result<Vec<(String, Id)>> {
        Ok(self
            .all_listed()?
            .into_iter()
            .map(|listed| (listed.name, listed.access.table))
            .collect())
    }

    /// Returns the newest version of a table that this home has seen.
    pub fn known_version(&self, name: &str) -> Result<Option<u64>> {
        self.listed(name)?.map_or(Ok(None), |listed| self.seen_version(&listed))
    }

    /// Returns whether the table is this owner's, rather than a colleague's.
    pub fn owns(&self, table: &Table) -> Result<bool> {
        let listed = self.listed(&table.manifest.name)?;
        Ok(listed.is_some_and(|listed| listed.is_own && listed.access.table == table.id))
    }

    /// Returns the owner of a named table and that owner's folder, or `None` if it has been dropped.
    pub fn owner_of(&self, table: &Table) -> Option<(OwnerId, ObjectName)> {
        let Listed { access, .. } = self.listed(&table.manifest.name).ok()??;
        (access.table == table.id).then(|| (access.log.owner(), access.owner_folder))
    }

    /// Returns the folder of the owner of the table with this id, or else this owner's.
    pub fn owner_folder(&self, table: Id) -> Result<ObjectName> {
        let listings = directory(self.home.tables()?, self.store.address()).into_iter();
        for shared in listings.filter(|(_, listing)| !listing.is_own) {
            let Listed { access, .. } = self.resolve(shared)?;
            if access.table == table {
                return Ok(access.owner_folder);
            }
        }
        Ok(self.home.keys.folder())
    }

    pub(super) fn listed(&self, name: &str) -> Result<Option<Listed>> {
        let listing = directory(self.home.tables()?, self.store.address()).remove_entry(name);
        listing.map(|listing| self.resolve(listing)).transpose()
    }

    pub(super) fn all_listed(&self) -> Result<Vec<Listed>> {
        self.all_listed_in(self.home.tables()?)
    }

    pub(super) fn all_listed_in(&self, tables: Tables) -> Result<Vec<Listed>> {
        let listings = directory(tables, self.store.address()).into_iter();
        listings.map(|listing| self.resolve(listing)).collect()
    }

    /// Describes one of this owner's tables that has a log, or is about to.
    pub(super) fn own(&self, name: &str, table: Id) -> Listed {
        let access = Access::own(&self.home.keys, table);
        Listed { name: name.to_owned(), access, is_own: true, is_logged: true, released: None }
    }

    pub(super) fn log_of(&self, listed: &Listed) -> Log<'_> {
        let subject = if listed.is_own { Subject::Own } else { Subject::Shared };
        self.log(listed.log_id(), listed.access.log.clone(), subject(listed.name.clone()))
    }

    pub(super) fn seen_version(&self, listed: &Listed) -> Result<Option<u64>> {
        let pinned = self.log_of(listed).pinned()?.map(|entry| entry.version);
        Ok(pinned.or(listed.released.as_ref().map(|pin| pin.version)))
    }

    /// Returns the addresses of the other stores in which this owner has tables.
    pub(super) fn other_stores(&self) -> Result<Vec<String>> {
        let stores =
            self.home.tables()?.stores.into_values().filter(|store| !store.names.is_empty());
        Ok(stores
            .map(|store| store.address)
            .filter(|other| other != self.store.address())
            .collect())
    }

    /// Fails if this owner has never had a table in the store, but has some in another. Work on all
    /// its tables would then only seem to be done.
    pub(super) fn check_store_is_meant(&self) -> Result<()> {
        let is_used = self.home.tables()?.store_at(self.store.address()).is_some()
            || self.all_listed()?.iter().any(|listed| listed.is_own);
        match self.other_stores()?.first() {
            Some(other) if !is_used => refuse!(
                "this home has no table in the store {}, but has some in {other}; check --store",
                self.store
            ),
            _ => Ok(()),
        }
    }

    /// Returns the error for an unknown name, which says so if another store has such a table.
    pub(super) fn no_such_table(&self, name: &str) -> Error {
        let stores = self.home.tables().map(|tables| tables.stores).unwrap_or_default();
        let mut others = stores.values().filter(|store| store.address != self.store.address());
        match others.find(|store| store.names.contains_key(name)) {
            None => no_such_table(name),
            Some(other) => Error::analysis(format!(
                "there is no table {name} in the store {}; this home last saw one in {}",
                self.store, other.address
            ))
            .with_class("TABLE_OR_VIEW_NOT_FOUND"),
        }
    }

    fn resolve(&self, (name, listing): (String, Listing)) -> Result<Listed> {
        let Listing { source, is_own, is_logged, released } = listing;
        let keys = &self.home.keys;
        let access = match is_own {
            true => source.parse().ok().map(|table| Access::own(keys, table)),
            false => (hex::decode(source).ok())
                .and_then(|bytes| Some(invitation::accept(keys, &bytes)?.access)),
        };
        Ok(Listed { name, access: access.ok_or_else(damaged)?, is_own, is_logged, released })
    }
}

impl Listed {
    /// Returns the id under which the home keeps the table's pin. Whoever writes an invitation can
    /// put any table's id in it, so a shared table's depends on its owner too.
    pub fn log_id(&self) -> Id {
        if self.is_own {
            return self.access.table;
        }
        let log = &self.access.log;
        let hash = blake3::hash(&[&log.owner().0[..], log.folder.as_str().as_bytes()].concat());
        Id(*hash.as_bytes().first_chunk().expect("16 of 32 bytes"))
    }
}

fn directory(mut tables: Tables, address: &str) -> BTreeMap<String, Listing> {
    let here = tables.stores.values_mut().find(|store| store.address == address);
    let names = here.map(|store| std::mem::take(&mut store.names)).unwrap_or_default();
    let (mut all, mut own_released) = (BTreeMap::new(), HashMap::new());
    let shared = |source, released: Option<ReleasedPin>| Listing {
        source,
        is_own: false,
        is_logged: released.is_none(),
        released,
    };
    for (name, pin) in tables.released {
        match pin.invitation.clone() {
            Some(invitation) => drop(all.insert(name, shared(invitation, Some(pin)))),
            None => drop(own_released.insert(pin.table.clone(), (name, pin))),
        }
    }
    all.extend(tables.invitations.into_iter().map(|(name, bytes)| (name, shared(bytes, None))));

    let mut add_own = |name: String, source: String, is_logged, released| {
        let name = if all.contains_key(&name) { suffixed(&name, &source) } else { name };
        all.insert(name, Listing { source, is_own: true, is_logged, released });
    };
    for (name, table) in names {
        let released = own_released.remove(&table).map(|(_, pin)| pin);
        add_own(name, table, true, released);
    }
    for (table, (name, pin)) in own_released {
        add_own(name, table, false, Some(pin));
    }
    all
}

/// Returns the name of a table whose own name another has.
pub(super) fn suffixed(name: &str, table: &str) -> String {
    format!("{name}_{table:.8}")
}
