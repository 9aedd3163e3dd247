//! What the home remembers of the entries that it has written to one store.
//!
//! Each line of the ledger is an empty file. Its name holds the entry's name and size, and its
//! modification time is the entry's last use. So processes need no lock, and a hit is cheap to
//! record. Losing the ledger loses no answer.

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

/// The most entries that are kept. Every miss reads the whole ledger.
const MAX_ENTRIES: usize = 4096;

pub struct Ledger(PathBuf);

#[derive(Clone)]
pub struct LedgerLine {
    pub object: ObjectName,
    pub bytes: u64,
}

impl Ledger {
    pub fn new(catalog: &Catalog) -> Self {
        let store = blake3::hash(catalog.store.location().as_bytes()).to_hex();
        Self(folder(catalog).join(&store[..32]))
    }

    pub fn lines(&self) -> Vec<LedgerLine> {
        let line = |name: &str| {
            let (object, bytes) = name.split_once('-')?;
            Some(LedgerLine {
                object: object.replace('_', "/").parse().ok()?,
                bytes: bytes.parse().ok()?,
            })
        };
        let files = or_log(files_in(&self.0), "the ledger could not be read").unwrap_or_default();
        files.iter().filter_map(|path| line(path.file_name()?.to_str()?)).collect()
    }

    pub fn add(&self, line: &LedgerLine) -> Result<()> {
        self.forget(&line.object);
        let add = || fs::create_dir_all(&self.0).and_then(|()| File::create(self.path(line)));
        add().map_err(|cause| Error::unwritable(&self.0, cause))?;
        self.touch(line);
        Ok(())
    }

    pub fn touch(&self, line: &LedgerLine) {
        let file = File::open(self.path(line));
        or_log(
            file.and_then(|file| file.set_modified(SystemTime::now())),
            "a use was not recorded",
        );
    }

    pub fn used_at(&self, line: &LedgerLine) -> SystemTime {
        let time = fs::metadata(self.path(line)).and_then(|found| found.modified());
        or_log(time, "an entry's last use is unknown").unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Deletes entries from the store, and then from the ledger.
    pub async fn evict(&self, catalog: &Catalog, lines: &[LedgerLine]) -> Result<()> {
        if !lines.is_empty() {
            let objects: Vec<_> = lines.iter().map(|line| line.object.clone()).collect();
            catalog.store.remove(&objects).await?;
        }
        lines.iter().for_each(|line| self.remove(line));
        Ok(())
    }

    fn remove(&self, line: &LedgerLine) {
        or_log(fs::remove_file(self.path(line)), "a line stays in the ledger");
    }

    /// Removes an object's lines from the ledger, and returns whether there were any.
    pub fn forget(&self, object: &ObjectName) -> bool {
        let lines = self.lines().into_iter().filter(|line| line.object == *object);
        lines.map(|line| self.remove(&line)).count() > 0
    }

    /// Returns the least recently used entries that must go for the rest to fit in `limit` bytes.
    pub fn surplus(&self, limit: u64) -> Vec<LedgerLine> {
        let mut lines = self.lines();
        let mut bytes = lines.iter().map(|line| line.bytes).fold(0, u64::saturating_add);
        let mut surplus = Vec::new();
        if bytes > limit || lines.len() > MAX_ENTRIES {
            lines.sort_by_cached_key(|line| std::cmp::Reverse(self.used_at(line)));
        }
        while (bytes > limit || lines.len() > MAX_ENTRIES)
            && let Some(oldest) = lines.pop()
        {
            bytes = bytes.saturating_sub(oldest.bytes);
            surplus.push(oldest);
        }
        surplus
    }

    fn path(&self, LedgerLine { object, bytes }: &LedgerLine) -> PathBuf {
        self.0.join(format!("{}-{bytes}", object.as_str().replace('/', "_")))
    }
}

/// Returns the folder in the home that holds its state for reuse.
pub fn folder(catalog: &Catalog) -> PathBuf {
    catalog.home.folder().join("reuse")
}

/// Returns the hash of the enclave's binary. Hashing takes longer than a hit, so the home remembers
/// the hash for as long as the file is unchanged.
pub fn engine(catalog: &Catalog, enclave: &Path) -> Result<Digest> {
    let note = folder(catalog).join("engine");
    let hash = || {
        let file = fs::metadata(enclave)?;
        let stamp = (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        let stamp = format!("{stamp:?} ");
        let noted =
            or_log(fs::read_to_string(&note), "the enclave is hashed again").unwrap_or_default();
        if let Some(digest) = noted.strip_prefix(&stamp).and_then(|hex| hex.parse().ok()) {
            return Ok(digest);
        }
        let digest = Digest::from(CodeDigest::from_file(enclave)?.0);
        or_log(write(&note, &format!("{stamp}{digest}")), "the enclave's hash was not saved");
        Ok(digest)
    };
    hash().map_err(|cause: io::Error| Error::unreadable(enclave, cause))
}

pub fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
    fs::write(path, text)
}

/// Lists the files in a folder. A folder that does not exist has none.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        files => files?.map(|file| Ok(file?.path())).collect(),
    }
}

/// Logs a failure that costs only time or space. A missing file is no failure: another process may
/// have evicted the entry, and another home's entries have no line.
fn or_log<T>(outcome: io::Result<T>, effect: &'static str) -> Option<T> {
    if let Err(cause) = &outcome
        && cause.kind() != ErrorKind::NotFound
    {
        tracing::warn!(kind = ?cause.kind(), "{effect}");
    }
    outcome.ok()
}
