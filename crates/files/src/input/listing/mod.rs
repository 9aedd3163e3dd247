//! Expands files, folders and globs into the data files that they name.

mod glob;
mod seal;
mod spark;

use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use percent_encoding::percent_decode_str;

pub use self::seal::for_seal;
pub use self::spark::{Listing, for_spark};
use super::entry::Entry;
use super::source::Source;

/// The names and values of the folders, such as `year=2020`, that lead to a file.
pub type Folders = Vec<(String, String)>;

pub struct Listed {
    pub source: Source,
    pub folders: Folders,
}

/// Returns the files at or below `root`. Below it, only what `is_entered` counts.
fn walk(root: Entry, is_entered: &dyn Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
    // The folders on the way to the current entry, so that no link leads in a circle.
    let (mut above, mut files, mut open) = (Vec::<PathBuf>::new(), Vec::new(), vec![(root, 0)]);
    while let Some((entry, depth)) = open.pop() {
        above.truncate(depth);
        if !entry.is_folder() {
            files.push(entry);
        } else if !above.contains(&entry.identity()) {
            above.push(entry.identity());
            let children: Vec<_> = data_children(&entry)?.into_iter().filter(is_entered).collect();
            open.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        }
    }
    Ok(files)
}

/// Lists a folder, but refuses a Delta or Hudi table, whose files include rows that it has deleted.
fn data_children(folder: &Entry) -> Result<Vec<Entry>> {
    let children = folder.children()?;
    match children.iter().find(|child| matches!(&*child.name(), "_delta_log" | ".hoodie")) {
        Some(log) => Err(Error::unreadable(
            &log.path,
            "Delta and Hudi tables are not supported; export the table as Parquet",
        )),
        None => Ok(children),
    }
}

/// Returns the steps of a path that are like `year=2020`.
fn folders(path: &Path) -> Folders {
    let decoded =
        |text: &str| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
    let pairs = path.iter().filter_map(|step| step.to_str()?.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}
