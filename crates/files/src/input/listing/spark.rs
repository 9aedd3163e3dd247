//! Lists files as Spark does: a folder's own, and those in its partition folders.

use std::path::{Path, PathBuf};

use davy_error::{Result, invalid, refuse};

use super::glob::{Globbing, matches, patterns};
use super::{Listed, folders, walk};
use crate::input::Source;
use crate::input::entry::Entry;

/// Spark's options for finding files.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub is_recursive: bool,
    /// A pattern that the names of files must match.
    pub filter: Option<String>,
    /// The folder below which the names of folders are columns.
    pub base: Option<String>,
}

pub fn for_spark(paths: &[PathBuf], listing: &Listing) -> Result<Vec<Listed>> {
    let filter = patterns(listing.filter.as_deref().unwrap_or("*"))?;
    let base = listing.base.as_ref().map(|base| existing(base.as_ref())).transpose()?;
    let base = base.map(|found| found[0].absolute());
    let is_entered = |entry: &Entry| {
        !is_hidden(entry)
            && (listing.is_recursive || entry.name().contains('=') || !entry.is_folder())
    };
    let mut listed = Vec::new();
    for named in paths {
        for root in existing(named)? {
            let base = base.clone().unwrap_or_else(|| root.absolute());
            for file in walk(root, &is_entered)?.into_iter().filter(|file| !is_hidden(file)) {
                let path = file.absolute();
                let Ok(below) = path.strip_prefix(&base) else {
                    refuse!("{} is not within the basePath {}", path.display(), base.display());
                };
                let parent = below.parent().filter(|_| !listing.is_recursive);
                if filter.iter().any(|pattern| pattern.matches(&file.name())) {
                    let folders = parent.map(folders).unwrap_or_default();
                    listed.push(Listed { source: Source::new(file, named)?, folders });
                }
            }
        }
    }
    Ok(listed)
}

fn existing(path: &Path) -> Result<Vec<Entry>> {
    match matches(path, Globbing { is_left_out: is_hidden, has_double_star: false })? {
        none if none.is_empty() => invalid!(
            class = "PATH_NOT_FOUND",
            "the path {} does not exist; check its spelling",
            path.display()
        ),
        found => Ok(found),
    }
}

/// Returns whether Spark passes over an entry.
fn is_hidden(entry: &Entry) -> bool {
    let name = entry.name();
    name.starts_with('.')
        || name.starts_with('_') && !name.contains('=')
        || name.ends_with("._COPYING_")
}
