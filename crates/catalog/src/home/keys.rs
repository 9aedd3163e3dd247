//! Makes, protects, rotates, backs up and restores the home's file of keys.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use davy_error::{Error, Result, refuse};
use davy_sealed::keyring::Keyring;
use zeroize::Zeroizing;

use super::tables::TABLES_FILE;
use super::{Home, STAGED, create, private_folder, remove_or_log, replace};
use crate::home::Destination;

pub const KEYS_FILE: &str = "root.key";
/// An empty file that exists while no backup has the newest key.
pub(super) const BACKUP_DUE_FILE: &str = "backup-due";
const MAX_LEN: usize = 64 << 10;

/// Returns whether a home's file of keys, or a backup, needs a passphrase.
pub fn is_protected(file: &Path) -> bool {
    read(file).is_ok_and(|stored| Keyring::is_protected(&stored))
}

impl Home {
    /// Opens a home, and makes its folder and keys on first use. `passphrase` is ignored unless the
    /// keys are protected.
    pub fn open(folder: &Path, passphrase: Option<&str>) -> Result<Self> {
        let unusable = |cause: &dyn Display| {
            Error::environment(format!("cannot use {} as the home: {cause}", folder.display()))
        };
        let folder = private_folder(folder).map_err(|cause| unusable(&cause))?;
        let is_new = make_keys(&folder).map_err(|cause| unusable(&cause))?;
        let stored = read(&folder.join(KEYS_FILE)).map_err(|cause| unusable(&cause))?;
        let keys = Keyring::load(&stored, passphrase)
            .map_err(|cause| unusable(&format_args!("{KEYS_FILE}: {cause}")))?;
        let passphrase = passphrase
            .filter(|_| Keyring::is_protected(&stored))
            .map(|text| text.to_owned().into());
        let home = Self { folder, keys, passphrase, keys_read: blake3::hash(&stored), is_new };
        home.seal_clear_history();
        Ok(home)
    }

    /// Puts a backup's keys in a home. It refuses to replace keys that the home's tables need.
    pub fn restore(folder: &Path, backup: &Path, passphrase: Option<&str>) -> Result<()> {
        let stored = read(backup).map_err(|cause| Error::unreadable(backup, cause))?;
        let keys =
            Keyring::load(&stored, passphrase).map_err(|cause| Error::unreadable(backup, cause))?;
        let folder = private_folder(folder).map_err(|cause| Error::unwritable(folder, cause))?;
        let (_lock, path) = (super::lock(&folder)?, folder.join(KEYS_FILE));
        let refusal = match read(&path).map(|present| Keyring::load(&present, passphrase)) {
            Ok(Ok(present)) if present.includes(&keys) => return Ok(()),
            Ok(Ok(present)) if keys.includes(&present) => None,
            Ok(Ok(_)) => {
                folder.join(TABLES_FILE).exists().then(|| "has tables under other keys".to_owned())
            }
            Ok(Err(cause)) => Some(format!("has a {KEYS_FILE} that does not open ({cause})")),
            Err(cause) => {
                (cause.kind() != ErrorKind::NotFound).then(|| format!("cannot be read: {cause}"))
            }
        };
        if let Some(refusal) = refusal {
            refuse!(
                "the home {} {refusal}; restore into an empty folder instead",
                folder.display()
            );
        }
        replace(&path, &stored).map_err(|cause| Error::unwritable(&path, cause))?;
        remove_or_log(&folder.join(BACKUP_DUE_FILE), "the reminder to back up");
        Ok(())
    }

    /// Writes the keys to a new file, under the home's passphrase if it has one.
    pub fn back_up(&self, to: &Destination) -> Result<()> {
        let _locked = self.lock_keys()?;
        to.create(&self.keys.store(self.passphrase()))?;
        remove_or_log(&self.folder.join(BACKUP_DUE_FILE), "the reminder to back up");
        Ok(())
    }

    /// Returns whether the newest key has yet to be backed up.
    pub fn is_backup_due(&self) -> bool {
        self.folder.join(BACKUP_DUE_FILE).exists()
    }

    /// Sets, changes or removes the passphrase. This `Home` can commit nothing afterwards.
    pub fn protect(&self, passphrase: Option<&str>) -> Result<()> {
        if passphrase == Some("") {
            refuse!("a passphrase cannot be empty");
        }
        self.write_keys(&self.keys, passphrase)
    }

    /// Adds a new secret, and returns the home that uses it.
    pub(crate) fn rotate(&self) -> Result<Self> {
        let due = self.folder.join(BACKUP_DUE_FILE);
        File::create(&due).map_err(|cause| Error::unwritable(&due, cause))?;
        self.write_keys(&self.keys.rotated(), self.passphrase())?;
        Self::open(&self.folder, self.passphrase())
    }

    /// Fails if the file of keys has changed since this process read it. A process that began
    /// before a rotation must not go on sealing under the old key.
    pub(crate) fn check_keys(&self) -> Result<()> {
        if !read(&self.folder.join(KEYS_FILE))
            .is_ok_and(|stored| blake3::hash(&stored) == self.keys_read)
        {
            refuse!(
                "the home's keys have changed since this session began; nothing was written, so start a new one"
            );
        }
        Ok(())
    }

    /// Waits for the home's lock, and fails if the keys have changed meanwhile.
    fn lock_keys(&self) -> Result<File> {
        let lock = super::lock(&self.folder)?;
        self.check_keys().map(|()| lock)
    }

    fn write_keys(&self, keys: &Keyring, passphrase: Option<&str>) -> Result<()> {
        let (_locked, path) = (self.lock_keys()?, self.folder.join(KEYS_FILE));
        // A crash may have left a temporary file that holds the keys without a passphrase.
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if file.file_name().to_string_lossy().starts_with(STAGED) {
                fs::remove_file(file.path())
                    .map_err(|cause| Error::unwritable(&file.path(), cause))?;
            }
        }
        replace(&path, &keys.store(passphrase)).map_err(|cause| Error::unwritable(&path, cause))
    }

    fn passphrase(&self) -> Option<&str> {
        self.passphrase.as_ref().map(|text| text.as_str())
    }
}

/// Makes the file of keys if it is missing. Returns whether this call made it.
fn make_keys(folder: &Path) -> io::Result<bool> {
    let path = folder.join(KEYS_FILE);
    // Keys are written before tables. Looking in the opposite order means that a home which another
    // process is making never seems to have lost its keys.
    match (folder.join(TABLES_FILE).exists(), path.exists()) {
        (_, true) => Ok(false),
        (true, false) => Err(io::Error::other(format!(
            "it lists tables but has lost {KEYS_FILE}; run `davy key restore`"
        ))),
        (false, false) => match File::create(folder.join(BACKUP_DUE_FILE))
            .and(create(&path, &Keyring::generate().store(None)))
        {
            // Another process made the keys first, and this one uses them too.
            Err(lost) if lost.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|()| true),
        },
    }
}

fn read(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    // The buffer never grows, so no unwiped copy of the keys is left in freed memory.
    let mut stored = Zeroizing::new(Vec::with_capacity(MAX_LEN + 1));
    File::open(path)?.take(MAX_LEN as u64).read_to_end(&mut stored)?;
    Ok(stored)
}
