//! Decides which columns a new version exposes, and under which keys.

mod copy;

use std::sync::Arc;

use arrow::datatypes::Schema;
use davy_error::{Result, refuse};
use davy_exposed::{Cipher, Domain};
use davy_sealed::exposure::{ExposedColumn, Exposure};
use davy_sealed::keyring::Keyring;
use davy_sealed::random_id;
use davy_tables::Table;
use davy_tables::exposed::Expose;

pub(super) use self::copy::write_copies;
use super::{Catalog, Draft, Written};

impl Catalog {
    /// Writes the copies of the draft's exposed columns. This can take long, so it comes before
    /// [`commit`](Self::commit) reads the version to build on.
    pub async fn expose(&self, draft: &mut Draft, written: &mut Written) -> Result<()> {
        let Written { schema, files, .. } = written;
        draft.exposure = exposure(draft, schema, &self.home.keys)?;
        // The copies themselves would tell a member of the group's other tables.
        if let Some(head) = &draft.began_at {
            let terms = self.log_of(&draft.listed).terms(head);
            super::widening::check_exposure(&draft.listed.name, draft.exposure.as_ref(), &terms)?;
        }
        let kept = draft.kept.as_ref().filter(|_| draft.appends());
        let first_row = kept.map_or(0, |table| table.manifest.rows());
        write_copies(self, draft, draft.exposure.as_ref(), schema, files, first_row).await
    }

    /// Returns the ciphers of a table's exposed columns, or `None` unless this home wrote the table.
    /// A manifest from someone else could name one of this owner's groups, and so have the group's
    /// key used on their ciphertexts.
    pub fn ciphers(&self, table: &Table) -> Result<Option<Vec<Arc<Cipher>>>> {
        let Some(exposure) = &table.manifest.exposure else { return Ok(None) };
        let ciphers = davy_tables::exposed::ciphers(exposure, &table.schema, &self.home.keys);
        Ok(if self.owns(table)? { ciphers } else { None })
    }
}

/// Returns the columns that the draft's version exposes, or `None` if there are none.
///
/// Appended rows use the same keys as the table's earlier rows, unless the owner's secret has been
/// rotated since. Any other write draws a new salt, and so gets new keys.
fn exposure(draft: &Draft, schema: &Schema, keys: &Keyring) -> Result<Option<Exposure>> {
    let (mut columns, secret) = (declared(draft, schema)?, keys.newest_first().len() as u32 - 1);
    if let Some(kept) = &draft.kept {
        let old = kept.manifest.exposure.clone().unwrap_or_default();
        let is_same = columns.len() == old.columns.len()
            && columns.iter().all(|column| old.columns.contains(column));
        if !(is_same || columns.is_empty()) {
            refuse!(
                "the table {} was not exposed like that; only an overwrite changes what is exposed",
                kept.manifest.name
            );
        }
        if draft.appends() && old.secret == secret {
            return Ok(kept.manifest.exposure.clone());
        }
        columns = old.columns;
    }
    Ok((!columns.is_empty()).then(|| Exposure { columns, salt: random_id().0.to_vec(), secret }))
}

/// Checks the draft's declarations against `schema`, and returns them in the order of the columns.
fn declared(draft: &Draft, schema: &Schema) -> Result<Vec<ExposedColumn>> {
    let mut columns: Vec<ExposedColumn> = Vec::new();
    for Expose { column: name, kind, group } in &draft.declared.exposed {
        let at = draft.declared.column_index(name, schema)?;
        let ty = schema.field(at).data_type();
        if draft.declared.oblivious {
            refuse!(
                "an oblivious table cannot expose {name}; leave out --expose or --oblivious, and \
                 copy from an oblivious table with davy.oblivious=false"
            );
        }
        if Domain::new(ty, *kind, false).is_none() {
            refuse!(
                "{kind} is for {}, and {name} is {}",
                kind.takes(),
                davy_tables::schema::name(ty)
            );
        }
        let new =
            ExposedColumn { column: at as u32, scheme: kind.to_string(), group: group.clone() };
        match columns.iter().find(|known| known.column == new.column) {
            Some(known) if *known == new => {}
            Some(_) => {
                refuse!("{name} is exposed in two ways; choose one, as order shows equality too")
            }
            None => columns.push(new),
        }
    }
    columns.sort_by_key(|column| column.column);
    Ok(columns)
}
