//! Writing and dropping tables.
//!
//! A commit writes files, then a manifest, then moves the pin. Until that step the table is as it
//! was, and what has been written is only ciphertext that nothing refers to. The head comes last,
//! so that nobody else ever sees a version which the home has not committed.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use davy_error::{Error, Result, refuse};
use davy_sealed::head::Head;
use davy_sealed::manifest::{FileEntry, Manifest, Parent};
use davy_sealed::random_id;
use davy_tables::{Declared, Table, new_name, schema, unqualified};
use davy_wire::Id;

use super::{Catalog, Draft, SaveMode, Written, manifest_in};
use crate::home::{Locked, Pin};

impl Catalog {
    /// Returns nothing if there is nothing to do.
    pub async fn begin(&self, name: &str, mode: SaveMode) -> Result<Option<Draft>> {
        let name = new_name(name)?;
        let Some(pin) = self.home.pins()?.tables.remove(&name) else {
            return Ok(Some(Draft { name, mode, ..self.draft(random_id())? }));
        };
        let (operation, kept) = match mode {
            SaveMode::Ignore => return Ok(None),
            SaveMode::Error => {
                let remedy = "append to it, overwrite it or choose another name";
                return Err(Error::analysis(format!("the table {name} already exists; {remedy}")));
            }
            _ if pin.invitation.is_some() => {
                refuse!("the table {name} is shared with you to read; only its owner can change it")
            }
            SaveMode::Overwrite => ("overwrite", None),
            SaveMode::Append => ("append", Some(Arc::new(self.load(&name, &pin).await?))),
        };
        Ok(Some(Draft {
            name,
            mode,
            operation,
            schema: kept.as_ref().map(|table| table.schema.clone()),
            kept,
            began_at: Some(pin.version),
            ..self.draft(pin.table()?)?
        }))
    }

    pub fn begin_temporary(&self) -> Result<Draft> {
        self.draft(self.temporary)
    }

    /// Writes the copies of the draft's exposed columns. This can take long, so it comes before
    /// [`commit`](Self::commit) locks the home.
    pub async fn expose(&self, draft: &mut Draft, written: &mut Written) -> Result<()> {
        let Written { schema, files, .. } = written;
        draft.exposure = super::exposure::exposure(draft, schema, &self.home.keys)?;
        self.check_groups(draft)?;
        let kept = draft.kept.as_ref().filter(|_| draft.appends());
        let first_row = kept.map_or(0, |table| table.manifest.rows());
        super::copy::copy(self, draft, draft.exposure.as_ref(), schema, files, first_row).await
    }

    /// Commits what was written, or removes it if the writing failed.
    pub async fn commit(&self, draft: Draft, written: Result<Written>) -> Result<Arc<Table>> {
        let staged = match written {
            Ok(written) => self.stage(&draft, written).await,
            Err(error) => Err(error),
        };
        let (table, locked) = match staged {
            Ok(staged) => staged,
            Err(error) => {
                // The first error is the one to report, and what stays behind is only ciphertext.
                let _ = self.discard(draft.claim).await;
                return Err(error);
            }
        };
        if let Some(mut locked) = locked {
            // If this fails the pin may have moved all the same, so the files stay.
            locked.save()?;
            // The write is committed whatever happens now. The pin says if its head is still owed.
            let _ = self.announce(&mut locked, |_, pin| self.is_owed(pin)).await;
        }
        if draft.mode == SaveMode::Overwrite && draft.began_at.is_some() {
            (self.on_rows_lost)(self, draft.table).await;
        }
        draft.claim.release();
        Ok(Arc::new(table))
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

    /// Forgets a table and, if it is this home's own, deletes all its versions. Returns whether
    /// there was one.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let mut locked = self.home.lock()?;
        let Some(pin) = locked.pins.tables.remove(&unqualified(name)) else { return Ok(false) };
        let own = pin.invitation.is_none().then_some(pin.table()?);
        locked.pins.dropped.extend(own.map(|table| table.to_string()));
        locked.save()?;
        drop(locked);
        (self.on_rows_lost)(self, pin.table()?).await;
        if let Some(table) = own {
            self.erase(table).await?;
        }
        Ok(true)
    }

    /// The head goes last, so that one which is left tells `vacuum` to try again.
    pub(super) async fn erase(&self, table: Id) -> Result<()> {
        let folder = self.home.keys.folder();
        self.store.remove_folder(&folder.child(table)).await?;
        Ok(self.store.remove(&[super::heads::object(&folder, table)]).await?)
    }

    fn draft(&self, table: Id) -> Result<Draft> {
        let write = random_id();
        let folder = self.home.keys.folder().child(table).child(write);
        let (name, claim) = (String::new(), self.claim(&folder, &[])?);
        Ok(Draft {
            name,
            table,
            write,
            began_at: None,
            mode: SaveMode::Error,
            claim,
            operation: "create",
            folder,
            schema: None,
            kept: None,
            declared: Declared::default(),
            exposure: None,
        })
    }

    /// Writes the next manifest. The home stays locked from reading the old pin to saving the new.
    async fn stage(
        &self,
        draft: &Draft,
        Written { schema, files, layout, faults }: Written,
    ) -> Result<(Table, Option<Locked<'_>>)> {
        let mut manifest = Manifest {
            name: draft.name.clone(),
            version: 1,
            parent: None,
            committed_at: chrono::Utc::now().timestamp_micros(),
            schema: StreamWriter::try_new(Vec::new(), &schema::exported(&schema))?.into_inner()?,
            files,
            operation: draft.operation.to_owned(),
            layout,
            exposure: draft.exposure.clone(),
        };
        if draft.is_temporary() {
            return Ok((
                Table {
                    schema,
                    manifest,
                    id: draft.table,
                    follows: false,
                    faults,
                    is_numbered: false,
                },
                None,
            ));
        }
        let mut locked = self.home.lock()?;
        let old = locked.pins.tables.get(&draft.name);
        match old {
            Some(old) => self.continue_from(old, draft, &schema, &mut manifest).await?,
            None if draft.began_at.is_some() => return Err(super::conflict(&draft.name)),
            None => self.check_name_is_free(&draft.name, &locked.pins).await?,
        }
        super::declarations::check(&self.store, &schema, &manifest).await?;
        // Copies are made again only after a rotation, or if another writer's rows got in first.
        let exposure = manifest.exposure.as_ref();
        super::copy::copy(self, draft, exposure, &schema, &mut manifest.files, 0).await?;
        let pin = self.put(draft, &manifest, old.map_or(1, |old| old.oldest)).await?;
        locked.pins.tables.insert(draft.name.clone(), pin);
        Ok((
            Table { schema, manifest, id: draft.table, follows: true, faults, is_numbered: false },
            Some(locked),
        ))
    }

    async fn continue_from(
        &self,
        old: &Pin,
        draft: &Draft,
        schema: &SchemaRef,
        manifest: &mut Manifest,
    ) -> Result<()> {
        // An overwrite's rows may come from the version that it began at, and would undo those since.
        let overtaken = draft.mode == SaveMode::Overwrite && draft.began_at != Some(old.version);
        if overtaken || old.table()? != draft.table {
            return Err(super::conflict(&draft.name));
        }
        self.check_not_behind(&draft.name, old).await?;
        (manifest.version, manifest.parent) = (old.version + 1, Some(old.manifest()?));
        if draft.mode == SaveMode::Append {
            let earlier = self.load(&draft.name, old).await?;
            let exposed = |of: &Manifest| of.exposure.clone().map(|exposure| exposure.columns);
            let secret = |of: &Manifest| of.exposure.as_ref().map(|exposure| exposure.secret);
            if earlier.schema != *schema
                || earlier.manifest.layout != manifest.layout
                || exposed(&earlier.manifest) != exposed(manifest)
                || secret(&earlier.manifest) > secret(manifest)
            {
                return Err(super::conflict(&draft.name));
            }
            // A write that got in first may have changed the column keys, and that must last.
            if secret(&earlier.manifest) == secret(manifest) {
                manifest.exposure = earlier.manifest.exposure;
            }
            manifest.files.splice(..0, earlier.manifest.files);
        }
        Ok(())
    }

    async fn put(&self, draft: &Draft, manifest: &Manifest, oldest: u64) -> Result<Pin> {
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
}
