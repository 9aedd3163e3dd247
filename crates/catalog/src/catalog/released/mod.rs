//! Reads tables that are still in format 1, and [gives each a log](migrate).
//!
//! Such a table has a pin in the home's list and a head in the store. Each of its manifests has the
//! hash of the one before, which shows whether one version comes from another.

mod migrate;

use davy_error::{Error, Kind, Result};
use davy_sealed::Violation;
use davy_sealed::access::Access;

use davy_sealed::manifest::MAX_LEN;
use davy_sealed::released::{self, MAX_HEAD_LEN, Parent, ReleasedManifest};
use davy_store::StoreError;
use davy_wire::{Id, ObjectName};

use super::Catalog;
use super::directory::{Listed, suffixed};
use crate::home::ReleasedPin;
use crate::log::Head;

impl Catalog {
    /// Moves a table's pin forward to its head, and returns where the table stands.
    pub(super) async fn follow_released(
        &self,
        listed: &Listed,
        pin: &ReleasedPin,
    ) -> Result<released::Head> {
        let (pinned, name) = (pin.head()?, &listed.name);
        let head = match self.released_head(&listed.access).await {
            Ok(Some(head)) => head,
            Err(error) if !error.is(Kind::Integrity) => return Err(error),
            // The owner's pin was the commit, and its head only a copy.
            _ if listed.is_own => return Ok(pinned),
            _ => {
                return Err(Error::integrity(format!(
                    "the store has no authentic {}; perhaps the owner of {name} has dropped it or \
                     rotated keys",
                    head_object(&listed.access)
                )));
            }
        };
        if listed.is_own && head.version < pinned.version {
            return self.check_descends(listed, &pinned, &head).await.map(|()| pinned);
        }
        self.check_descends(listed, &head, &pinned).await?;
        if (head.version, head.oldest) <= (pinned.version, pinned.oldest) {
            return Ok(pinned);
        }
        let moved = ReleasedPin::new(listed.access.table, &head, pin.invitation.clone());
        self.home.change_tables(|tables| {
            tables
                .released
                .values_mut()
                .filter(|now| *now == pin)
                .for_each(|now| *now = moved.clone());
            Ok(head)
        })
    }

    /// Fails unless the log that `head` ends was started from the pinned version, or a later one.
    pub(super) async fn check_migrated(
        &self,
        listed: &Listed,
        pin: &ReleasedPin,
        head: &Head,
    ) -> Result<()> {
        if head.entry.charter.is_dropped {
            return Ok(());
        }
        let (last, oldest) =
            (head.terms().released.clone().unwrap_or_default(), head.terms().oldest);
        let start = released::Head {
            version: last.version,
            manifest: last.manifest,
            oldest,
            ..<_>::default()
        };
        self.check_descends(listed, &start, &pin.head()?).await
    }

    /// Pins each of this owner's tables that has a head in the store and is not yet known, as a
    /// restored home must. Returns an error for each head that no key of this home opens.
    pub(super) async fn adopt_released(&self) -> Result<Vec<Error>> {
        let (mut found, mut unopened) = (Vec::new(), Vec::new());
        let (known, dropped) = (self.all_listed()?, self.home.tables()?.released_dropped);
        for table in self.tables_with_heads().await? {
            let is_known = known.iter().any(|listed| listed.is_own && listed.access.table == table);
            if is_known || dropped.contains(&table.to_string()) {
                continue;
            }
            match self.released_head(&Access::own(&self.home.keys, table)).await {
                Ok(head) => found.extend(head.map(|head| (table, head))),
                Err(error) if error.is(Kind::Integrity) => unopened.push(error),
                Err(error) => return Err(error),
            }
        }
        if found.is_empty() {
            return Ok(unopened);
        }
        found.sort_by_key(|(_, head)| std::cmp::Reverse(head.written_at));
        self.home.change_tables(|tables| {
            for (table, head) in found {
                let (pin, mut name) = (ReleasedPin::new(table, &head, None), head.name);
                if tables.released.contains_key(&name) {
                    name = suffixed(&name, &pin.table);
                }
                if !tables
                    .released
                    .values()
                    .any(|known| known.invitation.is_none() && known.table == pin.table)
                {
                    tables.released.insert(name, pin);
                }
            }
            Ok(unopened)
        })
    }

    /// Reads a table's head, or the marker in its place. Returns `None` if there is none, or if it
    /// is signed with a retired secret, which may have been stolen.
    pub(super) async fn released_head(&self, access: &Access) -> Result<Option<released::Head>> {
        let object = head_object(access);
        let stored = match self.store.read(&object, 0..MAX_HEAD_LEN).await {
            Err(StoreError::Missing(_)) => return Ok(None),
            read => read?,
        };
        match released::Head::open(&stored, access) {
            Ok((head, signer)) => Ok((signer == access.log.owner()).then_some(head)),
            Err(_) => Err(Error::integrity(format!(
                "no key of this home opens {object}; if keys were rotated, restore the latest backup, \
                 and if not, remove that object"
            ))),
        }
    }

    /// Reads the manifest of `version`, checks it against `pin`, and decrypts it.
    pub(super) async fn released_manifest(
        &self,
        listed: &Listed,
        pin: &Parent,
        version: u64,
    ) -> Result<ReleasedManifest> {
        let read = async {
            let object = manifest_object(&listed.access, pin)?;
            // Format 1 had no limit, but another owner's word is not taken for a size.
            let size = if listed.is_own { pin.size } else { pin.size.min(MAX_LEN) };
            let sealed = self.store.read(&object, 0..size.saturating_add(1)).await?;
            let opened = ReleasedManifest::open(&sealed, pin, &listed.access);
            Ok(opened.map_err(|_| Violation::Changed(object))?)
        };
        read.await.map_err(|error| self.lacks_version(listed, version, error))
    }

    /// Returns the ids of this owner's tables that have a head or a marker in the store.
    pub(super) async fn tables_with_heads(&self) -> Result<Vec<Id>> {
        let heads = self.store.list(&self.home.keys.folder().folder("heads")).await?;
        Ok(heads.iter().filter_map(ObjectName::id).collect())
    }

    /// Fails unless `later` is `earlier` or comes from it, as far as the kept manifests can show.
    async fn check_descends(
        &self,
        listed: &Listed,
        later: &released::Head,
        earlier: &released::Head,
    ) -> Result<()> {
        let (mut version, mut pin) = (later.version, later.manifest.clone());
        while version > earlier.version {
            if version < later.oldest {
                return Ok(());
            }
            let read = self.released_manifest(listed, &pin, version).await.map_err(|error| {
                let is_lost = error.is(Kind::Integrity);
                if is_lost { self.log_of(listed).diverged(error.message()) } else { error }
            })?;
            (version, pin) = (version - 1, read.parent.unwrap_or_default());
        }
        if pin == earlier.manifest {
            return Ok(());
        }
        let (later, earlier) = (later.version, earlier.version);
        Err(self
            .log_of(listed)
            .diverged(format_args!("version {later} does not follow version {earlier}")))
    }
}

pub(super) fn head_object(access: &Access) -> ObjectName {
    access.owner_folder.folder("heads").child(access.table)
}

/// Returns the name of a write's manifest, in the table's folder. It has the write's id.
pub(super) fn manifest_in(table: &ObjectName, write: Id) -> ObjectName {
    table.folder("manifests").child(write)
}

pub(super) fn manifest_object(access: &Access, pin: &Parent) -> Result<ObjectName> {
    Ok(manifest_in(&access.folder(), pin.id[..].try_into()?))
}
