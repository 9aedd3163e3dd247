//! Functions of Java's regular expressions.

mod classes;
pub mod like;
mod regex;
mod translate;

use arrow::array::ArrayRef;
use davy_error::Result;
use fancy_regex::Captures;

pub use self::regex::Regex;
use crate::error;
use crate::kernels::nested::maps;
use crate::rows::{Args, Input, Kernels, Memo, Output};
use crate::scanner::Scanner;
use crate::value::Value;

pub const KERNELS: Kernels = &[
    ("rlike", |args| {
        let mut patterns = Memo::new();
        args.try_map(|(text, pattern)| patterns.get(pattern, Regex::new)?.is_match(text))
    }),
    ("regexp_extract", |args| {
        matching(args, |text, regex, n| regex.first(text)?.map_or(Ok(""), |found| group(&found, n)))
    }),
    ("regexp_extract_all", |args| matching(args, extract_all)),
    ("regexp_instr", |args| {
        matching(args, |text, regex, _: i64| {
            let start = regex.first(text)?.and_then(|found| Some(found.get(0)?.start()));
            Ok(start.map_or(0, |start| text[..start].chars().count() + 1))
        })
    }),
    ("regexp_replace", replace),
    ("split", |args| matching(args, |text, regex, limit| regex.split(text, limit))),
    ("str_to_map", str_to_map),
];

/// Applies `answer` to each row's text, its compiled pattern and one more argument.
fn matching<'a, I: Input<'a>, O: Output>(
    args: &Args<'a>,
    answer: impl Fn(&'a str, &Regex, I) -> Result<O>,
) -> Result<ArrayRef> {
    let mut patterns = Memo::new();
    args.try_map(|(text, pattern, other)| answer(text, patterns.get(pattern, Regex::new)?, other))
}

/// Returns a group's text, which is empty if the group took no part in the match.
fn group<'a>(found: &Captures<'a>, number: i64) -> Result<&'a str> {
    if !(0..found.len() as i64).contains(&number) {
        let message = format!("The group must be from 0 to {}, not {number}", found.len() - 1);
        return Err(error::bad_value("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", message));
    }
    Ok(found.get(number as usize).map_or("", |group| group.as_str()))
}

fn extract_all<'a>(text: &'a str, regex: &Regex, number: i64) -> Result<Vec<&'a str>> {
    let mut groups = Vec::new();
    for found in regex.all(text)? {
        groups.push(group(&found.groups, number)?);
        groups.extend(found.halves_next.then_some(""));
    }
    Ok(groups)
}

fn replace(args: &Args) -> Result<ArrayRef> {
    let mut patterns = Memo::new();
    args.try_map(|(text, pattern, replacement, place): (&str, &str, &str, i64)| {
        let regex = patterns.get(pattern, Regex::new)?;
        let Some(start) = start(text, place)? else { return Ok(text.to_owned()) };
        let (mut result, text, mut end) = (text[..start].to_owned(), &text[start..], 0);
        for found in regex.all(text)? {
            let (range, new) = (found.whole()?, expand(replacement, regex, &found.groups));
            let new = new.ok_or_else(|| {
                let message =
                    "In a replacement, $ must name a group and \\ must precede a character";
                error::bad_value("INVALID_REGEXP_REPLACE", message)
            })?;
            args.reserve(1, new.len())?;
            result.extend([&text[end..range.start], &new]);
            end = range.end;
        }
        Ok(result + &text[end..])
    })
}

/// Returns the byte offset of the character at `place`, counting from 1, or `None` if the text is
/// too short.
fn start(text: &str, place: i64) -> Result<Option<usize>> {
    if place < 1 {
        return Err(error::bad_call(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "The position must be positive",
        ));
    }
    let start = text.char_indices().nth(place as usize - 1).map(|(at, _)| at);
    Ok(start.or((place == 1).then_some(0)))
}

fn expand(replacement: &str, regex: &Regex, found: &Captures) -> Option<String> {
    let (mut rest, mut text) = (Scanner::new(replacement), String::new());
    while let Some(next) = rest.next() {
        match next {
            '\\' => text.push(rest.next()?),
            '$' if rest.eat("{") => {
                text += group(found, regex.group_named(rest.until("}")?)?).ok()?
            }
            '$' => {
                text += group(found, translate::group_number(&mut rest, found.len() - 1)?).ok()?
            }
            other => text.push(other),
        }
    }
    Some(text)
}

fn str_to_map(args: &Args) -> Result<ArrayRef> {
    let (mut outer, mut inner) = (Memo::new(), Memo::new());
    args.try_map(|(text, between_entries, after_key): (&str, &str, &str)| {
        let mut parts = Vec::new();
        for entry in outer.get(between_entries, Regex::new)?.split(text, -1)? {
            let pair = inner.get(after_key, Regex::new)?.split(entry, 2)?;
            parts.extend(
                [0, 1].map(|place| pair.get(place).copied().map_or(Value::Null, Value::text)),
            );
        }
        maps::build(args, parts)
    })
}
