//! Reads and writes manifests. One is opened only if it matches the hash in its version's entry.

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::log::{OWNER, Opened, Version};
use davy_sealed::manifest::{FileEntry, MAX_LEN, Manifest, Outline, Part, Reference};
use davy_tables::{Table, definition};
use davy_wire::{Id, Malformed, ObjectName};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::Catalog;
use super::directory::Listed;
use super::lookup::{Found, State};
use crate::log::Head;

const PARTS_AT_ONCE: usize = 16;

impl Catalog {
    pub(super) async fn load_current(&self, Found { listed, state }: &Found) -> Result<Table> {
        match state {
            State::Logged(head) => self.load(listed, head).await,
            State::Released(head) => {
                let read = self.released_manifest(listed, &head.manifest, head.version).await?;
                Table::from_manifest(&listed.name, listed.access.table, read.manifest)
            }
        }
    }

    /// Reads the version that was current at `entry`. What it shares with the table's last version
    /// in this process is not read again.
    pub(super) async fn load(&self, listed: &Listed, entry: &Opened) -> Result<Table> {
        let (made, number) = (version_of(entry)?, entry.entry.version);
        let (last, id) = (self.versions.get(listed.log_id()), listed.access.table);
        let read = async {
            let mut table = match last {
                Some((reference, table)) if reference == made.manifest => table,
                last => {
                    let last = last.map(|(_, table)| table.manifest).unwrap_or_default();
                    let manifest = self.manifest(listed, entry, &last).await?;
                    Table::from_manifest(&listed.name, id, manifest)?
                }
            };
            (table.manifest.name, table.manifest.version) = (listed.name.clone(), number);
            let counts = (table.manifest.rows(), table.manifest.files.len() as u64);
            let has_shape = table.manifest.shape() == entry.terms().shape[..];
            check(has_shape && counts == (made.rows, made.files)).map(|()| table)
        };
        let table =
            read.await.map_err(|error| match self.lacks_version(listed, number, error) {
                error if error.is(Kind::Integrity) && made.author_name != OWNER => {
                    Error::integrity(format!(
                        "{}, which {} made",
                        error.message(),
                        made.author_name
                    ))
                }
                error => error,
            })?;
        self.versions.set(listed.log_id(), (made.manifest.clone(), table.clone()));
        Ok(table)
    }

    /// Reads a version with the shape that `head` has, which is all that replacing the table needs.
    /// If the current one is damaged, as any writer can make it, an earlier one serves.
    pub(super) async fn load_shape(&self, listed: &Listed, head: &Head) -> Result<Table> {
        let damage = match self.load(listed, head).await {
            Err(error) if error.is(Kind::Integrity) => error,
            loaded => return loaded,
        };
        let (terms, mut walk) = (head.terms(), self.log_of(listed).walk(head, 0));
        while let Ok(Some(entry)) = walk.step().await
            && entry.entry.version >= terms.oldest
            && entry.terms().shape == terms.shape
        {
            if let Ok(mut table) = self.load(listed, &entry).await {
                table.manifest.version = head.entry.version;
                return Ok(table);
            }
        }
        Err(damage)
    }

    pub(super) async fn outline(&self, table: &ObjectName, of: &Reference) -> Result<Outline> {
        Ok(Outline::open(&self.referred(table, of).await?, of, table)?)
    }

    pub(super) async fn part(&self, table: &ObjectName, of: &Reference) -> Result<Part> {
        Ok(Part::open(&self.referred(table, of).await?, of, table)?)
    }

    /// Seals a manifest into the folder of `write`. Returns the version for its entry, and the names
    /// of the new objects.
    pub(super) async fn write_manifest(
        &self,
        (listed, write): (&Listed, Id),
        manifest: &mut Manifest,
        operation: &str,
    ) -> Result<(Version, Vec<ObjectName>)> {
        let Some(sealed) = manifest.seal(&listed.access.folder(), write) else {
            refuse!(
                "the table {0} would have too many files to list in {1} MB; write it again with \
                 `davy key reencrypt {0}`",
                listed.name,
                MAX_LEN >> 20
            );
        };
        let put = async |(object, bytes)| self.store.put(&object, bytes).await.map(|()| object);
        let objects = try_join_all(sealed.objects.into_iter().map(put)).await?;
        let version = Version {
            manifest: sealed.reference,
            committed_at: super::now(),
            operation: operation.to_owned(),
            rows: manifest.rows(),
            files: manifest.files.len() as u64,
            ..Version::default()
        };
        Ok((version, objects))
    }

    /// Adds the store, the table and the version to an integrity error. Other errors are unchanged.
    pub(super) fn lacks_version(&self, listed: &Listed, version: u64, error: Error) -> Error {
        match error.kind() {
            Kind::Integrity => Error::integrity(format!(
                "{} lacks version {version} of the table {} ({})",
                self.store,
                listed.name,
                error.message()
            )),
            _ => error,
        }
    }

    /// Any writer may have made the manifest, so nothing is made of it until it has the shape that the
    /// owner has signed, and no part is kept that describes more columns than the table has.
    async fn manifest(&self, listed: &Listed, entry: &Opened, last: &Manifest) -> Result<Manifest> {
        let folder = listed.access.folder();
        let outline = self.outline(&folder, &version_of(entry)?.manifest).await?;
        check(outline.shape() == entry.terms().shape[..])?;
        let columns = definition::schema(&listed.name, &outline.definition)?.fields().len();
        let fits = |file: &FileEntry| file.columns.len().max(file.partition.len()) <= columns;
        check(outline.files.iter().all(fits))?;
        let part = async |reference| match Part::find(&last.files, reference) {
            Some(known) => Ok(known),
            None => {
                let part = self.part(&folder, reference).await?;
                check(part.files().iter().all(fits)).map(|()| part)
            }
        };
        let parts =
            stream::iter(&outline.parts).map(part).buffered(PARTS_AT_ONCE).try_collect().await?;
        Ok(outline.with_parts(parts)?)
    }

    async fn referred(&self, table: &ObjectName, reference: &Reference) -> Result<bytes::Bytes> {
        Ok(self.store.read(&reference.object(table)?, reference.range()).await?)
    }
}

/// Returns the version in an entry of a table's log.
pub(super) fn version_of(entry: &Opened) -> Result<&Version, Malformed> {
    entry.body.version.as_ref().ok_or(Malformed("entry"))
}

fn check(agrees: bool) -> Result<()> {
    if agrees { Ok(()) } else { Err(Error::integrity("its manifest is not as its entry says")) }
}
