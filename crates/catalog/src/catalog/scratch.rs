//! Claims folders of the store for work in progress, and removes what that work leaves behind.

use std::collections::HashSet;

use davy_error::Result;
use davy_sealed::manifest::FileEntry;
use davy_wire::{Id, ObjectName};

use super::{Catalog, Draft};
use crate::home::{Claim, Claimed};

impl Catalog {
    /// Marks a folder as in use by this process, which reads the tables `reads`.
    pub fn claim(&self, folder: &ObjectName, reads: &[Id]) -> Result<Claim> {
        let reads = reads.iter().map(Id::to_string).collect();
        self.home.claim(Claimed { reads, ..Claimed::new(&self.store, folder) })
    }

    /// Marks the folder of a write, which is to end in its table's entry `since` or a later one.
    pub(super) fn claim_write(&self, folder: &ObjectName, since: u64) -> Result<Claim> {
        self.home.claim(Claimed { since: Some(since), ..Claimed::new(&self.store, folder) })
    }

    /// Removes a claimed folder. After a failure the claim stays, so `vacuum` tries again.
    pub async fn discard(&self, claim: Claim) -> Result<()> {
        self.store.remove_folder(&claim.claimed.folder.parse()?).await?;
        claim.release();
        Ok(())
    }

    /// Removes the files that retried or duplicate tasks wrote: those in the draft's folder that
    /// are not in `files`.
    pub async fn remove_strays(&self, draft: &Draft, files: &[FileEntry]) -> Result<()> {
        let kept = files.iter().map(|file| Ok(file.file()?.name));
        let kept = kept.collect::<Result<HashSet<_>>>()?;
        let mut strays = self.store.list(&draft.folder).await?;
        // Remove only names that an enclave could have chosen. If the host swaps the folder for a
        // link to the home after the listing, no file there has such a name.
        strays.retain(|object| object.stem().id().is_some() && !kept.contains(&object.stem()));
        Ok(self.store.remove(&strays).await?)
    }

    /// Returns the folder of this process's temporary tables.
    pub fn temporary_folder(&self) -> ObjectName {
        self.home.keys.folder().child(self.temporary)
    }
}
