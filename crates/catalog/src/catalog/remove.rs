//! Drops tables.

use davy_error::Result;
use davy_tables::unqualified;
use davy_wire::Id;

use super::Catalog;

impl Catalog {
    /// Forgets a table and, if this home owns it, deletes all its versions. Returns whether the
    /// table existed.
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

    /// Deletes a dropped table from the store. The head goes last, so a head that remains tells
    /// `vacuum` to try again.
    pub(super) async fn erase(&self, table: Id) -> Result<()> {
        let folder = self.home.keys.folder();
        self.store.remove_folder(&folder.child(table)).await?;
        Ok(self.store.remove(&[super::heads::object(&folder, table)]).await?)
    }
}
