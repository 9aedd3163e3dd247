//! Begins and commits writes.
//!
//! A commit writes files, then a manifest, then moves the pin. Until that step the table is as it
//! was, and what has been written is only ciphertext that nothing refers to. The head comes last,
//! so that nobody else ever sees a version which the home has not committed.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use davy_error::{Result, invalid, refuse};
use davy_sealed::manifest::Manifest;
use davy_sealed::random_id;
use davy_tables::{Declared, Table, new_name, schema};
use davy_wire::Id;

use super::{Catalog, Draft, SaveMode, Written};
use crate::home::{Locked, Pin};

impl Catalog {
    /// Begins a write to the table `name`. Returns `None` if the table exists and `mode` is
    /// [`SaveMode::Ignore`].
    pub async fn begin(&self, name: &str, mode: SaveMode) -> Result<Option<Draft>> {
        let name = new_name(name)?;
        let Some(pin) = self.home.pins()?.tables.remove(&name) else {
            return Ok(Some(Draft { name, mode, ..self.draft(random_id())? }));
        };
        let (operation, kept) = match mode {
            SaveMode::Ignore => return Ok(None),
            SaveMode::Error => {
                invalid!(
                    class = "TABLE_OR_VIEW_ALREADY_EXISTS",
                    "the table {name} already exists; append to it, overwrite it or choose another name"
                )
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

    /// Begins a write of a temporary table, which has no name, pin or stored manifest.
    pub fn begin_temporary(&self) -> Result<Draft> {
        self.draft(self.temporary)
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
                if let Err(left) = self.discard(draft.claim).await {
                    tracing::warn!(kind = ?left.kind(), "a failed write is left for vacuum");
                }
                return Err(error);
            }
        };
        if let Some(mut locked) = locked {
            // If this fails the pin may have moved all the same, so the files stay.
            locked.save()?;
            // The write is now committed. If its head cannot be written, the pin records that, and
            // a later call tries again.
            let failures = match self.announce(&mut locked, |_, pin| self.is_unannounced(pin)).await
            {
                Ok(failed) => failed.into_values().collect(),
                Err(error) => vec![error],
            };
            for error in failures {
                tracing::warn!(kind = ?error.kind(), "a committed version is not yet announced");
            }
        }
        if draft.mode == SaveMode::Overwrite && draft.began_at.is_some() {
            (self.on_rows_lost)(self, draft.table).await;
        }
        draft.claim.release();
        Ok(Arc::new(table))
    }

    /// Claims a new folder, and returns a draft that creates a nameless table in it.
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

    /// Writes the next manifest, and returns the new version with the pins, changed but not yet
    /// saved. The home stays locked from reading the old pin to saving the new. A temporary table
    /// needs neither step.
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
        super::exposed::write_copies(self, draft, exposure, &schema, &mut manifest.files, 0)
            .await?;
        let pin = self.write_manifest(draft, &manifest, old.map_or(1, |old| old.oldest)).await?;
        locked.pins.tables.insert(draft.name.clone(), pin);
        Ok((
            Table { schema, manifest, id: draft.table, follows: true, faults, is_numbered: false },
            Some(locked),
        ))
    }

    /// Makes `manifest` the successor of `old`, with the earlier files if the draft appends. Fails
    /// if a commit since the draft began conflicts with it.
    async fn continue_from(
        &self,
        old: &Pin,
        draft: &Draft,
        schema: &SchemaRef,
        manifest: &mut Manifest,
    ) -> Result<()> {
        // An overwrite's rows may derive from the version at which it began, so it would silently
        // undo any later commit.
        let overtaken = draft.mode == SaveMode::Overwrite && draft.began_at != Some(old.version);
        if overtaken || old.table()? != draft.table {
            return Err(super::conflict(&draft.name));
        }
        self.check_not_behind(&draft.name, old).await?;
        (manifest.version, manifest.parent) = (old.next_version()?, Some(old.manifest()?));
        if draft.mode == SaveMode::Append {
            let earlier = self.load(&draft.name, old).await?;
            let exposed =
                |version: &Manifest| version.exposure.clone().map(|exposure| exposure.columns);
            let secret =
                |version: &Manifest| version.exposure.as_ref().map(|exposure| exposure.secret);
            if earlier.schema != *schema
                || earlier.manifest.layout != manifest.layout
                || exposed(&earlier.manifest) != exposed(manifest)
                || secret(&earlier.manifest) > secret(manifest)
            {
                return Err(super::conflict(&draft.name));
            }
            // A write that committed first may have changed the columns' keys. Keep its choice.
            if secret(&earlier.manifest) == secret(manifest) {
                manifest.exposure = earlier.manifest.exposure;
            }
            manifest.files.splice(..0, earlier.manifest.files);
        }
        Ok(())
    }
}
