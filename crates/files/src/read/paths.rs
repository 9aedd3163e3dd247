//! Expands a list of files, folders and globs into the data files that it names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use davy_control::Notices;
use davy_error::{Error, Result, refuse};

use super::source::{STDIN, extension};
use crate::read::Format;

pub fn expand(paths: &[PathBuf], notices: &Notices) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        for found in matches(path)? {
            if found.is_dir() && found != Path::new(STDIN) {
                walk(&found, &mut HashSet::new(), &mut files, notices)?;
            } else {
                files.push(found);
            }
        }
        if files.len() == before {
            return Err(Error::unreadable(path, "no data file is there"));
        }
    }
    Ok(files)
}

/// Expands a glob. A path that exists is taken literally, even if it looks like a pattern.
fn matches(path: &Path) -> Result<Vec<PathBuf>> {
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists());
    let Some(pattern) = pattern else { return Ok(vec![path.to_owned()]) };
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found =
        glob::glob_with(pattern, options).map_err(|cause| Error::unreadable(path, cause))?;
    let mut found: Vec<_> =
        found.collect::<Result<_, _>>().map_err(|cause| Error::unreadable(path, cause))?;
    // `**/*` gives a folder and then what is in it, which must not be read twice.
    let folders: HashSet<_> =
        found.iter().filter_map(|each| each.parent()).map(Path::to_owned).collect();
    found.retain(|each| !is_bookkeeping(each) && !folders.contains(each));
    Ok(found)
}

/// Adds the data files under `folder` to `files`. `seen` stops links from leading in a circle.
fn walk(
    folder: &Path,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<PathBuf>,
    notices: &Notices,
) -> Result<()> {
    let failed = |cause| Error::unreadable(folder, cause);
    if !seen.insert(folder.canonicalize().map_err(failed)?) {
        return Ok(());
    }
    let entries = folder.read_dir().map_err(failed)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<std::io::Result<Vec<_>>>().map_err(failed)?;
    entries.sort();
    refuse_table_logs(&entries)?;
    for entry in entries.into_iter().filter(|entry| !is_bookkeeping(entry)) {
        if !entry.is_dir() {
            if may_be_data(&entry) {
                files.push(entry);
            } else {
                notices.add(format!(
                    "{}: left out, as its name is not a data file's",
                    entry.display()
                ));
            }
        } else if let Some((column, _)) = name(&entry).split_once('=') {
            refuse!(
                "the column {column} is in the names of folders such as {}, and would be lost; \
                 read them with spark.read and saveAsTable, or name the files themselves",
                entry.display()
            );
        } else {
            walk(&entry, seen, files, notices)?;
        }
    }
    Ok(())
}

/// Refuses the folder of a Delta or Hudi table, whose files include rows that it has deleted.
fn refuse_table_logs(entries: &[PathBuf]) -> Result<()> {
    match entries.iter().find(|entry| matches!(&*name(entry), "_delta_log" | ".hoodie")) {
        Some(log) => Err(Error::unreadable(
            log,
            "Delta and Hudi tables are not supported; export the table as Parquet",
        )),
        None => Ok(()),
    }
}

/// Returns whether `path` is a hidden file, a marker such as Spark's `_SUCCESS`, or an Excel lock.
fn is_bookkeeping(path: &Path) -> bool {
    let name = name(path);
    let is_marker = name.starts_with('_') && extension(path).is_none();
    is_marker || name.starts_with('.') || name.starts_with("~$")
}

fn may_be_data(path: &Path) -> bool {
    extension(path)
        .is_none_or(|extension| extension == "txt" || extension.parse::<Format>().is_ok())
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
