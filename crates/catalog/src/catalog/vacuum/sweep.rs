//! Removes what only a table's expired versions use, file by file.
//!
//! Whatever names an object goes after it. So after a crash, or beside another home's sweep, a
//! manifest that is gone has left nothing behind.

use davy_error::{Error, Kind, Result};
use futures::{StreamExt, TryStreamExt, stream};

use crate::catalog::Catalog;
use crate::catalog::inventory::Inventory;
use crate::catalog::lookup::Found;
use crate::catalog::released::manifest_object;
use crate::home::Pin;

const FOLDERS_AT_ONCE: usize = 16;

impl Catalog {
    pub(super) async fn sweep(&self, found: &Found) -> Result<()> {
        let (listed, oldest) = (&found.listed, found.oldest());
        let swept = self.home.pin(listed.log_id())?.map_or(0, |pin| pin.swept).max(1);
        if swept >= oldest {
            return Ok(());
        }
        let (expired, damage) = self.expired(found, swept).await?;
        let Inventory { files, parts, outlines, folders, released_manifests, .. } = expired;
        let data = files.iter().flat_map(|file| [file.data(), file.hashes()]);
        self.store.remove(&Vec::from_iter(data)).await?;
        // A query of an old version may have kept results of the rows that are now gone.
        if !files.is_empty() {
            (self.on_rows_lost)(self, listed.access.table).await;
        }
        self.store.remove(&parts).await?;
        self.store.remove(&outlines).await?;
        let removals = stream::iter(&folders).map(|folder| self.store.remove_folder(folder));
        removals.buffer_unordered(FOLDERS_AT_ONCE).try_collect::<()>().await?;
        // Each of these names the one before it.
        for manifest in released_manifests.into_iter().rev() {
            self.store.remove(&[manifest]).await?;
        }
        damage.map_or(Ok(()), Err)?;
        let note = |pin: Pin| pin.swept_to(oldest);
        self.home.change_pin(listed.log_id(), |pin| Ok(pin.map(note)))
    }

    /// Lists what the expired versions from `first` on use, and no kept version does. If the log is
    /// damaged among them, it lists what comes after the damage, and returns that too.
    async fn expired(&self, found: &Found, first: u64) -> Result<(Inventory, Option<Error>)> {
        let (listed, oldest) = (&found.listed, found.oldest());
        let (mut versions, mut inventory) =
            (self.versions_from(found, first), Inventory::default());
        let mut knows_all_kept = false;
        loop {
            let version = match (versions.step().await, &versions.released) {
                (Ok(Some(version)), _) => version,
                (Ok(None), _) => return Ok((inventory, None)),
                (Err(error), _) if !(knows_all_kept && error.is(Kind::Integrity)) => {
                    return Err(error);
                }
                (Err(damage), None) => return Ok((inventory, Some(damage))),
                (Err(_), Some((_, swept))) => {
                    inventory.released_manifests.push(manifest_object(&listed.access, swept)?);
                    return Ok((inventory, None));
                }
            };
            knows_all_kept = version.number() <= oldest;
            match inventory.add(self, listed, &version).await {
                added if version.number() >= oldest => added.map(|()| inventory.keep())?,
                Err(error) if !error.is(Kind::Integrity) => return Err(error),
                _ => {}
            }
        }
    }
}
