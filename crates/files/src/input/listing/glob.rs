//! Expands a glob, a step at a time, so that it works on S3 and HDFS too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use davy_error::{Error, Result, refuse};
use glob::Pattern;

use super::data_children;
use crate::input::entry::{Entry, Route};

/// The most patterns that the choices in braces may multiply to.
const MAX_CHOICES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Globbing {
    /// Returns whether no wildcard matches an entry.
    pub is_left_out: fn(&Entry) -> bool,
    /// Whether `**` is any number of folders. Otherwise it is the same as `*`.
    pub has_double_star: bool,
}

/// Expands a glob. A path that exists is taken literally, even if it looks like a pattern.
pub fn matches(path: &Path, rules: Globbing) -> Result<Vec<Entry>> {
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
            entries = follow(entries, &step.to_string_lossy(), rules)?;
        }
        found.extend(entries);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup_by(|a, b| a.path == b.path);
    Ok(found)
}

/// Takes one step of a glob from each of `entries`.
fn follow(entries: Vec<Entry>, step: &str, rules: Globbing) -> Result<Vec<Entry>> {
    let (pattern, mut found, mut seen) = (pattern(step)?, Vec::new(), HashSet::new());
    let mut folders: Vec<_> = entries.into_iter().filter(Entry::is_folder).collect();
    while let Some(folder) = folders.pop() {
        let children =
            data_children(&folder)?.into_iter().filter(|child| !(rules.is_left_out)(child));
        if step != "**" || !rules.has_double_star {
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

pub fn patterns(text: &str) -> Result<Vec<Pattern>> {
    choices(text)?.iter().map(|choice| pattern(choice)).collect()
}

/// Parses a pattern for one name. Hadoop writes `[!a]` as `[^a]`.
fn pattern(text: &str) -> Result<Pattern> {
    Pattern::new(&text.replace("[^", "[!").replace("**", "*"))
        .map_err(|cause| Error::unreadable(text.as_ref(), cause))
}
