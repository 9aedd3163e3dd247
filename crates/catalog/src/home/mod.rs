//! The home folder, which is the only trusted state: the owner's keys, and a pin for each table.

mod claims;
mod keys;
mod pins;
mod places;
mod statements;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use davy_sealed::keyring::Keyring;
use davy_sealed::keys::RootSecret;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

pub use self::claims::Claim;
pub(crate) use self::claims::Claimed;
pub use self::keys::{KEYS_FILE, is_protected};
pub(crate) use self::pins::{Locked, Pin, Pins};
pub use self::places::{Destination, Places};

const STAGED: &str = ".staged";

pub struct Home {
    folder: PathBuf,
    pub keys: Keyring,
    passphrase: Option<Zeroizing<String>>,
    /// The hash of the file of keys as this process read it.
    keys_read: blake3::Hash,
    /// Whether this process made it.
    pub is_new: bool,
}

impl Home {
    /// Whether `folder` is a home. A backup that is named like a home's keys does not make it one.
    pub(crate) fn is_at(folder: &Path) -> bool {
        let has = |name: &str| folder.join(name).exists();
        has(KEYS_FILE) && [keys::BACKUP_DUE_FILE, pins::LOCK_FILE].into_iter().any(has)
    }

    /// Whether `folder` is a home that has ever had a table.
    pub fn is_used(folder: &Path) -> bool {
        Self::is_at(folder) && folder.join(pins::PINS_FILE).exists()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn secret(&self) -> &RootSecret {
        self.keys.current()
    }
}

/// Removes a file of the home whose survival is harmless. A failure is logged, with `what` it is.
fn remove_or_log(path: &Path, what: &'static str) {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(cause = ?error.kind(), "{what} could not be removed from the home");
        }
        _ => {}
    }
}

/// Makes a folder that only this user can enter, or makes one so.
fn private_folder(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        // A folder such as /tmp is everyone's, and is not ours to close.
        if mode & 0o1000 != 0 {
            return Err(io::Error::other("all users share it; name a folder of its own"));
        }
        if mode & 0o077 != 0 {
            fs::set_permissions(folder, fs::Permissions::from_mode(mode & 0o700))?;
        }
    }
    folder.canonicalize()
}

/// A file beside `path` that only this user can read, already on disk.
fn staged(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(STAGED, parent(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// A crash leaves either the old file or the new one.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist(path)?;
    fs::File::open(parent(path))?.sync_all()
}

/// The same, for a file that must not exist.
pub fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist_noclobber(path)?;
    fs::File::open(parent(path))?.sync_all()
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
