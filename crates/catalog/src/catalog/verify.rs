//! Checks every stored byte of a table against its pin. No row is decrypted.

use std::collections::HashSet;

use davy_error::{Kind, Result};
use davy_sealed::Violation;
use davy_sealed::chunks::{CHUNK_LEN, ChunkList, FileRef};
use davy_tables::{no_such_table, unqualified};
use futures::{StreamExt, stream};

use super::{Catalog, heads};

const READ_LEN: u64 = 512 * CHUNK_LEN;
const FILES_AT_ONCE: usize = 4;

impl Catalog {
    /// Returns a line for each damaged or missing object of the table's versions.
    pub async fn verify(&self, name: &str) -> Result<Vec<String>> {
        let (name, mut faults) = (unqualified(name), Vec::new());
        let mut note = |outcome: Result<()>| match outcome {
            Err(error) if error.is(Kind::Integrity) => {
                let fault = error.message().to_owned();
                faults.push(fault);
                Ok(())
            }
            other => other,
        };
        note(self.verify_head(&name).await)?;
        let pin = self.home.pins()?.tables.remove(&name).ok_or_else(|| no_such_table(&name))?;
        let (mut walk, mut seen, mut files) = (self.walk(&name, &pin)?, HashSet::new(), Vec::new());
        let listed = async {
            while let Some(manifest) = walk.step().await? {
                for entry in &manifest.files {
                    files.extend(
                        entry.stored()?.into_iter().filter(|file| seen.insert(file.name.clone())),
                    );
                }
            }
            Ok(())
        };
        note(listed.await)?;
        let mut checked =
            stream::iter(&files).map(|file| self.verify_file(file)).buffered(FILES_AT_ONCE);
        while let Some(outcomes) = checked.next().await {
            outcomes.into_iter().try_for_each(&mut note)?;
        }
        Ok(faults)
    }

    /// Checks that the table's head opens, and is not behind its pin.
    async fn verify_head(&self, name: &str) -> Result<()> {
        self.current_pin(name).await?;
        let mut locked = self.home.lock()?;
        self.announce_one(&mut locked, name).await?;
        let Some(pin) = locked.pins.tables.get(name).filter(|pin| pin.invitation.is_none()) else {
            return Ok(());
        };
        let access = self.access(pin)?;
        let head = self.head(&access).await?;
        if pin.is(&head) || pin.is_behind(&head) {
            return Ok(());
        }
        Err(Violation::Changed(heads::object(&access.folder, access.table)).into())
    }

    /// Checks a file's list of hashes and its data, and returns both outcomes. The data is hashed
    /// afresh, so it can pass even if the list is damaged.
    pub async fn verify_file(&self, file: &FileRef) -> [Result<()>; 2] {
        let list = async {
            Ok(ChunkList::check(
                file,
                self.store.read(&file.hashes(), 0..file.hashes_len() + 1).await?,
            )
            .map(drop)?)
        };
        let data = async {
            let mut hasher = davy_sealed::chunks::ChunkHasher::default();
            // Ask for one byte more than the file should have, to notice anything appended.
            for start in (0..=file.size).step_by(READ_LEN as usize) {
                let end = start.saturating_add(READ_LEN).min(file.size.saturating_add(1));
                let bytes = self.store.read(&file.data(), start..end).await?;
                hasher.update(&bytes);
                // The size may be another owner's claim, so stop where the object ends.
                if (bytes.len() as u64) < READ_LEN {
                    break;
                }
            }
            match hasher.finish(file.name.clone()).0 == *file {
                true => Ok(()),
                false => Err(Violation::Changed(file.data()).into()),
            }
        };
        [list.await, data.await]
    }
}
