//! Heads: telling the store which version is current, and learning it from there.

use davy_host::StoreError;
use davy_sealed::Violation;
use davy_sealed::head::{Head, MAX_LEN};
use davy_sealed::invitation::Access;
use davy_wire::{Id, ObjectName};

use super::Catalog;
use crate::error::refuse;
use crate::home::{Locked, Pin, Pins};
use crate::{Error, Result};

pub fn object(owner_folder: &ObjectName, table: Id) -> ObjectName {
    owner_folder.folder("heads").child(table)
}

impl Catalog {
    /// Moves this home's pins forward to what the store's heads say, and returns the tables that
    /// moved. This is how a restored home finds its tables.
    pub async fn catch_up(&self) -> Result<Vec<String>> {
        let mut locked = self.home.lock()?;
        let (mut ahead, unopened) = self.heads_ahead(&locked.pins).await?;
        // Should a store keep a dropped table's head, its later namesake wins.
        ahead.sort_by_key(|(_, head)| head.written_at);
        let announced = self.home.keys.newest_first().len();
        let moved = ahead
            .iter()
            .map(|(table, head)| (head.name.clone(), Pin { announced, ..Pin::new(*table, head) }));
        let moved: std::collections::BTreeMap<_, _> = moved.collect();
        if !moved.is_empty() {
            locked.pins.tables.extend(moved.clone());
            locked.save()?;
        }
        unopened.map_or(Ok(moved.into_keys().collect()), Err)
    }

    /// Adds a new root secret, under which everything is sealed and signed from now on. This
    /// catalog can commit nothing afterwards.
    pub async fn rotate(&self) -> Result<()> {
        self.check_caught_up(&self.home.pins()?).await?;
        let rotated = Self::new(self.home.rotate()?, self.store.clone());
        rotated.announce(&mut rotated.home.lock()?).await
    }

    /// A backup finds tables by their heads, so none may be owed when it is made.
    pub async fn back_up(&self, to: &std::path::Path) -> Result<()> {
        self.announce(&mut self.home.lock()?).await?;
        self.home.back_up(to)
    }

    /// Writes each head that the store is owed.
    pub(super) async fn announce(&self, locked: &mut Locked<'_>) -> Result<()> {
        let (secrets, mut changed) = (self.home.keys.newest_first().len(), false);
        for (name, pin) in &mut locked.pins.tables {
            if pin.invitation.is_none() && pin.announced != secrets {
                self.check_not_behind(name, pin).await?;
                let head = pin.head(name)?.seal(self.home.secret(), pin.table()?);
                self.store.put(&object(&self.home.keys.folder(), pin.table()?), head).await?;
                (pin.announced, changed) = (secrets, true);
            }
        }
        if changed { locked.save() } else { Ok(()) }
    }

    /// The pin of another owner's table, moved to its head if that is no step back.
    pub(super) async fn follow(&self, name: &str, pin: Pin) -> Result<Pin> {
        let head = self.head(&self.access(&pin)?).await.map_err(|error| match error {
            Error::Integrity(cause) => Error::Integrity(format!(
                "{cause}; perhaps the owner of {name} has dropped it or rotated keys"
            )),
            other => other,
        })?;
        if pin.is(&head) {
            return Ok(pin);
        }
        if !pin.is_behind(&head) {
            return Err(Error::Integrity(format!(
                "the store shows version {} of the table {name}, after this home has seen version {}",
                head.version, pin.version
            )));
        }
        let mut locked = self.home.lock()?;
        let Some(current) =
            locked.pins.tables.get_mut(name).filter(|current| current.invitation == pin.invitation)
        else {
            return Err(Error::Conflict(name.to_owned()));
        };
        if current.is_behind(&head) {
            *current = Pin { invitation: pin.invitation.clone(), ..Pin::new(pin.table()?, &head) };
        }
        let current = current.clone();
        locked.save().map(|()| current)
    }

    /// Another copy of this home may have committed since this one was made.
    pub(super) async fn check_not_behind(&self, name: &str, pin: &Pin) -> Result<()> {
        match self.head(&self.access(pin)?).await {
            Ok(head) if pin.is_behind(&head) => behind(name),
            Ok(_) | Err(Error::Integrity(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn check_caught_up(&self, pins: &Pins) -> Result<()> {
        match self.heads_ahead(pins).await? {
            (_, Some(unopened)) => Err(unopened),
            (ahead, None) => ahead.first().map_or(Ok(()), |(_, head)| behind(&head.name)),
        }
    }

    pub(super) async fn head(&self, access: &Access) -> Result<Head> {
        let object = object(&access.folder, access.table);
        let stored = self.store.read(&object, 0..MAX_LEN).await?;
        Ok(Head::open(&stored, access.owner, &access.keys[0], access.table)
            .map_err(|_| Violation::Changed(object))?)
    }

    /// The tables of this owner that have a head in the store.
    pub(super) async fn headed(&self) -> Result<Vec<Id>> {
        Ok(self
            .store
            .list(&self.home.keys.folder().folder("heads"))
            .await?
            .iter()
            .filter_map(ObjectName::id)
            .collect())
    }

    /// The heads that know more than `pins`, and an error for one that no key of this home opens.
    async fn heads_ahead(&self, pins: &Pins) -> Result<(Vec<(Id, Head)>, Option<Error>)> {
        let (mut ahead, mut unopened) = (Vec::new(), None);
        for table in self
            .headed()
            .await?
            .into_iter()
            .filter(|table| !pins.dropped.contains(&table.to_string()))
        {
            let object = object(&self.home.keys.folder(), table);
            let stored = match self.store.read(&object, 0..MAX_LEN).await {
                Err(StoreError::Missing(_)) => continue,
                read => read?,
            };
            let mut opened =
                self.home.keys.newest_first().map(|secret| {
                    Head::open(&stored, secret.owner(), &secret.table_key(table), table)
                });
            match opened.next() {
                Some(Ok(head)) => {
                    let is_news = |pin: &Pin| {
                        pin.invitation.is_none()
                            && pin.table().is_ok_and(|id| id == table)
                            && pin.is_behind(&head)
                    };
                    ahead.extend(
                        pins.tables
                            .get(&head.name)
                            .is_none_or(is_news)
                            .then(|| (table, head.clone())),
                    );
                }
                // A retired secret may have been stolen, so what it signs says nothing.
                _ if opened.any(|older| older.is_ok()) => {}
                _ => {
                    unopened = Some(Error::Integrity(format!(
                        "{object} is damaged, or is under a newer key than this home has; if keys were rotated, restore the latest backup"
                    )))
                }
            }
        }
        Ok((ahead, unopened))
    }
}

fn behind(name: &str) -> Result<()> {
    refuse!(
        "the store has a later version of the table {name} than this home knows, so nothing was changed; run `davy key catch-up`"
    )
}
