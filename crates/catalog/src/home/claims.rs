//! Claims tell `vacuum` which objects are work in progress, and which were left by a crash.
//!
//! A claim is a file that its process keeps locked, and removes once the work is committed or
//! cleaned up. If another process can lock the file, the work has been abandoned.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use davy_error::{Error, Result};
use davy_store::Store;
use davy_wire::ObjectName;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Home;

const FOLDER: &str = "claims";
/// How long the work of a copied claim is left alone.
const COPY_SECONDS: i64 = 24 * 60 * 60;

/// The contents of a claim's file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Claimed {
    pub store: String,
    /// The folder in which the work writes.
    pub folder: String,
    /// The ids of the tables that the work reads.
    pub reads: Vec<String>,
    /// For a write to a table, the first entry of its log that could be the write's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<u64>,
    /// The inode of the claim's file, and when it was made, in seconds since 1970.
    #[serde(default)]
    pub origin: Option<(u64, i64)>,
}

/// A claim that this process holds. If it is dropped without [`release`](Self::release), `vacuum`
/// treats its folder as abandoned.
#[derive(Debug)]
pub struct Claim {
    pub(crate) claimed: Claimed,
    path: PathBuf,
    _locked: File,
}

impl Home {
    /// Writes a claim. The file is locked before it gets its name, so it never looks abandoned.
    pub(crate) fn claim(&self, mut claimed: Claimed) -> Result<Claim> {
        let folder = self.folder.join(FOLDER);
        let path = folder.join(davy_sealed::random_id().to_string());
        let mut make = || {
            fs::create_dir_all(&folder)?;
            let file = NamedTempFile::with_prefix_in("claim", &self.folder)?;
            file.as_file().lock()?;
            claimed.origin =
                Some((file.as_file().metadata()?.ino(), chrono::Utc::now().timestamp()));
            io::Write::write_all(&mut file.as_file(), &serde_json::to_vec(&claimed)?)?;
            Ok(file.persist(&path)?)
        };
        let _locked = make().map_err(|cause| Error::unwritable(&folder, cause))?;
        Ok(Claim { claimed, path, _locked })
    }

    /// Returns the claims on `store` of running work, and then the abandoned ones, which it locks.
    pub(crate) fn claims(&self, store: &str) -> (Vec<Claimed>, Vec<Claim>) {
        let (mut running, mut abandoned) = (Vec::new(), Vec::new());
        for path in fs::read_dir(self.folder.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            let Ok(file) = File::open(&path) else { continue };
            match serde_json::from_reader::<_, Claimed>(io::BufReader::new(&file)) {
                Ok(claimed) if normalised(&claimed.store) != normalised(store) => {}
                Ok(claimed) if claimed.may_run_elsewhere(&file) => {}
                Ok(claimed) if file.try_lock().is_ok() => {
                    abandoned.push(Claim { claimed, path, _locked: file })
                }
                Ok(claimed) => running.push(claimed),
                Err(_) => tracing::warn!("a claim in the home could not be read"),
            }
        }
        (running, abandoned)
    }
}

impl Claimed {
    pub fn new(store: &Store, folder: &ObjectName) -> Self {
        Self { store: store.location().to_owned(), folder: folder.to_string(), ..Self::default() }
    }

    /// Returns whether the claim was copied with its home not long ago, and so its work may still be
    /// running in the original. A write need not be waited for, since a log's entry can stop it.
    fn may_run_elsewhere(&self, file: &File) -> bool {
        let is_recent_copy = |(inode, made_at): (u64, i64)| {
            file.metadata().is_ok_and(|found| found.ino() != inode)
                && chrono::Utc::now().timestamp().saturating_sub(made_at) < COPY_SECONDS
        };
        self.since.is_none() && self.origin.is_some_and(is_recent_copy)
    }
}

impl Claim {
    /// Deletes the claim's file. A failure is harmless: `vacuum` later finds the claim abandoned.
    pub fn release(self) {
        super::remove_or_log(&self.path, "a claim");
    }
}

/// Normalises a store's URL, so that two spellings of it compare equal.
fn normalised(store: &str) -> String {
    store.trim_end_matches('/').replacen("s3a://", "s3://", 1)
}
