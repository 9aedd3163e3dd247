//! Expands files, folders and globs into the data files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use davy_control::Notices;
use davy_error::{Error, Result, invalid, refuse};
use glob::Pattern;
use percent_encoding::percent_decode_str;

use super::entry::{Entry, Route};
use super::source::{STDIN, Source};
use crate::format::{Format, extension};

/// The most patterns that the choices in braces may multiply to.
const MAX_CHOICES: usize = 10_000;

/// The names and values of the folders, such as `year=2020`, that lead to a file.
pub type Folders = Vec<(String, String)>;

pub struct Listed {
    pub source: Source,
    pub folders: Folders,
}

/// Spark's options for finding files.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub is_recursive: bool,
    /// A pattern that the names of files must match.
    pub filter: Option<String>,
    /// The folder below which the names of folders are columns.
    pub base: Option<String>,
}

/// Lists files as `davy seal` does: with all subfolders, and by their extensions. A folder such as
/// `year=2020` is a column, unless the user wrote it out and all the files are in it.
pub fn for_seal(paths: &[PathBuf], notices: &Notices) -> Result<Vec<Listed>> {
    let (mut files, mut written_out) = (Vec::new(), HashSet::new());
    for path in paths {
        let (before, mut seen) = (files.len(), HashSet::new());
        written_out.extend(folders(path));
        let found = match path == Path::new(STDIN) {
            true => vec![Entry { path: path.clone(), remote: None }],
            false => matches(path, true)?,
        };
        for entry in found {
            walk_all(entry, true, &mut seen, &mut files, notices)?;
        }
        if files.len() == before {
            return Err(Error::unreadable(path, "no data file is there"));
        }
    }
    let parents = files.iter().map(|file| file.path.parent().map(folders).unwrap_or_default());
    let mut parents: Vec<_> = parents.collect();
    written_out.retain(|folder| parents.iter().all(|folders| folders.contains(folder)));
    parents.iter_mut().for_each(|folders| folders.retain(|folder| !written_out.contains(folder)));
    let listed = |(file, folders)| Ok(Listed { source: Source::new(file)?, folders });
    files.into_iter().zip(parents).map(listed).collect()
}

/// Lists files as Spark does: a folder's own, and those in its partition folders.
pub fn for_spark(paths: &[PathBuf], listing: &Listing) -> Result<Vec<Listed>> {
    let filter = patterns(listing.filter.as_deref().unwrap_or("*"))?;
    let base = listing.base.as_ref().map(|base| existing(base.as_ref())).transpose()?;
    let base = base.map(|found| found[0].absolute());
    let mut listed = Vec::new();
    for root in paths.iter().map(|path| existing(path)).collect::<Result<Vec<_>>>()?.concat() {
        let (base, mut files) = (base.clone().unwrap_or_else(|| root.absolute()), Vec::new());
        walk_partitions(root, listing.is_recursive, &mut HashSet::new(), &mut files)?;
        for file in files {
            let path = file.absolute();
            let Ok(below) = path.strip_prefix(&base) else {
                refuse!("{} is not within the basePath {}", path.display(), base.display());
            };
            let parent = below.parent().filter(|_| !listing.is_recursive);
            if filter.iter().any(|pattern| pattern.matches(&file.name())) {
                let folders = parent.map(folders).unwrap_or_default();
                listed.push(Listed { source: Source::new(file)?, folders });
            }
        }
    }
    Ok(listed)
}

fn existing(path: &Path) -> Result<Vec<Entry>> {
    match matches(path, false)? {
        none if none.is_empty() => invalid!(
            class = "PATH_NOT_FOUND",
            "the path {} does not exist; check its spelling",
            path.display()
        ),
        found => Ok(found),
    }
}

/// Expands a glob. A path that exists is taken literally, even if it looks like a pattern.
fn matches(path: &Path, is_for_seal: bool) -> Result<Vec<Entry>> {
    let route = Route::new(path)?;
    if let Some(entry) = route.find(route.steps.len()).ok().flatten() {
        return Ok(vec![entry]);
    }
    let mut found = Vec::new();
    for choice in choices(&path.to_string_lossy())? {
        let route = Route::new(choice.as_ref())?;
        let is_literal = |step: &&PathBuf| !step.to_string_lossy().contains(['*', '?', '[']);
        let literal = route.steps.iter().take_while(is_literal).count();
        let mut entries = Vec::from_iter(route.find(literal)?);
        for step in &route.steps[literal..] {
            entries = follow(entries, &step.to_string_lossy(), is_for_seal)?;
        }
        found.extend(entries);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup_by(|a, b| a.path == b.path);
    Ok(found)
}

/// Takes one step of a glob from each of `entries`. For `davy seal`, `**` is any number of folders.
fn follow(entries: Vec<Entry>, step: &str, is_for_seal: bool) -> Result<Vec<Entry>> {
    let is_left_out = if is_for_seal { is_bookkeeping } else { is_hidden };
    let (pattern, mut found, mut seen) = (pattern(step)?, Vec::new(), HashSet::new());
    let mut folders: Vec<_> = entries.into_iter().filter(Entry::is_folder).collect();
    while let Some(folder) = folders.pop() {
        let children = data_children(&folder)?.into_iter().filter(|child| !is_left_out(child));
        if step != "**" || !is_for_seal {
            found.extend(children.filter(|child| pattern.matches(&child.name())));
        } else if seen.insert(folder.identity()) {
            folders.extend(children.filter(Entry::is_folder));
            found.push(folder);
        }
    }
    Ok(found)
}

/// Spells out each `{a,b}` of a pattern.
fn choices(pattern: &str) -> Result<Vec<String>> {
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        let split = pattern.split_once('}');
        match split.and_then(|(start, after)| Some((start.rsplit_once('{')?, after))) {
            None => done.push(pattern),
            Some(((before, parts), after)) => {
                open.extend(parts.split(',').map(|part| format!("{before}{part}{after}")));
            }
        }
        if open.len() + done.len() > MAX_CHOICES {
            refuse!("a pattern has more choices than the limit of {MAX_CHOICES}");
        }
    }
    Ok(done)
}

fn patterns(text: &str) -> Result<Vec<Pattern>> {
    choices(text)?.iter().map(|choice| pattern(choice)).collect()
}

/// Parses a pattern for one name. Hadoop writes `[!a]` as `[^a]`.
fn pattern(text: &str) -> Result<Pattern> {
    Pattern::new(&text.replace("[^", "[!").replace("**", "*"))
        .map_err(|cause| Error::unreadable(text.as_ref(), cause))
}

/// Adds the data files at or below `entry`. `seen` stops links from leading in a circle, and a
/// glob that matches both a folder and what is in it from giving a file twice.
fn walk_all(
    entry: Entry,
    is_named: bool,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<Entry>,
    notices: &Notices,
) -> Result<()> {
    if !entry.is_folder() || entry.path == Path::new(STDIN) {
        if !is_named && !may_be_data(&entry.path) {
            notices.add(format!(
                "{}: left out, as its name is not a data file's",
                entry.path.display()
            ));
        } else if seen.insert(entry.path.clone()) {
            files.push(entry);
        }
    } else if seen.insert(entry.identity()) {
        for child in data_children(&entry)?.into_iter().filter(|child| !is_bookkeeping(child)) {
            walk_all(child, false, seen, files, notices)?;
        }
    }
    Ok(())
}

fn walk_partitions(
    entry: Entry,
    is_recursive: bool,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<Entry>,
) -> Result<()> {
    if !entry.is_folder() {
        files.extend((!is_hidden(&entry)).then_some(entry));
    } else if seen.insert(entry.identity()) {
        for child in data_children(&entry)?.into_iter().filter(|child| !is_hidden(child)) {
            if is_recursive || !child.is_folder() || child.name().contains('=') {
                walk_partitions(child, is_recursive, seen, files)?;
            }
        }
    }
    Ok(())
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
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = path.iter().filter_map(|step| step.to_str()?.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}

/// Returns whether Spark passes over an entry.
fn is_hidden(entry: &Entry) -> bool {
    let name = entry.name();
    name.starts_with('.')
        || name.starts_with('_') && !name.contains('=')
        || name.ends_with("._COPYING_")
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
