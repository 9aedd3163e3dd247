//! Reads a table's earlier versions. Each manifest holds the hash of the one before it, so the
//! home's pin vouches for them all.

use davy_error::{Result, refuse};
use davy_sealed::invitation::Access;
use davy_sealed::manifest::{Manifest, Parent};
use davy_tables::{Table, unqualified};

use super::Catalog;
use crate::home::Pin;

/// One line of a table's history.
#[derive(Debug, Clone)]
pub struct Version {
    pub number: u64,
    /// Microseconds since 1970.
    pub committed_at: i64,
    pub operation: String,
    pub rows: u64,
    pub files: usize,
}

/// Reads a table's manifests from the newest back.
pub(super) struct ManifestWalk<'a> {
    catalog: &'a Catalog,
    name: &'a str,
    pub access: Access,
    /// The manifest that comes next, and its version.
    pub next: Option<(Parent, u64)>,
    /// The last version to read.
    pub oldest: u64,
}

impl Catalog {
    /// Returns the versions that can still be read, newest first.
    pub async fn history(&self, name: &str) -> Result<Vec<Version>> {
        let (name, mut versions) = (unqualified(name), Vec::new());
        let mut walk = self.walk(&name, &self.current_pin(&name).await?)?;
        while let Some(manifest) = walk.step().await? {
            let (rows, files) = (manifest.rows(), manifest.files.len());
            versions.push(Version {
                number: manifest.version,
                committed_at: manifest.committed_at,
                operation: manifest.operation,
                rows,
                files,
            });
        }
        Ok(versions)
    }

    /// Finds the version that `when` names: `v` and its number, or `t` and a time.
    pub(super) async fn earlier(&self, name: &str, when: &str) -> Result<Table> {
        let is_wanted: Box<dyn Fn(&Manifest) -> bool> =
            match when.split_at_checked(1).map(|(kind, number)| (kind, number.parse::<i64>())) {
                Some(("v", Ok(version))) => {
                    Box::new(move |manifest| manifest.version as i64 == version)
                }
                Some(("t", Ok(time))) => Box::new(move |manifest| manifest.committed_at <= time),
                _ => refuse!(
                    "{name}@{when} is not a version of a table; write {name}@v3 for version 3"
                ),
            };
        let pin = self.current_pin(name).await?;
        let mut walk = self.walk(name, &pin)?;
        while let Some(manifest) = walk.step().await? {
            if is_wanted(&manifest) {
                return Ok(Table {
                    follows: false,
                    ..Table::from_manifest(name, pin.table()?, manifest)?
                });
            }
        }
        refuse!(
            "the table {name} has no such version: it has {} to {}, which `davy history {name}` lists",
            pin.oldest,
            pin.version
        )
    }

    pub(super) fn walk<'a>(&'a self, name: &'a str, pin: &Pin) -> Result<ManifestWalk<'a>> {
        Ok(ManifestWalk {
            catalog: self,
            name,
            access: self.access(pin)?,
            next: Some((pin.manifest()?, pin.version)),
            oldest: pin.oldest,
        })
    }
}

impl ManifestWalk<'_> {
    /// Reads the next manifest, or returns `None` after the oldest.
    pub async fn step(&mut self) -> Result<Option<Manifest>> {
        let Some((pinned, version)) =
            self.next.as_ref().filter(|(_, version)| *version >= self.oldest)
        else {
            return Ok(None);
        };
        let manifest = self.catalog.manifest(&self.access, pinned).await;
        let manifest = manifest
            .map_err(|error| self.catalog.name_missing_version(self.name, *version, error))?;
        self.next = manifest.parent.clone().zip(version.checked_sub(1));
        Ok(Some(manifest))
    }
}
