//! Backs up and rotates the home's keys, and finds a restored home's tables.
//!
//! A backup holds only keys, so each of these depends on the heads in the store.

use davy_error::Result;

use super::Catalog;
use crate::home::Pin;

impl Catalog {
    /// Writes every table's head again, then backs up the keys. The backup is made even if some
    /// heads cannot be written. Returns a line for each table that it may therefore not find.
    pub async fn back_up(&self, to: &std::path::Path) -> Result<Vec<String>> {
        let to = self.places.file(to)?;
        let faults = self.announce_all().await?;
        self.home.back_up(&to).map(|()| faults)
    }

    /// Moves this home's pins forward to what the store's heads say, and returns the tables that
    /// moved. This is how a restored home finds its tables.
    pub async fn catch_up(&self) -> Result<Vec<String>> {
        let mut locked = self.home.lock()?;
        let (mut ahead, unopened) =
            self.heads_ahead(&locked.pins, self.tables_with_heads().await?).await?;
        ahead.sort_by_key(|(_, head)| std::cmp::Reverse(head.written_at));
        let (announced, mut moved) = (self.home.keys.newest_first().len(), Vec::new());
        for (table, head) in ahead {
            // If two tables have one name, the second gets a suffix, so that neither is hidden.
            let name = match locked.pins.own(table) {
                Some((name, _)) => name.clone(),
                None if locked.pins.tables.contains_key(&head.name) => {
                    format!("{}_{:.8}", head.name, table.to_string())
                }
                None => head.name.clone(),
            };
            locked.pins.tables.insert(name.clone(), Pin { announced, ..Pin::new(table, &head) });
            moved.push(name);
        }
        if !moved.is_empty() {
            locked.save()?;
        }
        unopened.into_values().next().map_or(Ok(moved), Err)
    }

    /// Adds a new root secret, under which everything is sealed and signed from now on. This
    /// catalog can commit nothing afterwards. Returns a line for each table whose head could not be
    /// written.
    pub async fn rotate(&self) -> Result<Vec<String>> {
        let mut locked = self.home.lock()?;
        // Another copy of the home may have rotated already. A second rotation would leave no
        // single backup that opens all the tables.
        if let Some(unopened) = self.check_caught_up(&locked.pins).await?.into_values().next() {
            return Err(unopened);
        }
        let failed = self.announce(&mut locked, |_, _| true).await?;
        let is_sound =
            |(name, pin): (&String, &Pin)| pin.invitation.is_none() && !failed.contains_key(name);
        let has_sound_table = locked.pins.tables.iter().any(is_sound);
        drop(locked);
        // If every head failed, this is probably the wrong store.
        if !has_sound_table && let Some(fault) = failed.into_values().next() {
            return Err(fault);
        }
        Self::new(self.home.rotate()?, self.store.clone(), self.on_rows_lost).announce_all().await
    }

    /// Writes the head of each of this owner's tables, and returns a line for each that failed.
    async fn announce_all(&self) -> Result<Vec<String>> {
        let failed = self.announce(&mut self.home.lock()?, |_, _| true).await?;
        Ok(failed.iter().map(|(name, error)| format!("{name}: {}", error.message())).collect())
    }
}
