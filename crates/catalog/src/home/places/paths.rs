//! Finds where a path really leads, even if its end does not exist yet.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf, absolute};

/// Returns the absolute path with every link followed, even a dangling one.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = absolute(path)?;
    match (path.canonicalize(), path.parent(), path.file_name()) {
        // A loop of links gives a different error, so this recursion ends.
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            match path.read_link() {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(resolve(parent)?.join(name)),
            }
        }
        (outcome, ..) => outcome,
    }
}

/// Returns the folder of each symbolic link that `path` passes through.
pub fn links(path: &Path) -> io::Result<Vec<PathBuf>> {
    let path = absolute(path)?;
    let links = path.ancestors().filter(|step| step.is_symlink());
    links.filter_map(Path::parent).map(resolve).collect()
}

/// Returns whether `path` names a file that this process has open, as `/dev/stdout` does.
pub fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr"].iter().any(|name| path == Path::new(name))
        || ["/dev/fd", "/proc/self/fd"].iter().any(|name| path.parent() == Some(Path::new(name)))
}
