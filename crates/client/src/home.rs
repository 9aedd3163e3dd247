//! The home folder, which is the only trusted state: the root secret, and a pin for each table.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use davy_sealed::keys::RootSecret;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::{Error, Result};

const SECRET_FILE: &str = "root.key";
const SECRET_MAGIC: &[u8; 8] = b"DAVYKEY1";
const PINS_FILE: &str = "tables.json";
const PINS_FORMAT: u32 = 1;

#[derive(Debug)]
pub struct Home {
    folder: PathBuf,
    pub secret: RootSecret,
}

/// Names the one manifest that is a table's current version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub table: String,
    pub version: u64,
    pub manifest: String,
    pub size: u64,
    pub digest: String,
}

pub type Pins = BTreeMap<String, Pin>;

/// The right to move pins. While it lives, no other process has it.
pub struct Locked<'a> {
    home: &'a Home,
    pub pins: Pins,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct PinsFile {
    format: u32,
    tables: Pins,
}

impl Home {
    /// Makes the folder and its secret on first use.
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable =
            |cause| Error::Store(format!("cannot use {} as the home: {cause}", folder.display()));
        let folder = private_folder(folder).map_err(unusable)?;
        let secret = root_secret(&folder).map_err(unusable)?;
        Ok(Self { folder, secret })
    }

    pub fn pins(&self) -> Result<Pins> {
        let path = self.folder.join(PINS_FILE);
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::Store(format!("cannot read {}: {cause}", path.display()))
        };
        let file: PinsFile = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Pins::new()),
            read => serde_json::from_slice(&read.map_err(|e| unreadable(&e))?)
                .map_err(|e| unreadable(&e))?,
        };
        if file.format != PINS_FORMAT {
            return Err(unreadable(&"a newer Davy wrote it; upgrade this one"));
        }
        Ok(file.tables)
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        let path = self.folder.join("lock");
        let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|cause| Error::unwritable(&path, cause))?;
        Ok(Locked { home: self, pins: self.pins()?, _lock })
    }
}

impl Locked<'_> {
    /// The commit point: a crash leaves either the old file of pins or the new one.
    pub fn save(self) -> Result<()> {
        let (folder, path) = (&self.home.folder, self.home.folder.join(PINS_FILE));
        let save = || {
            let json =
                serde_json::to_vec_pretty(&PinsFile { format: PINS_FORMAT, tables: self.pins })?;
            staged(folder, &json)?.persist(&path)?;
            File::open(folder)?.sync_all()
        };
        save().map_err(|cause| Error::unwritable(&path, cause))
    }
}

fn private_folder(folder: &Path) -> io::Result<PathBuf> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    folder.canonicalize()
}

fn root_secret(folder: &Path) -> io::Result<RootSecret> {
    let path = folder.join(SECRET_FILE);
    if !path.exists() {
        // Pins are written only after the secret, so look for it again before calling it lost.
        if folder.join(PINS_FILE).exists() && !path.exists() {
            return Err(io::Error::other(format!(
                "it lists tables but has lost {SECRET_FILE}; restore that file"
            )));
        }
        let fresh = Zeroizing::new([&SECRET_MAGIC[..], RootSecret::generate().expose()].concat());
        // Of two first uses at once, one wins and both go on with its secret.
        match staged(folder, &fresh)?.persist_noclobber(&path) {
            Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => return Err(lost.error),
            _ => File::open(folder)?.sync_all()?,
        }
    }
    let stored = Zeroizing::new(fs::read(&path)?);
    let secret = stored.strip_prefix(SECRET_MAGIC).and_then(RootSecret::from_bytes);
    secret.ok_or_else(|| io::Error::other(format!("{SECRET_FILE} is damaged; restore that file")))
}

/// A file in `folder` that only this user can read, already on disk.
fn staged(folder: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}
