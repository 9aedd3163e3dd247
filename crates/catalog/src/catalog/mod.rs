//! Tables: pins in the home; manifests, files and heads in the store.

mod commit;
mod copy;
mod declarations;
mod draft;
mod exposure;
mod groups;
mod heads;
mod history;
mod sharing;
mod vacuum;
mod verify;

use std::sync::Arc;

use davy_error::{Error, Kind, Result, refuse};
use davy_exposed::Cipher;
use davy_sealed::invitation::{self, Access};
use davy_sealed::keys::OwnerId;
use davy_sealed::manifest::{Manifest, Parent};
use davy_sealed::random_id;
use davy_store::Store;
use davy_tables::{Snapshot, Table, no_such_table, unqualified};
use davy_wire::{Id, ObjectName};

pub use self::draft::{Draft, SaveMode, Written};
pub use self::history::Version;
pub use self::vacuum::Vacuumed;
use crate::home::{Claim, Claimed, Home, Pin, Places};

pub struct Catalog {
    pub home: Home,
    pub store: Store,
    pub places: Places,
    /// Stands in for a table's id in the names of this process's temporary tables.
    temporary: Id,
    /// What has gone wrong without failing the call.
    pub warnings: davy_control::Notices,
    on_rows_lost: OnRowsLost,
}

/// Called once a table has lost rows for good, with the table's id, so that whatever was derived
/// from those rows can be removed too.
pub type OnRowsLost = for<'a> fn(&'a Catalog, Id) -> futures::future::LocalBoxFuture<'a, ()>;

impl Catalog {
    pub fn new(home: Home, store: Store, on_rows_lost: OnRowsLost) -> Self {
        let places = Places::new(home.folder(), store.location());
        Self {
            home,
            store,
            places,
            temporary: random_id(),
            warnings: Default::default(),
            on_rows_lost,
        }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.home.pins()?.tables.into_keys().collect())
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.home.pins()?.tables.contains_key(&unqualified(name)))
    }

    /// Whether this home wrote the table, rather than a colleague.
    pub fn owns(&self, table: &Table) -> Result<bool> {
        let pin = self.home.pins()?.tables.remove(&table.manifest.name);
        Ok(pin.is_some_and(|pin| {
            pin.invitation.is_none() && pin.table().is_ok_and(|id| id == table.id)
        }))
    }

    /// The current version; or for `name@v3` version 3, and for `name@t5` the version that was
    /// current 5 microseconds into 1970.
    pub async fn table(&self, name: &str) -> Result<Arc<Table>> {
        let name = unqualified(name);
        if let Some((name, when)) = name.split_once('@') {
            return self.earlier(name, when).await.map(Arc::new);
        }
        let pin = self.current_pin(&name).await?;
        self.load(&name, &pin).await.map(Arc::new)
    }

    /// Fixes the version to read of each of the tables that a query knows.
    pub async fn snapshot(&self, tables: Vec<Arc<Table>>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for known in tables {
            let name = &known.manifest.name;
            let version = match snapshot.version_of(&known) {
                Some(version) => version.clone(),
                None => {
                    let version =
                        if known.follows { self.table(name).await? } else { known.clone() };
                    snapshot.insert(known.clone(), version.clone());
                    version
                }
            };
            if version.schema != known.schema {
                refuse!(
                    "the columns of the table {name} have changed since this query was made; make it again"
                );
            }
        }
        Ok(snapshot)
    }

    /// Returns the newest version of a table that this home has seen, without asking the store.
    pub fn known_version(&self, name: &str) -> Result<Option<u64>> {
        Ok(self.home.pins()?.tables.get(name).map(|pin| pin.version))
    }

    /// Returns the name and the id of each table.
    pub fn ids(&self) -> Result<Vec<(String, Id)>> {
        let pins = self.home.pins()?.tables.into_iter();
        pins.map(|(name, pin)| Ok((name, pin.table()?))).collect()
    }

    /// Returns the owner of a named table and that owner's folder, or `None` if it has been dropped.
    pub fn owner_of(&self, table: &Table) -> Option<(OwnerId, ObjectName)> {
        let pin = self.home.pins().ok()?.tables.remove(&table.manifest.name)?;
        let access = self.access(&pin).ok().filter(|access| access.table == table.id)?;
        Some((access.owner, access.folder))
    }

    /// Returns the ciphers of a table's exposed columns, or `None` unless this home wrote the table.
    /// A manifest from someone else could name one of this owner's groups, and so have the group's
    /// key used on their ciphertexts.
    pub fn ciphers(&self, table: &Table) -> Result<Option<Vec<Arc<Cipher>>>> {
        let Some(exposure) = &table.manifest.exposure else { return Ok(None) };
        let ciphers = davy_tables::exposed::ciphers(exposure, &table.schema, &self.home.keys);
        Ok(if self.owns(table)? { ciphers } else { None })
    }

    /// Adds a warning that `cause` has had the `effect`.
    pub fn warn(&self, effect: &str, cause: &Error) {
        self.warnings.add(match cause.kind() {
            Kind::Integrity => format!("{effect}: {}", cause.message()),
            _ => format!("{effect}: {cause}"),
        });
    }

    /// Marks a folder as in use by this process, which reads the tables `reads`.
    pub fn claim(&self, folder: &ObjectName, reads: &[Id]) -> Result<Claim> {
        let reads = reads.iter().map(Id::to_string).collect();
        self.home.claim(Claimed {
            store: self.store.location().to_owned(),
            folder: folder.to_string(),
            reads,
        })
    }

    /// Removes a claimed folder. If the store will not, `vacuum` tries again.
    pub async fn discard(&self, claim: Claim) -> Result<()> {
        let folder: ObjectName = claim.claimed.folder.parse()?;
        if let (Some(table), Some(write)) = (
            folder.parent().filter(|table| table.is_child_of(&self.home.keys.folder())),
            folder.id(),
        ) {
            self.store.remove(&[manifest_in(&table, write)]).await?;
        }
        self.store.remove_folder(&folder).await?;
        claim.release();
        Ok(())
    }

    pub fn temporary_folder(&self) -> ObjectName {
        self.home.keys.folder().child(self.temporary)
    }

    async fn current_pin(&self, name: &str) -> Result<Pin> {
        match self.home.pins()?.tables.remove(name) {
            Some(pin) if pin.invitation.is_some() => self.follow(name, pin).await,
            Some(pin) => Ok(pin),
            None => Err(no_such_table(name)),
        }
    }

    pub(crate) fn access(&self, pin: &Pin) -> Result<Access> {
        let Some(invitation) = &pin.invitation else {
            return Ok(Access::own(&self.home.keys, pin.table()?));
        };
        let accepted = hex::decode(invitation)
            .ok()
            .and_then(|bytes| invitation::accept(&self.home.keys, &bytes));
        accepted
            .map(|(access, _)| access)
            .ok_or_else(|| Error::environment("an invitation in the home is damaged".to_owned()))
    }

    async fn load(&self, name: &str, pin: &Pin) -> Result<Table> {
        let access = self.access(pin)?;
        let manifest = self
            .manifest(&access, &pin.manifest()?)
            .await
            .map_err(|error| self.lacks(name, pin.version, error))?;
        Table::from_manifest(name, access.table, manifest)
    }

    async fn manifest(&self, access: &Access, pinned: &Parent) -> Result<Manifest> {
        let object = manifest_of(access, pinned)?;
        let sealed = self.store.read(&object, 0..pinned.size.saturating_add(1)).await?;
        let opened = access
            .keys
            .iter()
            .find_map(|key| Manifest::open(&sealed, pinned, key, access.table).ok());
        Ok(opened.ok_or(davy_sealed::Violation::Changed(object))?)
    }

    fn lacks(&self, name: &str, version: u64, error: Error) -> Error {
        match error.kind() {
            Kind::Integrity => Error::integrity(format!(
                "{} lacks version {version} of the table {name} ({})",
                self.store,
                error.message()
            )),
            _ => error,
        }
    }
}

/// A manifest has the id of the write that made it.
fn manifest_in(table: &ObjectName, write: Id) -> ObjectName {
    table.folder("manifests").child(write)
}

fn manifest_of(access: &Access, pinned: &Parent) -> Result<ObjectName> {
    Ok(manifest_in(&access.folder.child(access.table), hex::encode(&pinned.id).parse()?))
}

fn conflict(table: &str) -> Error {
    let cause = format!("another writer changed the table {table} meanwhile");
    Error::new(Kind::Conflict, format!("{cause}; nothing was written, so try again"))
}
