//! Tables: pins in the home, manifests and files in the store.
//!
//! A commit writes files, then a manifest, then moves the pin. Until that last step the table is
//! as it was, and what has been written is only ciphertext that nothing refers to.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use davy_host::Store;
use davy_sealed::manifest::{FileEntry, Manifest, Parent};
use davy_sealed::{Digest, random_id};
use davy_wire::{Id, ObjectName};

use crate::error::refuse;
use crate::home::{Home, Locked, Pin};
use crate::{Error, Result, types};

pub struct Catalog {
    pub home: Home,
    pub store: Store,
    /// Stands in for a table's id in the names of this process's temporary tables.
    temporary: Id,
}

/// What to do if the table exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Error,
    Append,
    Overwrite,
    Ignore,
}

/// One version of a table. A temporary one has no name.
#[derive(Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub manifest: Manifest,
}

/// A write that has begun.
pub struct Draft {
    /// The table's name and id, unless it is temporary.
    target: Option<(String, Id)>,
    /// The table's version when the write began, if it had one.
    began_at: Option<u64>,
    mode: Mode,
    /// Where the files go. No other write uses it.
    pub folder: ObjectName,
    /// The schema that the rows must have, when they are added to a table.
    pub schema: Option<SchemaRef>,
}

impl Catalog {
    pub fn new(home: Home, store: Store) -> Self {
        Self { home, store, temporary: random_id() }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.home.pins()?.into_keys().collect())
    }

    pub async fn find(&self, name: &str) -> Result<Option<Arc<Table>>> {
        let name = unqualified(name);
        match self.home.pins()?.get(&name) {
            Some(pin) => Ok(Some(Arc::new(self.load(&name, pin).await?))),
            None => Ok(None),
        }
    }

    pub async fn table(&self, name: &str) -> Result<Arc<Table>> {
        self.find(name).await?.ok_or_else(|| no_such_table(name))
    }

    /// Returns nothing if there is nothing to do.
    pub async fn begin(&self, name: &str, mode: Mode) -> Result<Option<Draft>> {
        let name = table_name(name)?;
        let pins = self.home.pins()?;
        let (id, schema) = match (pins.get(&name), mode) {
            (None, _) => (random_id(), None),
            (Some(_), Mode::Ignore) => return Ok(None),
            (Some(_), Mode::Error) => refuse!(
                "the table {name} already exists; append to it, overwrite it or choose another name"
            ),
            (Some(pin), Mode::Overwrite) => (pin.table.parse()?, None),
            (Some(pin), Mode::Append) => {
                (pin.table.parse()?, Some(self.load(&name, pin).await?.schema))
            }
        };
        Ok(Some(Draft {
            folder: self.folder(id).child(random_id()),
            began_at: pins.get(&name).map(|pin| pin.version),
            target: Some((name, id)),
            mode,
            schema,
        }))
    }

    pub fn begin_temporary(&self) -> Draft {
        Draft {
            target: None,
            began_at: None,
            mode: Mode::Error,
            folder: self.folder(self.temporary).child(random_id()),
            schema: None,
        }
    }

    /// Commits what was written, or removes it if the writing failed.
    pub async fn end(
        &self,
        draft: Draft,
        written: Result<(SchemaRef, Vec<FileEntry>)>,
    ) -> Result<Arc<Table>> {
        let staged = match written {
            Ok((schema, files)) => self.stage(&draft, schema, files).await,
            Err(error) => Err(error),
        };
        match staged {
            // If this last step fails the pin may have moved all the same, so the files stay.
            Ok((table, pins)) => pins.map_or(Ok(()), Locked::save).map(|()| Arc::new(table)),
            Err(error) => {
                // The first error is the one to report, and what stays behind is only ciphertext.
                let _ = self.store.remove_folder(&draft.folder).await;
                Err(error)
            }
        }
    }

    /// Removes the files of attempts that ran but were not picked.
    pub async fn remove_strays(&self, draft: &Draft, files: &[FileEntry]) -> Result<()> {
        let kept = files.iter().map(|file| Ok(file.file()?.name));
        let kept = kept.collect::<Result<HashSet<_>>>()?;
        let mut strays = self.store.list(&draft.folder).await?;
        // Only names that an enclave could have chosen: should the folder turn into a link to the
        // home after it was listed, nothing there has such a name.
        strays.retain(|object| object.stem().id().is_some() && !kept.contains(&object.stem()));
        Ok(self.store.remove(&strays).await?)
    }

    /// Forgets a table and deletes all its versions. Returns whether there was one.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let mut locked = self.home.lock()?;
        let Some(pin) = locked.pins.remove(&unqualified(name)) else { return Ok(false) };
        locked.save()?;
        self.store.remove_folder(&self.folder(pin.table.parse()?)).await?;
        Ok(true)
    }

    pub async fn remove_temporary(&self) -> Result<()> {
        Ok(self.store.remove_folder(&self.folder(self.temporary)).await?)
    }

    /// Writes the next manifest. The home stays locked from reading the old pin to saving the new.
    async fn stage(
        &self,
        draft: &Draft,
        schema: SchemaRef,
        files: Vec<FileEntry>,
    ) -> Result<(Table, Option<Locked<'_>>)> {
        let encoded = StreamWriter::try_new(Vec::new(), &types::exported(&schema))?.into_inner()?;
        let committed_at = chrono::Utc::now().timestamp_micros();
        let mut manifest =
            Manifest { version: 1, committed_at, schema: encoded, files, ..Manifest::default() };
        let Some((name, id)) = &draft.target else { return Ok((Table { schema, manifest }, None)) };
        manifest.name = name.clone();

        let mut locked = self.home.lock()?;
        let changed = || {
            Error::Query(format!(
                "another writer changed the table {name} meanwhile; nothing was written, so try again"
            ))
        };
        match locked.pins.get(name) {
            Some(pin) if pin.table != id.to_string() => return Err(changed()),
            // Its rows may come from the version that it began at, and would undo those since.
            Some(pin) if draft.mode == Mode::Overwrite && draft.began_at != Some(pin.version) => {
                return Err(changed());
            }
            Some(pin) => {
                (manifest.version, manifest.parent) = (pin.version + 1, Some(parent(pin)?));
                if draft.mode == Mode::Append {
                    let earlier = self.load(name, pin).await?;
                    if earlier.schema != schema {
                        return Err(changed());
                    }
                    manifest.files.splice(..0, earlier.manifest.files);
                }
            }
            None if draft.began_at.is_some() => return Err(changed()),
            None => {}
        }
        locked.pins.insert(name.clone(), self.put(*id, &manifest).await?);
        Ok((Table { schema, manifest }, Some(locked)))
    }

    async fn put(&self, table: Id, manifest: &Manifest) -> Result<Pin> {
        let (id, sealed) = (random_id(), manifest.seal(&self.home.secret.table_key(table), table));
        let pin = Pin {
            table: table.to_string(),
            version: manifest.version,
            manifest: id.to_string(),
            size: sealed.len() as u64,
            digest: blake3::hash(&sealed).to_string(),
        };
        self.store.put(&self.manifest(table, id), sealed).await?;
        Ok(pin)
    }

    async fn load(&self, name: &str, pin: &Pin) -> Result<Table> {
        let open = async {
            let table = pin.table.parse()?;
            let sealed = self
                .store
                .read(&self.manifest(table, pin.manifest.parse()?), 0..pin.size + 1)
                .await?;
            Ok(Manifest::open(&sealed, &digest(pin)?, &self.home.secret.table_key(table), table)?)
        };
        let manifest = open.await.map_err(|error| match error {
            Error::Integrity(cause) => Error::Integrity(format!(
                "{} lacks version {} of the table {name} ({cause})",
                self.store.location(),
                pin.version
            )),
            other => other,
        })?;
        Ok(Table {
            schema: types::stored(&StreamReader::try_new(&manifest.schema[..], None)?.schema())?,
            manifest,
        })
    }

    fn folder(&self, table: Id) -> ObjectName {
        self.home.secret.folder().child(table)
    }

    fn manifest(&self, table: Id, manifest: Id) -> ObjectName {
        self.folder(table).folder("manifests").child(manifest)
    }
}

pub fn no_such_table(name: &str) -> Error {
    Error::Query(format!("there is no table {name}; `davy tables` lists those that this home has"))
}

/// `Default.T` and `` `t` `` are the table `t`.
fn unqualified(name: &str) -> String {
    let name = name.to_lowercase().replace('`', "");
    let prefixes = ["spark_catalog.default.", "default."];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name).to_owned()
}

fn table_name(name: &str) -> Result<String> {
    let name = unqualified(name);
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        refuse!("{name:?} is not a valid table name; use letters, digits and underscores");
    }
    Ok(name)
}

fn parent(pin: &Pin) -> Result<Parent> {
    Ok(Parent {
        id: pin.manifest.parse::<Id>()?.0.to_vec(),
        size: pin.size,
        digest: digest(pin)?.as_bytes().to_vec(),
    })
}

fn digest(pin: &Pin) -> Result<Digest> {
    pin.digest.parse().map_err(|_| Error::Store("the home's list of tables is damaged".to_owned()))
}
