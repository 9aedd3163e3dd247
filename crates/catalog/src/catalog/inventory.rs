//! Lists the objects that a table's versions use, each once. It always reads the store itself.

use std::collections::HashSet;

use davy_error::Result;
use davy_sealed::chunks::FileRef;
use davy_sealed::manifest::FileEntry;
use davy_wire::ObjectName;

use super::Catalog;
use super::directory::Listed;
use super::history::Stored;
use super::manifests::version_of;
use super::released::manifest_object;

/// The objects of the versions that have been added, in the order in which they were first found.
#[derive(Default)]
pub(super) struct Inventory {
    pub files: Vec<FileRef>,
    pub parts: Vec<ObjectName>,
    pub outlines: Vec<ObjectName>,
    pub released_manifests: Vec<ObjectName>,
    /// The folders of writes that hold any of the others.
    pub folders: Vec<ObjectName>,
    seen: HashSet<ObjectName>,
}

impl Inventory {
    /// Adds a version's objects. After an error, those that could be found are added all the same.
    pub async fn add(
        &mut self,
        catalog: &Catalog,
        listed: &Listed,
        version: &Stored,
    ) -> Result<()> {
        let reference = match version {
            Stored::Logged(entry) => &version_of(entry)?.manifest,
            Stored::Released(_, pin, read) => {
                self.released_manifests.push(manifest_object(&listed.access, pin)?);
                return self.add_files(&read.manifest.files);
            }
        };
        let (table, named) = (listed.access.folder(), |error| {
            catalog.lacks_version(listed, version.number(), error)
        });
        let object = reference.object(&table)?;
        if !self.is_new(&object) {
            return Ok(());
        }
        self.outlines.push(object);
        let outline = catalog.outline(&table, reference).await.map_err(named)?;
        let mut outcome = self.add_files(&outline.files);
        for part in &outline.parts {
            let object = part.object(&table)?;
            if self.is_new(&object) {
                self.parts.push(object);
                let read = catalog.part(&table, part).await.map_err(named);
                match read.and_then(|part| self.add_files(part.files())) {
                    Err(error) if !error.is(davy_error::Kind::Integrity) => return Err(error),
                    added => outcome = outcome.and(added),
                }
            }
        }
        outcome
    }

    /// Empties the lists, so that they will have only what the versions so far do not use.
    pub fn keep(&mut self) {
        *self = Self { seen: std::mem::take(&mut self.seen), ..Self::default() };
    }

    /// Returns whether any version so far uses this object, or an object in this folder.
    pub fn uses(&self, object: &ObjectName) -> bool {
        self.seen.contains(object)
    }

    fn add_files<'a>(&mut self, entries: impl IntoIterator<Item = &'a FileEntry>) -> Result<()> {
        for entry in entries {
            for file in entry.stored()? {
                if self.is_new(&file.name) {
                    self.files.push(file);
                }
            }
        }
        Ok(())
    }

    fn is_new(&mut self, object: &ObjectName) -> bool {
        let is_new = self.seen.insert(object.clone());
        self.folders
            .extend(object.parent().filter(|folder| is_new && self.seen.insert(folder.clone())));
        is_new
    }
}
