//! Reads and writes manifests. One is opened only if it matches the hash that pins it.

use davy_error::{Error, Kind, Result};
use davy_sealed::head::Head;
use davy_sealed::invitation::{self, Access};
use davy_sealed::manifest::{Manifest, Parent};
use davy_tables::Table;
use davy_wire::{Id, ObjectName};

use super::{Catalog, Draft};
use crate::home::Pin;

impl Catalog {
    /// Returns the owner, folder and keys of a table: this home's own, or those in its invitation.
    pub(super) fn access(&self, pin: &Pin) -> Result<Access> {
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

    /// Reads the version that `pin` names.
    pub(super) async fn load(&self, name: &str, pin: &Pin) -> Result<Table> {
        let access = self.access(pin)?;
        let manifest = self
            .manifest(&access, &pin.manifest()?)
            .await
            .map_err(|error| self.name_missing_version(name, pin.version, error))?;
        Table::from_manifest(name, access.table, manifest)
    }

    /// Reads a manifest, checks it against `pinned`, and decrypts it.
    pub(super) async fn manifest(&self, access: &Access, pinned: &Parent) -> Result<Manifest> {
        let object = manifest_of(access, pinned)?;
        let sealed = self.store.read(&object, 0..pinned.size.saturating_add(1)).await?;
        let opened = access
            .keys
            .iter()
            .find_map(|key| Manifest::open(&sealed, pinned, key, access.table).ok());
        Ok(opened.ok_or(davy_sealed::Violation::Changed(object))?)
    }

    /// Seals and stores a draft's manifest, and returns the pin for it.
    pub(super) async fn write_manifest(
        &self,
        draft: &Draft,
        manifest: &Manifest,
        oldest: u64,
    ) -> Result<Pin> {
        let sealed = manifest.seal(&self.home.secret().table_key(draft.table), draft.table);
        let digest = blake3::hash(&sealed).as_bytes().to_vec();
        let pinned = Parent { id: draft.write.0.to_vec(), size: sealed.len() as u64, digest };
        self.store
            .put(&manifest_in(&self.home.keys.folder().child(draft.table), draft.write), sealed)
            .await?;
        Ok(Pin::new(
            draft.table,
            &Head { version: manifest.version, manifest: pinned, oldest, ..Head::default() },
        ))
    }

    /// Adds the store, the table and the version to an integrity error. Other errors are unchanged.
    pub(super) fn name_missing_version(&self, name: &str, version: u64, error: Error) -> Error {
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

/// Returns the name of a write's manifest, in the table's folder. It has the write's id.
pub(super) fn manifest_in(table: &ObjectName, write: Id) -> ObjectName {
    table.folder("manifests").child(write)
}

/// Returns the name of a pinned manifest.
pub(super) fn manifest_of(access: &Access, pinned: &Parent) -> Result<ObjectName> {
    Ok(manifest_in(&access.folder.child(access.table), hex::encode(&pinned.id).parse()?))
}
