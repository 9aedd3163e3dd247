//! Makes the version that a write would commit after a given entry, or finds that they conflict.

use davy_error::Result;
use davy_sealed::log::Terms;
use davy_sealed::manifest::Manifest;
use davy_tables::{Table, definition};

use super::exposed::write_copies;
use super::{Catalog, Draft, Written, conflict};
use crate::log::{Head, Log};

impl Catalog {
    /// Returns the version that the draft makes after `head`, and new terms if it needs them. Fails
    /// if an entry since the draft began conflicts with it.
    pub(super) async fn stage(
        &self,
        draft: &Draft,
        written: &mut Written,
        log: &Log<'_>,
        head: &Head,
    ) -> Result<(Table, Option<Terms>)> {
        let (listed, began_at) = (&draft.listed, draft.began_at.as_ref().unwrap_or(head));
        if head.entry.charter.is_dropped {
            return Err(log.dropped());
        }
        self.check_writer(listed, head)?;
        // An overwrite would undo any later commit, and so might rows that were made from the table.
        let replaced = (!draft.appends()).then_some(began_at.entry.version);
        let mut relied_on = replaced.into_iter().chain(draft.read_version);
        if relied_on.any(|version| version != head.entry.version)
            || log.has_abandoned(head, began_at.entry.number, draft.write).await?
        {
            return Err(conflict(&listed.name));
        }
        let earlier = match draft.appends() {
            true => self.load(listed, head).await?,
            false => self.load_shape(listed, head).await?,
        };
        let mut table = version(draft, written, Some(&earlier))?;
        let terms = match draft.appends() {
            true => self.append_to(&earlier, &mut table, draft, written).await.map(|()| None)?,
            false => self.terms_for(draft, &earlier, &table, log.terms(head))?,
        };
        super::declarations::check(&self.store, &table.schema, &table.manifest).await?;
        Ok((table, terms))
    }

    /// Puts the files of `earlier` before those of `table`.
    async fn append_to(
        &self,
        earlier: &Table,
        table: &mut Table,
        draft: &Draft,
        Written { schema, files, .. }: &mut Written,
    ) -> Result<()> {
        let (old, new) = (&earlier.manifest, &mut table.manifest);
        let secret = |version: &Manifest| version.exposure.as_ref().map(|exposure| exposure.secret);
        if old.shape() != new.shape() || secret(old) > secret(new) {
            return Err(conflict(&old.name));
        }
        if secret(old) == secret(new) {
            // Another writer's rows may have got in first, and moved the ids of the copies' rows.
            new.exposure.clone_from(&old.exposure);
            write_copies(self, draft, new.exposure.as_ref(), schema, files, old.rows()).await?;
            new.files = old.files.followed_by(files.clone());
        } else {
            // After a rotation the earlier files need new copies too.
            let mut all = Vec::from_iter(old.files.iter().chain(&*files).cloned());
            write_copies(self, draft, new.exposure.as_ref(), schema, &mut all, 0).await?;
            new.files = all.into();
        }
        Ok(())
    }
}

/// Returns the version after `earlier` that has just the draft's files.
pub(super) fn version(
    draft: &Draft,
    written: &mut Written,
    earlier: Option<&Table>,
) -> Result<Table> {
    let old = earlier.map(|table| (&*table.schema, &table.manifest.definition));
    let definition = definition::define(&written.schema, old)?;
    written.files.iter_mut().for_each(|file| file.schema = definition.schema.number);
    let earlier = earlier.map(|table| &table.manifest);
    let manifest = Manifest {
        name: draft.listed.name.clone(),
        version: earlier.map_or(1, |earlier| earlier.version + 1),
        definition,
        files: written.files.clone().into(),
        layout: written.layout.clone(),
        exposure: draft.exposure.clone(),
        sources: draft.sources.iter().cloned().collect(),
        transactions: earlier.map(|earlier| earlier.transactions.clone()).unwrap_or_default(),
    };
    Ok(Table {
        schema: written.schema.clone(),
        manifest,
        id: draft.listed.access.table,
        follows: !draft.is_temporary(),
        faults: written.faults,
    })
}
