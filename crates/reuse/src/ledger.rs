//! What the home remembers of the entries that it has written to one store.
//!
//! Each is an empty file, whose name has the entry's name and size and whose time is that of its
//! last use. So processes need no lock, and a hit costs one system call. Losing the ledger loses no
//! answer.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use davy_attest::CodeDigest;
use davy_catalog::Catalog;
use davy_error::{Error, Result};
use davy_sealed::Digest;
use davy_wire::ObjectName;

/// Every miss reads the whole ledger.
const MAX_ENTRIES: usize = 4096;

pub struct Ledger(PathBuf);

#[derive(Clone)]
pub struct Line {
    pub object: ObjectName,
    pub bytes: u64,
}

impl Ledger {
    pub fn new(catalog: &Catalog) -> Self {
        let store = blake3::hash(catalog.store.location().as_bytes()).to_hex();
        Self(folder(catalog).join(&store[..32]))
    }

    pub fn lines(&self) -> Vec<Line> {
        let line = |name: String| {
            let (object, bytes) = name.split_once('-')?;
            Some(Line {
                object: object.replace('_', "/").parse().ok()?,
                bytes: bytes.parse().ok()?,
            })
        };
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.filter_map(|file| line(file.file_name().into_string().ok()?)).collect()
    }

    pub fn add(&self, line: &Line) -> Result<()> {
        self.strike(&line.object);
        let add = || fs::create_dir_all(&self.0).and_then(|()| File::create(self.path(line)));
        add().map_err(|cause| Error::unwritable(&self.0, cause))?;
        self.touch(line);
        Ok(())
    }

    pub fn touch(&self, line: &Line) {
        let _ = File::open(self.path(line)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn used_at(&self, line: &Line) -> SystemTime {
        let found = fs::metadata(self.path(line));
        found.and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Deletes entries from the store, and then from the ledger.
    pub async fn evict(&self, catalog: &Catalog, lines: &[Line]) -> Result<()> {
        if !lines.is_empty() {
            let objects: Vec<_> = lines.iter().map(|line| line.object.clone()).collect();
            catalog.store.remove(&objects).await?;
        }
        lines.iter().for_each(|line| self.remove(line));
        Ok(())
    }

    fn remove(&self, line: &Line) {
        let _ = fs::remove_file(self.path(line));
    }

    /// Returns whether the ledger had the object.
    pub fn strike(&self, object: &ObjectName) -> bool {
        let lines = self.lines().into_iter().filter(|line| line.object == *object);
        lines.map(|line| self.remove(&line)).count() > 0
    }

    /// The least recently used, which must go for the rest to fit in `limit` bytes.
    pub fn surplus(&self, limit: u64) -> Vec<Line> {
        let mut lines = self.lines();
        let mut bytes: u64 = lines.iter().map(|line| line.bytes).sum();
        let mut surplus = Vec::new();
        if bytes > limit || lines.len() > MAX_ENTRIES {
            lines.sort_by_cached_key(|line| std::cmp::Reverse(self.used_at(line)));
        }
        while (bytes > limit || lines.len() > MAX_ENTRIES)
            && let Some(oldest) = lines.pop()
        {
            bytes -= oldest.bytes;
            surplus.push(oldest);
        }
        surplus
    }

    fn path(&self, Line { object, bytes }: &Line) -> PathBuf {
        self.0.join(format!("{}-{bytes}", object.as_str().replace('/', "_")))
    }
}

/// Where the home keeps all that it knows of reuse.
pub fn folder(catalog: &Catalog) -> PathBuf {
    catalog.home.folder().join("reuse")
}

/// The hash of the enclave's binary. Hashing takes longer than a hit, so the home remembers it for
/// as long as the file is unchanged.
pub fn engine(catalog: &Catalog, enclave: &Path) -> Result<Digest> {
    let note = folder(catalog).join("engine");
    let hash = || {
        let file = fs::metadata(enclave)?;
        let stamp = (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        let stamp = format!("{stamp:?} ");
        let noted = fs::read_to_string(&note).unwrap_or_default();
        if let Some(digest) = noted.strip_prefix(&stamp).and_then(|hex| hex.parse().ok()) {
            return Ok(digest);
        }
        let digest = Digest::from(CodeDigest::of_file(enclave)?.0);
        let _ = write(&note, &format!("{stamp}{digest}"));
        Ok(digest)
    };
    hash().map_err(|cause: io::Error| Error::unreadable(enclave, cause))
}

pub fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
    fs::write(path, text)
}
