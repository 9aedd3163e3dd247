//! Keeps a share from giving a member more than the owner meant to.
//!
//! A member gets every later version, so a new column would be handed over with it. And the columns
//! of an exposed group share one key: a member who can read one can match its values to the
//! ciphertexts in its copy, and so decode those values in all the others.

use davy_error::{Result, refuse};
use davy_sealed::exposure::Exposure;
use davy_sealed::log::Terms;
use davy_tables::{Table, definition, schema};

use super::{Catalog, Draft};

impl Catalog {
    /// Returns the terms under which `new` may replace `old`, or `None` if `terms` will do.
    pub(super) fn terms_for(
        &self,
        draft: &Draft,
        old: &Table,
        new: &Table,
        mut terms: Terms,
    ) -> Result<Option<Terms>> {
        let (name, shape) = (&draft.listed.name, new.manifest.shape());
        if shape == old.manifest.shape() {
            return Ok(None);
        }
        if !draft.listed.is_own {
            let columns =
                schema::describe(&old.schema).into_iter().map(|(name, ty)| format!("{name} {ty}"));
            refuse!(
                "only its owner can change the columns of the table {name}, or what is declared of \
                 them; cast the rows, or seal them with --schema, as '{}'",
                Vec::from_iter(columns).join(", ")
            );
        }
        check_exposure(name, new.manifest.exposure.as_ref(), &terms)?;
        let added = definition::first_added(&old.schema, &new.schema);
        let added = added.filter(|_| !draft.shares_new_columns);
        if let (Some(column), Some(member)) = (&added, terms.members.first()) {
            refuse!(
                "the table {name} is shared, so {} would get its new column {column}; give \
                 --share-new-columns (davy.share_new_columns in Python) to accept that, or first run \
                 `davy key revoke`",
                member.name
            );
        }
        // Nobody knows whether there are any such readers, so a refusal would mostly be for nothing.
        let had = |group| groups(old.manifest.exposure.as_ref()).any(|old| old == group);
        terms.has_released_readers &=
            added.is_none() && groups(new.manifest.exposure.as_ref()).all(had);
        Ok(Some(Terms { shape: shape.as_bytes().to_vec(), ..terms }))
    }

    /// Says so if the terms `after` shut out those who have invitations of format 1.
    pub(super) fn warn_of_ended_invitations(&self, name: &str, before: &Terms, after: &Terms) {
        if before.has_released_readers && !after.has_released_readers {
            self.table_warnings.add(format!(
                "invitations to the table {name} from an earlier release, if you sent any, do not \
                 open its later versions; share it again with those who are to stay"
            ));
        }
    }
}

/// Refuses exposed columns that some member of the table may not have.
pub(super) fn check_exposure(name: &str, exposure: Option<&Exposure>, terms: &Terms) -> Result<()> {
    if let Some(writer) = terms.members.iter().find(|member| member.writes && exposure.is_some()) {
        refuse!(
            "the table {name} cannot both expose columns and have the writer {}, since only its \
             owner has those columns' keys",
            writer.name
        );
    }
    let unaccepted = terms.members.iter().find(|member| !member.reveals_groups);
    if let (Some(group), Some(member)) = (groups(exposure).next(), unaccepted) {
        refuse!(
            "the table {name} is shared, so {} could read the same values in all the tables of the \
             group {group}; leave the group out, or first accept that with `davy key share {name} \
             --reveal-groups`",
            member.name
        );
    }
    Ok(())
}

pub(super) fn groups(exposure: Option<&Exposure>) -> impl Iterator<Item = &str> {
    let columns = exposure.into_iter().flat_map(|exposure| &exposure.columns);
    columns.map(|column| column.group.as_str()).filter(|group| !group.is_empty())
}
