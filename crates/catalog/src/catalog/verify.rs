//! Checks every stored byte of a table against its log. No row is decrypted.

use std::cell::RefCell;

use davy_error::{Error, Kind, Result, refuse};
use davy_sealed::Violation;
use davy_sealed::chunks::{CHUNK_LEN, ChunkList, FileRef};
use davy_sealed::log::Checkpoint;
use davy_tables::unqualified;
use futures::{StreamExt, stream};

use super::Catalog;
use super::inventory::Inventory;
use super::lookup::{Found, State};
use crate::log::{Head, Log};

const READ_LEN: u64 = 512 * CHUNK_LEN;
const FILES_AT_ONCE: usize = 4;

/// A line for each damaged or missing object.
#[derive(Default)]
struct Faults(Vec<String>);

impl Catalog {
    /// Checks one table, or else all of them and the log of their names. Returns the names of the
    /// tables, and a line for each damaged or missing object.
    pub async fn verify(&self, only: Option<&str>) -> Result<(Vec<String>, Vec<String>)> {
        let (mut checked, mut all) = (Vec::new(), Faults::default());
        if only.is_none()
            && let Some((log, head)) = self.follow_names().await?
        {
            all.note(verify_log(&log, &head).await)?;
        }
        let names = match only {
            Some(name) => vec![unqualified(name)],
            None => self.names().await?,
        };
        if names.is_empty() {
            self.check_store_is_meant()?;
        }
        for name in names {
            match self.verify_table(&name).await {
                Ok(Some(faults)) => {
                    all.0.extend(faults.0.iter().map(|fault| format!("{name}: {fault}")));
                    checked.push(name);
                }
                Ok(None) if only.is_some() => return Err(self.no_such_table(&name)),
                Ok(None) => {}
                Err(ended) if only.is_none() && ended.is(Kind::Query) => {
                    self.table_warnings.add(format!("{name} was not checked: {ended}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok((checked, all.0))
    }

    /// Fails unless the table's log, as the store shows it to this home, has this checkpoint.
    pub async fn verify_checkpoint(&self, name: &str, checkpoint: &str) -> Result<()> {
        let Ok(checkpoint) = checkpoint.trim().parse::<Checkpoint>() else {
            refuse!("that is not a whole checkpoint; `davy history --format csv` prints them");
        };
        let check = async |Found { listed, state }: &Found| match state {
            State::Logged(head)
                if self.log_of(listed).includes(&head.entry, checkpoint).await? =>
            {
                Ok(())
            }
            State::Logged(head) if head.entry.number >= checkpoint.number => {
                Err(Error::integrity(format!(
                    "the log of the table {} has another entry {}; if the checkpoint is of this table, \
                 the store has shown two histories",
                    listed.name, checkpoint.number
                )))
            }
            _ => Err(Error::integrity(format!(
                "the log of the table {} ends before entry {}; if the checkpoint is of this table, \
                 the store is keeping newer entries from this home",
                listed.name, checkpoint.number
            ))),
        };
        self.read(&unqualified(name), check).await
    }

    /// Returns `None` if there is no such table.
    async fn verify_table(&self, name: &str) -> Result<Option<Faults>> {
        // A fault is also an error, so that the check starts again if a vacuum was its cause.
        let faults = RefCell::new(Faults::default());
        let check = async |found: &Found| {
            faults.replace(self.faults_of(found).await?);
            faults.borrow().0.first().map_or(Ok(()), |first| Err(Error::integrity(first)))
        };
        let outcome = self.read_if_any(name, check).await;
        let mut faults = faults.into_inner();
        match outcome {
            Ok(None) => Ok(None),
            outcome => faults.note(outcome.map(drop)).map(|()| Some(faults)),
        }
    }

    async fn faults_of(&self, found: &Found) -> Result<Faults> {
        let (listed, mut faults) = (&found.listed, Faults::default());
        faults.note(match &found.state {
            State::Logged(head) => verify_log(&self.log_of(listed), head).await,
            State::Released(_) => self.released_head(&listed.access).await.map(drop),
        })?;
        let (mut versions, mut inventory) = (self.readable_versions(found), Inventory::default());
        let listing = async {
            while let Some(version) = versions.step().await? {
                faults.note(inventory.add(self, listed, &version).await)?;
            }
            Ok(())
        };
        let listing = listing.await;
        faults.note(listing)?;
        let files = stream::iter(&inventory.files);
        let mut checked = files.map(|file| self.verify_file(file)).buffered(FILES_AT_ONCE);
        while let Some(outcomes) = checked.next().await {
            outcomes.into_iter().try_for_each(|outcome| faults.note(outcome))?;
        }
        Ok(faults)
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

impl Faults {
    /// Notes an integrity error, and returns any other.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.is(Kind::Integrity) => {
                if !self.0.iter().any(|known| known == error.message()) {
                    self.0.push(error.message().to_owned());
                }
                Ok(())
            }
            other => other,
        }
    }
}

/// Checks every entry that this home can open, the links of the others, and that the log does not go
/// on after a gap.
async fn verify_log(log: &Log<'_>, head: &Head) -> Result<()> {
    let last = log.listed().await?.pop().unwrap_or(0);
    if last > head.entry.number
        && let Some(now) = log.follow().await?.filter(|now| now.entry.number < last)
    {
        return Err(log.missing(now.entry.number + 1));
    }
    let mut walk = log.walk(head, 0);
    while walk.step().await?.is_some() {}
    walk.check_rest().await
}
