//! A regular expression that finds the matches that Java's would.

use std::ops::Range;

use davy_error::{Error, Result};
use fancy_regex::{Captures, RegexBuilder};

use super::translate::{Fault, translate};
use crate::error;

/// The most backtracking steps in one match. A pattern that the `regex` crate can match by itself
/// never backtracks.
const MAX_BACKTRACKS: usize = 100_000_000;

pub struct Regex {
    general: fancy_regex::Regex,
    /// A faster form, if there is one, for text that does not end in a line break.
    unbroken: Option<fancy_regex::Regex>,
    /// The name of each group after the whole match, or an empty string.
    names: Vec<String>,
    is_empty: bool,
}

pub struct Match<'a> {
    pub groups: Captures<'a>,
    /// Whether Java would next match between the two UTF-16 units of the following character.
    pub halves_next: bool,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        let unsupported =
            |what: &str| error::unsupported(format!("{what}, in the pattern '{pattern:.100}',"));
        let translate = |unbroken| {
            translate(pattern, unbroken).map_err(|fault| match fault {
                Fault::Unsupported(what) => unsupported(what),
                Fault::Invalid => {
                    let message = format!("'{pattern:.100}' is not a regular expression");
                    error::bad_call("INVALID_PARAMETER_VALUE.PATTERN", message)
                }
            })
        };
        let compile = |translated: &str| {
            let compiled = RegexBuilder::new(translated).backtrack_limit(MAX_BACKTRACKS).build();
            compiled.map_err(|error| unsupported(&format!("A construct ({error})")))
        };
        let ((general, names), (unbroken, _)) = (translate(false)?, translate(true)?);
        let unbroken = (unbroken != general).then(|| compile(&unbroken)).transpose()?;
        Ok(Self { general: compile(&general)?, unbroken, names, is_empty: pattern.is_empty() })
    }

    pub fn group_named(&self, name: &str) -> Option<i64> {
        let place = self.names.iter().position(|other| other == name && !name.is_empty())?;
        Some(place as i64 + 1)
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.suited_to(text).is_match(text).map_err(gave_up)
    }

    pub fn first<'a>(&self, text: &'a str) -> Result<Option<Captures<'a>>> {
        self.suited_to(text).captures(text).map_err(gave_up)
    }

    /// Finds all matches. As in Java, an empty match may directly follow one that is not empty.
    pub fn all<'a>(&self, text: &'a str) -> Result<Vec<Match<'a>>> {
        let (mut matches, mut from) = (Vec::new(), 0);
        while let Some(groups) =
            self.suited_to(text).captures_from_pos(text, from).map_err(gave_up)?
        {
            let range = groups.get(0).map_or(from..from, |whole| whole.range());
            let skipped = text[range.end..].chars().next().filter(|_| range.is_empty());
            let halves_next = skipped.is_some_and(|c| c.len_utf16() == 2) && self.halves()?;
            matches.push(Match { groups, halves_next });
            if range.is_empty() && skipped.is_none() {
                break;
            }
            from = range.end + skipped.map_or(0, char::len_utf8);
        }
        Ok(matches)
    }

    /// Splits `text` at the matches, into at most `limit` parts if `limit` is positive.
    pub fn split<'a>(&self, text: &'a str, limit: i64) -> Result<Vec<&'a str>> {
        let cuts: Vec<Result<Range<usize>>> = match self.is_empty {
            true => text.char_indices().map(|(at, _)| Ok(at..at)).collect(),
            false => self.all(text)?.iter().map(Match::whole).collect(),
        };
        let (mut parts, mut end) = (Vec::new(), 0);
        for cut in cuts {
            if parts.len() as i64 + 1 == limit {
                break;
            }
            let cut = cut?;
            if cut.end > 0 {
                parts.push(&text[end..cut.start]);
                end = cut.end;
            }
        }
        parts.push(&text[end..]);
        Ok(parts)
    }

    fn suited_to(&self, text: &str) -> &fancy_regex::Regex {
        let is_broken = text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
        self.unbroken.as_ref().filter(|_| !is_broken).unwrap_or(&self.general)
    }

    /// Returns whether the pattern would match between the halves of a surrogate pair. Two
    /// private-use characters stand in for the halves.
    fn halves(&self) -> Result<bool> {
        let found = self.general.find_from_pos("\u{e000}\u{e000}", 3).map_err(gave_up)?;
        Ok(found.is_some_and(|found| found.end() == 3))
    }
}

impl Match<'_> {
    /// Returns the range of the match, for a caller that will cut the text there.
    pub fn whole(&self) -> Result<Range<usize>> {
        let whole = self.groups.get(0).filter(|_| !self.halves_next);
        let refusal = || error::unsupported("Cutting a character in half at an empty match");
        whole.map(|whole| whole.range()).ok_or_else(refusal)
    }
}

fn gave_up(_: fancy_regex::Error) -> Error {
    error::unsupported("A regular expression that backtracks so much")
}
