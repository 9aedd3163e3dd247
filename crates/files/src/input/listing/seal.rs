//! Lists files as `davy seal` does: with all subfolders, and by their extensions.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use davy_control::Notices;
use davy_error::{Error, Result};
use davy_functions::Member;
use davy_syntax::same;

use super::glob::{Globbing, matches};
use super::{Folders, Listed, folders, walk};
use crate::format::{Format, extension};
use crate::input::Source;
use crate::input::entry::Entry;
use crate::input::source::STDIN;

/// Lists the files. `known` are the table's columns, if it exists or has a schema.
pub fn for_seal(
    paths: &[PathBuf],
    known: Option<&[Member]>,
    notices: &Notices,
) -> Result<Vec<Listed>> {
    let (mut listed, mut seen) = (Vec::new(), HashMap::new());
    for path in paths {
        let files = data_files(path, notices)?;
        if files.is_empty() {
            return Err(Error::unreadable(path, "no data file is there"));
        }
        for file in files {
            let folders = file.path.parent().map(folders).unwrap_or_default();
            // A file is read twice only if the user has named it twice.
            let is_named = file.path == *path;
            let is_wanted = match seen.entry((file.identity(), folders.clone())) {
                Occupied(mut was_named) => is_named && was_named.insert(true),
                Vacant(was_named) => {
                    was_named.insert(is_named);
                    true
                }
            };
            if is_wanted {
                listed.push(Listed { source: Source::new(file, path)?, folders });
            } else {
                notices.add(format!(
                    "{}: left out, as it is a file that is read already",
                    file.path.display()
                ));
            }
        }
    }
    for (name, value) in left_out(paths, &listed, known) {
        notices.add(format!(
            "the folder {name}={value} gives no column; to get one, name the folder above it"
        ));
        listed.iter_mut().for_each(|file| file.folders.retain(|(each, _)| *each != name));
    }
    Ok(listed)
}

fn data_files(path: &Path, notices: &Notices) -> Result<Vec<Entry>> {
    if path == Path::new(STDIN) {
        return Ok(vec![Entry { path: path.to_owned(), remote: None }]);
    }
    let is_entered = |entry: &Entry| {
        let is_other = !is_bookkeeping(entry) && !entry.is_folder() && !may_be_data(&entry.path);
        if is_other {
            notices.add(format!(
                "{}: left out, as its name is not a data file's",
                entry.path.display()
            ));
        }
        !is_other && !is_bookkeeping(entry)
    };
    let found = matches(path, Globbing { is_left_out: is_bookkeeping, has_double_star: true })?;
    let mut files = found
        .into_iter()
        .map(|entry| walk(entry, &is_entered))
        .collect::<Result<Vec<_>>>()?
        .concat();
    // A glob may match both a folder and what is in it.
    let mut paths = HashSet::new();
    files.retain(|file| paths.insert(file.path.clone()));
    Ok(files)
}

/// Returns one folder such as `year=2020` for each name that gives no column. The user has written it
/// out, no known column has its name, and either all the files are in it, or they were named one by
/// one for a table whose columns are known.
fn left_out(paths: &[PathBuf], files: &[Listed], known: Option<&[Member]>) -> Folders {
    let named: HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
    let are_named = known.is_some() && files.iter().all(|file| named.contains(file.source.path()));
    let (mut names, mut written) =
        (HashSet::new(), paths.iter().flat_map(|path| folders(path)).collect::<Folders>());
    written.retain(|folder| {
        let is_known = known.into_iter().flatten().any(|column| same(&column.name, &folder.0));
        let holds_all = || files.iter().all(|file| file.folders.contains(folder));
        names.insert(folder.0.clone()) && !is_known && (are_named || holds_all())
    });
    written
}

/// Returns whether an entry is hidden, a marker such as Spark's `_SUCCESS`, or an Excel lock.
fn is_bookkeeping(entry: &Entry) -> bool {
    let name = entry.name();
    let is_marker = name.starts_with('_') && !name.contains(['.', '=']);
    is_marker || name.starts_with('.') || name.starts_with("~$")
}

fn may_be_data(path: &Path) -> bool {
    let is_data = |extension: String| {
        matches!(&*extension, "txt" | "zip") || extension.parse::<Format>().is_ok()
    };
    extension(path).is_none_or(is_data)
}
