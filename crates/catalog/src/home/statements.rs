//! Keeps the SQL prompt's history. Statements are as secret as rows, so the file is sealed.

use std::fs;

use davy_error::{Error, Result};
use davy_sealed::statements;

use super::{Home, remove_or_log, replace};

const FILE: &str = "statements";
/// The file in which older homes have the history unsealed, as a JSON string on each line.
const CLEAR_FILE: &str = "history";
const MAX_KEPT: usize = 1000;

impl Home {
    /// Returns the history, oldest first. It is empty if the file does not open, so that the prompt
    /// still starts.
    pub fn statements(&self) -> Vec<String> {
        let read = || {
            let sealed = fs::read(self.folder.join(FILE)).ok()?;
            serde_json::from_slice(&statements::open(&self.keys, &sealed).ok()?).ok()
        };
        read().unwrap_or_default()
    }

    /// Adds statements to the history, and forgets the oldest beyond `MAX_KEPT`.
    pub fn remember(&self, typed: Vec<String>) -> Result<()> {
        let (path, all) = (self.folder.join(FILE), [self.statements(), typed].concat());
        let save = || {
            let kept = serde_json::to_vec(&all[all.len().saturating_sub(MAX_KEPT)..])?;
            replace(&path, &statements::seal(&self.keys, &kept))
        };
        save().map_err(|cause| Error::unwritable(&path, cause))
    }

    /// Moves an unsealed history into the sealed file. If that fails, as it does in a read-only
    /// home, the next session tries again.
    pub(super) fn seal_clear_history(&self) {
        let path = self.folder.join(CLEAR_FILE);
        let Ok(text) = fs::read_to_string(&path) else { return };
        // A file of that name in any other format is the user's, and is left alone.
        if text.lines().all(|line| line.starts_with('"')) {
            let typed = text.lines().filter_map(|line| serde_json::from_str(line).ok());
            match self.remember(typed.collect()) {
                Ok(()) => remove_or_log(&path, "the unsealed history"),
                Err(error) => tracing::warn!(kind = ?error.kind(), "the history is still unsealed"),
            }
        }
    }
}
