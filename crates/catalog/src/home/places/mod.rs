//! Decides where on this machine keys, plain rows and SQL may be written.
//!
//! Every path that a user names for output passes through [`Places`]. None may lead into a store,
//! which its host reads, or into a home, and none may replace a file of keys.

mod destination;
mod paths;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use davy_sealed::invitation;
use davy_sealed::keyring::Keyring;
use davy_store::Store;
use davy_wire::Id;

pub use self::destination::Destination;
use crate::home::Home;

/// How many of a folder's entries are read to decide whether it is a store.
const MAX_LISTED: usize = 10_000;
/// The mode bit of a folder that all users share, such as /tmp.
const STICKY: u32 = 0o1000;

/// Checks output paths against a session's home and store, neither of which need exist yet.
#[derive(Debug, Clone)]
pub struct Places {
    home: PathBuf,
    /// The store's folder, or `None` if the store is not on this machine.
    store: Option<PathBuf>,
}

impl Places {
    pub fn new(home: &Path, store: &str) -> Self {
        // A path that cannot be resolved is reported by whatever opens it.
        let resolved = |path: &Path| paths::resolve(path).unwrap_or_else(|_| path.to_owned());
        Self { home: resolved(home), store: Store::folder_at(store).as_deref().map(resolved) }
    }

    /// Refuses a home whose keys a store's host could read.
    pub fn check_home(&self) -> Result<()> {
        match self.store_around(&self.home) {
            None => Ok(()),
            Some(store) => Err(Error::environment(format!(
                "the home {} is inside the store {}, whose host could read its keys; keep it \
                 outside, and if it has keys already, move it and run `davy key rotate`",
                self.home.display(),
                store.display()
            ))),
        }
    }

    /// Checks a path for a file, which may replace an earlier one.
    pub fn file(&self, path: &Path) -> Result<Destination> {
        let check = || {
            if paths::is_descriptor(path) {
                return Ok(Destination::stream(path));
            }
            let resolved = self.outside(path)?;
            match resolved.metadata() {
                Ok(found) if found.is_dir() => Err(io::Error::other("it is a folder")),
                Ok(found) if !found.is_file() => Ok(Destination::stream(path)),
                Ok(found) => {
                    check_replaceable(&resolved, &found)?;
                    Destination::file(path, resolved)
                }
                Err(_) => Destination::file(path, resolved),
            }
        };
        check().map_err(|cause| refusal(path, &cause))
    }

    /// Refuses to read a file of the home as data, since a query could then show its keys. `resolved`
    /// has every link followed.
    pub fn check_input(&self, resolved: &Path) -> Result<()> {
        match resolved.starts_with(&self.home) {
            true => Err(Error::unreadable(
                resolved,
                "it is inside the home, which is for Davy's own files",
            )),
            false => Ok(()),
        }
    }

    /// Checks a path for a folder of files, and returns it with every link followed.
    pub fn folder(&self, path: &Path) -> Result<PathBuf> {
        let check = || {
            let resolved = self.outside(path)?;
            match self.store.iter().chain([&self.home]).find(|own| own.starts_with(&resolved)) {
                Some(own) => Err(io::Error::other(format!("it holds {}", own.display()))),
                None => Ok(resolved),
            }
        };
        check().map_err(|cause| refusal(path, &cause))
    }

    /// Returns `path` with every link followed, or fails if it is inside any store or home.
    fn outside(&self, path: &Path) -> io::Result<PathBuf> {
        if path.as_os_str().is_empty() {
            return Err(io::Error::other("the path is empty"));
        }
        let resolved = paths::resolve(path)?;
        // A store's host chooses where a link inside the store leads.
        for step in paths::links(path)?.iter().chain([&resolved]) {
            if let Some(store) = self.store_around(step) {
                return Err(io::Error::other(format!(
                    "it is inside the store {}, which is not trusted",
                    store.display()
                )));
            }
        }
        match resolved.ancestors().find(|folder| *folder == self.home || Home::is_at(folder)) {
            Some(home) => Err(io::Error::other(format!(
                "it is inside the home {}, which is for Davy's own files",
                home.display()
            ))),
            None => Ok(resolved),
        }
    }

    /// Returns the store that holds `path`: the session's, or any folder that looks like one.
    fn store_around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|folder| Some(*folder) == self.store.as_deref() || is_store(folder))
    }
}

/// Returns whether some owner has tables in `folder`. A shared folder such as /tmp never counts,
/// since any user could make it look like a store.
fn is_store(folder: &Path) -> bool {
    let is_owners = |entry: fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| name.parse::<Id>().is_ok())
            && ["names", "heads"].iter().any(|list| entry.path().join(list).is_dir())
    };
    folder.metadata().is_ok_and(|found| found.permissions().mode() & STICKY == 0)
        && fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_LISTED).any(is_owners)
}

/// Refuses to replace a file of keys, an invitation or a read-only file.
fn check_replaceable(file: &Path, found: &fs::Metadata) -> io::Result<()> {
    let mut magic = Vec::new();
    File::open(file)?.take(8).read_to_end(&mut magic)?;
    if Keyring::is_stored(&magic) || invitation::is_stored(&magic) {
        return Err(io::Error::other("it holds keys, which are never replaced"));
    }
    if found.permissions().readonly() {
        return Err(io::Error::other("permission denied"));
    }
    Ok(())
}

fn refusal(path: &Path, cause: &io::Error) -> Error {
    Error::query(format!("cannot write '{}': {cause}; choose another path", path.display()))
}
