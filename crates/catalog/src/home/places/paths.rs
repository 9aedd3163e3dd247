//! Finds where a path really leads, even if its end does not exist yet.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf, absolute};

/// The absolute path with every link followed, a dangling one too.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = absolute(path)?;
    match (path.canonicalize(), path.parent(), path.file_name()) {
        // Links that form a loop give another error, so this ends.
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            match path.read_link() {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(resolve(parent)?.join(name)),
            }
        }
        (outcome, ..) => outcome,
    }
}

/// The folders that hold the links which `path` names on its way.
pub fn links(path: &Path) -> io::Result<Vec<PathBuf>> {
    let path = absolute(path)?;
    let links = path.ancestors().filter(|step| step.is_symlink());
    links.filter_map(Path::parent).map(resolve).collect()
}

/// Whether it names something that this process already has open, as `/dev/stdout` does.
pub fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr"].iter().any(|name| path == Path::new(name))
        || ["/dev/fd", "/proc/self/fd"].iter().any(|name| path.parent() == Some(Path::new(name)))
}
