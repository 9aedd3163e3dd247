//! Facts that a home learns once and keeps for good. Each is an empty file.

use std::fs;
use std::path::PathBuf;

use davy_error::{Error, Result};
use davy_sealed::keys::OwnerId;
use davy_wire::Id;

use super::{Home, replace};

pub(crate) enum Mark<'a> {
    /// The store at this address can compare and swap.
    Probed(&'a str),
    /// This key has signed its own rotation.
    Retired(OwnerId),
    /// A log that is now lost had ended the invitations of format 1 to this table.
    InvitationsEnded(Id),
}

impl Home {
    pub(crate) fn has(&self, mark: &Mark) -> bool {
        self.mark_file(mark).exists()
    }

    pub(crate) fn note(&self, mark: &Mark) -> Result<()> {
        let path = self.mark_file(mark);
        let note = fs::create_dir_all(super::parent(&path)).and_then(|()| replace(&path, &[]));
        note.map_err(|cause| Error::unwritable(&path, cause))
    }

    fn mark_file(&self, mark: &Mark) -> PathBuf {
        self.folder.join(match mark {
            Mark::Probed(address) => format!("probed/{}", blake3::hash(address.as_bytes())),
            Mark::InvitationsEnded(table) => format!("uninvited/{table}"),
            Mark::Retired(key) => format!("retired/{key}"),
        })
    }
}
