//! Writes a file that only its user can read, and that appears only once it is complete.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use tempfile::NamedTempFile;

use crate::home;

/// A path that [`Places::file`](super::Places::file) has accepted.
pub struct Destination {
    /// The path as the user gave it.
    named: PathBuf,
    /// The resolved path, or `None` for a device or a pipe, which is written to and not replaced.
    file: Option<PathBuf>,
}

impl Destination {
    pub(super) fn stream(named: &Path) -> Self {
        Self { named: named.to_owned(), file: None }
    }

    /// Checks at once that the file's folder is writable, so that a mistyped path is found before a
    /// job runs.
    pub(super) fn file(named: &Path, resolved: PathBuf) -> io::Result<Self> {
        let folder = home::parent(&resolved);
        if !folder.is_dir() {
            return Err(io::Error::other(format!("there is no folder {}", folder.display())));
        }
        tempfile::tempfile_in(folder).map_err(|cause| io::Error::from(cause.kind()))?;
        Ok(Self { named: named.to_owned(), file: Some(resolved) })
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        self.fill(|mut file| file.write_all(contents))
    }

    /// Lets `fill` write the contents. If it fails, an existing file is left unchanged.
    pub fn fill(&self, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let write = || match &self.file {
            None => fill(&File::options().append(true).open(&self.named)?),
            Some(path) => {
                let draft = NamedTempFile::new_in(home::parent(path))?;
                fill(draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist(path).map(drop).map_err(|failed| failed.error)
            }
        };
        write().map_err(|cause| Error::unwritable(&self.named, cause))
    }

    /// Fails if [`create`](Self::create) would, because something is there already.
    pub(crate) fn check_is_new(&self) -> Result<()> {
        match self.file.as_ref().is_some_and(|path| !path.exists()) {
            true => Ok(()),
            false => Err(Error::unwritable(&self.named, io::ErrorKind::AlreadyExists.into())),
        }
    }

    /// Writes a file that must not exist yet.
    pub(crate) fn create(&self, contents: &[u8]) -> Result<()> {
        let path = self.file.as_ref().ok_or_else(|| io::Error::other("it is not a file"));
        path.and_then(|path| home::create(path, contents))
            .map_err(|cause| Error::unwritable(&self.named, cause))
    }
}
