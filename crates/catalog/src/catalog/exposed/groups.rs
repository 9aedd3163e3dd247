//! Keeps a shared table from revealing the other tables in a group of exposed columns.
//!
//! A group's columns share one key. A colleague who can read one of them can match its values to
//! the ciphertexts in its copy, and so decode those values in all the others. The owner must
//! therefore accept that, whether the table is first shared or first exposed.

use davy_error::{Result, refuse};
use davy_sealed::exposure::Exposure;
use davy_tables::no_such_table;

use crate::catalog::{Catalog, Draft};
use crate::home::Locked;

impl Catalog {
    /// Records that a table is being shared. Call this before writing the invitation.
    ///
    /// Unless `reveals_groups` is set, it refuses a table that has a group in any version, since a
    /// colleague can read earlier versions too.
    pub(in crate::catalog) async fn note_sharing(
        &self,
        locked: &mut Locked<'_>,
        name: &str,
        reveals_groups: bool,
    ) -> Result<()> {
        let pin = locked.pins.tables.get(name).ok_or_else(|| no_such_table(name))?.clone();
        if reveals_groups {
            locked.pins.shared.remove(&pin.table);
            return locked.save();
        }
        let mut walk = self.walk(name, &pin)?;
        while let Some(manifest) = walk.step().await? {
            if let Some(group) = first_group(manifest.exposure.as_ref()) {
                refuse!(
                    "version {} of the table {name} exposes a column in the group {group}, so a \
                     colleague could read the same values in all the group's tables; give \
                     --reveal-groups to accept that, or share a copy that has no group",
                    manifest.version
                );
            }
        }
        locked.pins.shared.insert(pin.table, self.home.keys.newest_first().len());
        locked.save()
    }

    /// Refuses to add a group to a table that was shared without `--reveal-groups`. Call this
    /// before the write's copies reach the store.
    pub(super) fn check_groups(&self, draft: &Draft) -> Result<()> {
        let Some(group) = first_group(draft.exposure.as_ref()) else { return Ok(()) };
        let shared_under = self.home.pins()?.shared.remove(&draft.table.to_string());
        if shared_under == Some(self.home.keys.newest_first().len()) {
            refuse!(
                "the table {0} is shared, so its readers could read the same values in all the \
                 tables of the group {group}; leave the group out, or first accept that with `davy \
                 key share {0} --reveal-groups`",
                draft.name
            );
        }
        Ok(())
    }
}

fn first_group(exposure: Option<&Exposure>) -> Option<&str> {
    exposure?.columns.iter().map(|column| column.group.as_str()).find(|group| !group.is_empty())
}
