//! Tables: pins in the home; manifests, files and heads in the store.

mod commit;
mod draft;
mod groups;
mod heads;
mod history;
mod sharing;
mod vacuum;
mod verify;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use davy_error::{Error, Kind, Result};
use davy_sealed::invitation::{self, Access};
use davy_sealed::manifest::{Manifest, Parent};
use davy_sealed::random_id;
use davy_store::Store;
use davy_wire::{Id, ObjectName};

pub(crate) use self::commit::new_name;
pub use self::draft::{Draft, Mode, Written};
pub use self::history::Version;
pub use self::vacuum::Vacuumed;
use crate::home::{Claim, Claimed, Home, Pin};
use crate::{Places, types};

pub struct Catalog {
    pub home: Home,
    pub(crate) store: Store,
    pub(crate) places: Places,
    /// Stands in for a table's id in the names of this process's temporary tables.
    temporary: Id,
    pub(crate) warnings: crate::Notices,
}

/// One version of a table. A temporary one has no name.
#[derive(Debug, Clone)]
pub struct Table {
    pub schema: SchemaRef,
    pub manifest: Manifest,
    pub(crate) id: Id,
    /// Whether a query of it is to read whichever version is current when it runs.
    pub(crate) follows: bool,
    /// The errors of the oblivious job that made a temporary table. They wait for a result, so that
    /// the host does not see a loop end early.
    pub(crate) faults: u64,
    /// Whether its last column is in no file, but numbers its rows.
    pub(crate) is_numbered: bool,
}

impl Catalog {
    pub(crate) fn new(home: Home, store: Store) -> Self {
        let places = Places::new(home.folder(), store.location());
        Self { home, store, places, temporary: random_id(), warnings: Default::default() }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.home.pins()?.tables.into_keys().collect())
    }

    pub(crate) fn has(&self, name: &str) -> Result<bool> {
        Ok(self.home.pins()?.tables.contains_key(&unqualified(name)))
    }

    /// Whether this home wrote the table, rather than a colleague.
    pub(crate) fn owns(&self, table: &Table) -> Result<bool> {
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

    /// Marks a folder as in use by this process, which reads the tables `reads`.
    pub(crate) fn claim(&self, folder: &ObjectName, reads: &[Id]) -> Result<Claim> {
        let reads = reads.iter().map(Id::to_string).collect();
        self.home.claim(Claimed {
            store: self.store.location().to_owned(),
            folder: folder.to_string(),
            reads,
        })
    }

    /// Removes a claimed folder. If the store will not, `vacuum` tries again.
    pub(crate) async fn discard(&self, claim: Claim) -> Result<()> {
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

    pub(crate) fn temporary_folder(&self) -> ObjectName {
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
        Table::new(name, access.table, manifest)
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
                self.store.location(),
                error.message()
            )),
            _ => error,
        }
    }
}

impl Table {
    /// A shared table may have another name here than in its manifest.
    fn new(name: &str, id: Id, mut manifest: Manifest) -> Result<Self> {
        name.clone_into(&mut manifest.name);
        let schema = types::stored(&StreamReader::try_new(&manifest.schema[..], None)?.schema())?;
        Ok(Self { schema, manifest, id, follows: true, faults: 0, is_numbered: false })
    }

    /// What an oblivious table makes public, or nothing for any other.
    pub fn public_facts(&self) -> Option<Vec<String>> {
        self.manifest.layout.as_ref().map(|_| crate::oblivious::layout::facts(self))
    }

    /// What its exposed columns show, in sentences.
    pub fn exposed_facts(&self) -> Vec<String> {
        crate::exposed::facts(self)
    }
}

pub fn no_such_table(name: &str) -> Error {
    Error::analysis(format!(
        "there is no table {name}; `davy tables` lists those that this home has"
    ))
}

/// `Default.T` and `` `t` `` are the table `t`.
pub(crate) fn unqualified(name: &str) -> String {
    let name = name.to_lowercase().replace('`', "");
    let prefixes = ["spark_catalog.default.", "default."];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name).to_owned()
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
