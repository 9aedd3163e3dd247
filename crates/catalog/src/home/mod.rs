//! The home folder, which is the only trusted state: the owner's keys, its list of tables, and a
//! pin for each log.

mod claims;
mod keys;
mod marks;
mod pins;
mod places;
mod statements;
mod tables;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use davy_sealed::keyring::Keyring;
use davy_sealed::keys::RootSecret;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

pub use self::claims::Claim;
pub(crate) use self::claims::Claimed;
pub use self::keys::{KEYS_FILE, is_protected};
pub(crate) use self::marks::Mark;
pub(crate) use self::pins::Pin;
pub use self::places::{Destination, Places};
pub(crate) use self::tables::{KnownStore, ReleasedPin, Tables};

/// The prefix of a temporary file that is about to be renamed into place.
const STAGED: &str = ".staged";
const LOCK_FILE: &str = "lock";

/// An opened home.
pub struct Home {
    folder: PathBuf,
    pub keys: Keyring,
    passphrase: Option<Zeroizing<String>>,
    /// The hash of the file of keys as this process read it.
    keys_read: blake3::Hash,
    /// Whether this process made the home.
    pub is_new: bool,
}

impl Home {
    /// Returns whether `folder` is a home. A backup named like the file of keys is not enough.
    pub(crate) fn is_at(folder: &Path) -> bool {
        let has = |name: &str| folder.join(name).exists();
        has(KEYS_FILE) && [keys::BACKUP_DUE_FILE, LOCK_FILE].into_iter().any(has)
    }

    /// Returns whether `folder` is a home that has ever had a table.
    pub fn is_used(folder: &Path) -> bool {
        Self::is_at(folder) && folder.join(tables::TABLES_FILE).exists()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the newest root secret, under which everything is sealed and signed.
    pub fn secret(&self) -> &RootSecret {
        self.keys.current()
    }
}

pub(crate) fn damaged() -> Error {
    Error::environment("the home's list of tables is damaged")
}

/// Waits for the lock that keeps every other process from changing the home's files.
fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK_FILE);
    File::create(&path)
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|cause| Error::unwritable(&path, cause))
}

/// Removes a file that may stay without harm to the call, and logs a failure. `what` names it.
fn remove_or_log(path: &Path, what: &'static str) {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(cause = ?error.kind(), "{what} could not be removed from the home");
        }
        _ => {}
    }
}

/// Makes `folder` if it is missing, closes it to other users, and returns its canonical path.
fn private_folder(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        // The sticky bit marks a shared folder such as /tmp, whose permissions must not change.
        if mode & 0o1000 != 0 {
            return Err(io::Error::other("all users share it; name a folder of its own"));
        }
        if mode & 0o077 != 0 {
            fs::set_permissions(folder, fs::Permissions::from_mode(mode & 0o700))?;
        }
    }
    folder.canonicalize()
}

/// Writes and syncs a temporary file beside `path`, which only this user can read.
fn staged(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(STAGED, parent(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Replaces a file atomically: a crash leaves either the old file or the new one.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist(path)?;
    fs::File::open(parent(path))?.sync_all()
}

/// Writes a private file atomically, and fails if it exists.
pub fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist_noclobber(path)?;
    fs::File::open(parent(path))?.sync_all()
}

/// Returns the folder that holds `path`, which is `.` for a bare name.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
