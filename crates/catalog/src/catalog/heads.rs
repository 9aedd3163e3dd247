//! Reads and writes heads.
//!
//! A head is an owner's signed statement, kept in the store, of a table's current version. To
//! *announce* a version is to write its head. A store can show an old head, so a head only ever
//! moves a pin forward.

use std::collections::{BTreeMap, HashMap};

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::Violation;
use davy_sealed::head::{Head, MAX_LEN};
use davy_sealed::invitation::Access;
use davy_sealed::keys::RootSecret;
use davy_store::StoreError;
use davy_wire::{Id, ObjectName};

use super::Catalog;
use super::manifests::manifest_of;
use crate::home::{Locked, Pin, Pins};

/// An error for each table whose head no key of this home opens.
pub(super) type Unopened = HashMap<Id, Error>;

/// Returns the name of a table's head.
pub(super) fn object(owner_folder: &ObjectName, table: Id) -> ObjectName {
    owner_folder.folder("heads").child(table)
}

impl Catalog {
    /// Returns the tables whose latest version a backup or a colleague would not find.
    pub fn unannounced(&self) -> Result<Vec<String>> {
        Ok(self
            .home
            .pins()?
            .tables
            .into_iter()
            .filter(|(_, pin)| self.is_unannounced(pin))
            .map(|(name, _)| name)
            .collect())
    }

    /// Writes the heads of this owner's `chosen` tables. A failure does not stop the others.
    /// Returns the errors by table name.
    pub(super) async fn announce(
        &self,
        locked: &mut Locked<'_>,
        chosen: impl Fn(&str, &Pin) -> bool,
    ) -> Result<BTreeMap<String, Error>> {
        let (mut failed, mut changed) = (BTreeMap::new(), false);
        for (name, pin) in &mut locked.pins.tables {
            if pin.invitation.is_some() || !chosen(name, pin) {
                continue;
            }
            match self.write_head(name, pin).await {
                Ok(()) => (pin.announced, changed) = (self.home.keys.newest_first().len(), true),
                Err(error) => drop(failed.insert(name.clone(), error)),
            }
        }
        if changed {
            locked.save()?;
        }
        Ok(failed)
    }

    /// Writes one table's head, unless it has been announced already.
    pub(super) async fn announce_one(&self, locked: &mut Locked<'_>, table: &str) -> Result<()> {
        let failed =
            self.announce(locked, |name, pin| name == table && self.is_unannounced(pin)).await?;
        failed.into_values().next().map_or(Ok(()), Err)
    }

    /// Returns whether this home has yet to write the pin's head under its newest secret.
    pub(super) fn is_unannounced(&self, pin: &Pin) -> bool {
        pin.invitation.is_none() && pin.announced != self.home.keys.newest_first().len()
    }

    async fn write_head(&self, name: &str, pin: &Pin) -> Result<()> {
        // A store that lacks the manifest is the wrong store, and must not get a head.
        let manifest = manifest_of(&self.access(pin)?, &pin.manifest()?)?;
        self.store
            .size(&manifest)
            .await
            .map_err(|error| self.name_missing_version(name, pin.version, error.into()))?;
        self.check_not_behind(name, pin).await?;
        let head = pin.head(name)?.seal(self.home.secret(), pin.table()?);
        Ok(self.store.put(&object(&self.home.keys.folder(), pin.table()?), head).await?)
    }

    /// Moves the pin of another owner's table forward to its head, and returns the pin. A head that
    /// is older than the pin is an integrity error.
    pub(super) async fn follow(&self, name: &str, pin: Pin) -> Result<Pin> {
        let head = self.head(&self.access(&pin)?).await.map_err(|error| match error {
            _ if error.is(Kind::Integrity) => Error::integrity(format!(
                "{}; perhaps the owner of {name} has dropped it or rotated keys",
                error.message()
            )),
            other => other,
        })?;
        if pin.is(&head) {
            return Ok(pin);
        }
        if !pin.is_behind(&head) {
            return Err(Error::integrity(format!(
                "the store shows version {} of the table {name}, after this home has seen version {}",
                head.version, pin.version
            )));
        }
        let mut locked = self.home.lock()?;
        let Some(current) =
            locked.pins.tables.get_mut(name).filter(|current| current.invitation == pin.invitation)
        else {
            return Err(super::conflict(name));
        };
        if current.is_behind(&head) {
            *current = Pin { invitation: pin.invitation.clone(), ..Pin::new(pin.table()?, &head) };
        }
        let current = current.clone();
        locked.save().map(|()| current)
    }

    /// Fails if the table's head is ahead of `pin`, or is under a key that this home lacks. Either
    /// means that another copy of this home has been used since.
    pub(super) async fn check_not_behind(&self, name: &str, pin: &Pin) -> Result<()> {
        match self.own_head(pin.table()?).await? {
            Some(head) if pin.is_behind(&head) => behind(name),
            _ => Ok(()),
        }
    }

    /// Fails if another copy of this home has made a table called `name`.
    pub(super) async fn check_name_is_free(&self, name: &str, pins: &Pins) -> Result<()> {
        let unknown =
            self.tables_with_heads().await?.into_iter().filter(|table| pins.own(*table).is_none());
        let (ahead, _) = self.heads_ahead(pins, unknown.collect()).await?;
        if ahead.iter().any(|(_, head)| head.name == name) { behind(name) } else { Ok(()) }
    }

    /// Fails if any head is ahead of `pins`. Returns the errors of the heads that do not open.
    pub(super) async fn check_caught_up(&self, pins: &Pins) -> Result<Unopened> {
        let (ahead, unopened) = self.heads_ahead(pins, self.tables_with_heads().await?).await?;
        ahead.first().map_or(Ok(()), |(_, head)| behind(&head.name)).map(|()| unopened)
    }

    /// Reads a table's head, and checks its owner's signature.
    pub(super) async fn head(&self, access: &Access) -> Result<Head> {
        let object = object(&access.folder, access.table);
        let stored = self.store.read(&object, 0..MAX_LEN).await?;
        Ok(Head::open(&stored, access.owner, &access.keys[0], access.table)
            .map_err(|_| Violation::Changed(object))?)
    }

    /// Returns the ids of this owner's tables that have a head in the store.
    pub(super) async fn tables_with_heads(&self) -> Result<Vec<Id>> {
        Ok(self
            .store
            .list(&self.home.keys.folder().folder("heads"))
            .await?
            .iter()
            .filter_map(ObjectName::id)
            .collect())
    }

    /// Reads the heads of `tables`. Returns those that are ahead of `pins` or have no pin, and the
    /// errors of those that do not open. Dropped tables are skipped.
    pub(super) async fn heads_ahead(
        &self,
        pins: &Pins,
        tables: Vec<Id>,
    ) -> Result<(Vec<(Id, Head)>, Unopened)> {
        let (mut ahead, mut unopened) = (Vec::new(), Unopened::new());
        for table in tables.into_iter().filter(|table| !pins.dropped.contains(&table.to_string())) {
            match self.own_head(table).await {
                Ok(Some(head)) if pins.own(table).is_none_or(|(_, pin)| pin.is_behind(&head)) => {
                    ahead.push((table, head))
                }
                Ok(_) => {}
                Err(error) if error.is(Kind::Integrity) => drop(unopened.insert(table, error)),
                Err(error) => return Err(error),
            }
        }
        Ok((ahead, unopened))
    }

    /// Reads the head of one of this owner's tables. Returns `None` if there is none, or if it is
    /// signed with a retired secret, which may have been stolen.
    async fn own_head(&self, table: Id) -> Result<Option<Head>> {
        let object = object(&self.home.keys.folder(), table);
        let stored = match self.store.read(&object, 0..MAX_LEN).await {
            Err(StoreError::Missing(_)) => return Ok(None),
            read => read?,
        };
        let open = |secret: &RootSecret| {
            Head::open(&stored, secret.owner(), &secret.table_key(table), table).ok()
        };
        match self.home.keys.newest_first().map(open).enumerate().find(|(_, head)| head.is_some()) {
            Some((age, head)) => Ok(head.filter(|_| age == 0)),
            None => Err(Error::integrity(format!(
                "no key of this home opens {object}; if keys were rotated, restore the latest backup, \
                 and if not, remove that object and run `davy key backup`"
            ))),
        }
    }
}

/// Fails, and tells the user to catch up.
fn behind(name: &str) -> Result<()> {
    refuse!(
        "the store has a later version of the table {name} than this home knows, so nothing was changed; run `davy key catch-up`"
    )
}
