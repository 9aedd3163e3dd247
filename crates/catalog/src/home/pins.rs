//! A *pin* is the newest entry of a log that this home has seen. Each has a file, in a stored format.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use davy_error::{Error, Result};
use davy_sealed::log::{Entry, Opened};
use davy_wire::Id;
use serde::{Deserialize, Serialize};

use super::{Home, lock, remove_or_log, replace};

const FOLDER: &str = "pins";
const MAX_SEEN: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// The whole entry, in hexadecimal, so that its version can be read whatever the log becomes.
    entry: String,
    /// The last few entries that were pinned, oldest first. They tell what a recovery would lose.
    pub seen: Vec<Seen>,
    /// This home has removed all that only versions before this one used.
    pub swept: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub checkpoint: String,
    pub version: u64,
    /// Microseconds since 1970.
    pub committed_at: i64,
    pub operation: String,
    pub made_by: String,
}

impl Home {
    pub(crate) fn pin(&self, log: Id) -> Result<Option<Pin>> {
        let path = self.pin_file(log);
        let read = || Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().map(Some).or_else(|cause: std::io::Error| match cause.kind() {
            ErrorKind::NotFound => Ok(None),
            _ => Err(Error::environment(format!("cannot read {}: {cause}", path.display()))),
        })
    }

    /// Under the home's lock, saves what `change` makes of a log's pin, unless that is `None`.
    pub(crate) fn change_pin(
        &self,
        log: Id,
        change: impl FnOnce(Option<Pin>) -> Result<Option<Pin>>,
    ) -> Result<()> {
        let (_lock, path) = (lock(&self.folder)?, self.pin_file(log));
        let Some(pin) = change(self.pin(log)?)? else { return Ok(()) };
        let save = || {
            if !self.folder.join(FOLDER).exists() {
                fs::create_dir(self.folder.join(FOLDER))?;
                fs::File::open(&self.folder)?.sync_all()?;
            }
            replace(&path, &serde_json::to_vec(&pin)?)
        };
        save().map_err(|cause| Error::unwritable(&path, cause))
    }

    pub(crate) fn remove_pin(&self, log: Id) {
        remove_or_log(&self.pin_file(log), "a pin");
    }

    fn pin_file(&self, log: Id) -> PathBuf {
        self.folder.join(FOLDER).join(log.to_string())
    }
}

impl Pin {
    pub fn entry(&self) -> Result<Entry> {
        let entry = hex::decode(&self.entry).ok().and_then(|bytes| Entry::parse(bytes.into()).ok());
        entry.ok_or_else(super::damaged)
    }

    pub fn swept_to(self, oldest: u64) -> Self {
        Self { swept: self.swept.max(oldest), ..self }
    }

    pub fn moved_to(mut self, head: &Opened) -> Self {
        self.entry = hex::encode(head.entry.bytes());
        self.seen.extend(head.body.version.as_ref().map(|made| Seen {
            checkpoint: head.entry.checkpoint().to_string(),
            version: head.entry.version,
            committed_at: made.committed_at,
            operation: made.operation.clone(),
            made_by: made.author_name.clone(),
        }));
        self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN));
        self
    }
}
