//! Functions that look for one string in another.

use arrow::array::ArrayRef;
use davy_error::Result;
use memchr::memmem;

use crate::kernels::nested::from_one;
use crate::rows::{Args, Kernels};

pub const KERNELS: Kernels = &[
    ("contains", |args| args.map(|(text, part)| memmem::find(text, part).is_some())),
    ("startswith", |args| args.map(|(text, part): (&[u8], &[u8])| text.starts_with(part))),
    ("endswith", |args| args.map(|(text, part): (&[u8], &[u8])| text.ends_with(part))),
    ("locate", |args| args.map(locate)),
    ("find_in_set", |args| {
        args.map(|(item, items): (&str, &str)| {
            items.split(',').position(|other| other == item).map_or(0, |place| place + 1)
        })
    }),
    ("replace", replace),
    ("substring_index", |args| args.map(substring_index)),
    ("split_part", |args| args.try_map(split_part)),
    ("levenshtein", |args| args.map(levenshtein)),
];

fn locate((part, text, place): (Option<&str>, Option<&str>, Option<i64>)) -> Option<usize> {
    let Some(place) = place else { return Some(0) };
    let (part, text) = (part?, text?);
    if place < 1 || part.is_empty() {
        return Some(usize::from(place >= 1));
    }
    let rest = text.char_indices().nth(place as usize - 1).map_or("", |(at, _)| &text[at..]);
    Some(rest.find(part).map_or(0, |at| place as usize + rest[..at].chars().count()))
}

fn replace(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(text, old, new): (&str, &str, &str)| {
        if old.is_empty() {
            return Ok(text.to_owned());
        }
        if new.len() > old.len() {
            args.reserve(text.matches(old).count(), new.len())?;
        }
        Ok(text.replace(old, new))
    })
}

/// Returns the text before the `count`th separator, or after it if `count` is negative and counts
/// from the end. Separators may overlap.
fn substring_index<'a>((text, separator, count): (&'a [u8], &[u8], i64)) -> &'a [u8] {
    if separator.is_empty() || count == 0 {
        return &[];
    }
    let mut places = (0..text.len()).filter(|&at| text[at..].starts_with(separator));
    match count.unsigned_abs() as usize - 1 {
        skipped if count > 0 => places.nth(skipped).map_or(text, |at| &text[..at]),
        skipped => places.nth_back(skipped).map_or(text, |at| &text[at + separator.len()..]),
    }
}

fn split_part<'a>((text, separator, place): (&'a str, &str, i64)) -> Result<&'a str> {
    let parts = if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
    Ok(from_one(place, parts.len())?.map_or("", |place| parts[place]))
}

/// Returns the edit distance, or -1 if it is more than `most`.
fn levenshtein((a, b, most): (&str, &str, i64)) -> i64 {
    // The distances from what has been read of `a` to each prefix of `b`.
    let mut distances: Vec<i64> = (0..=b.chars().count() as i64).collect();
    for x in a.chars() {
        let mut diagonal = distances[0];
        distances[0] += 1;
        for (place, y) in b.chars().enumerate() {
            let best =
                (distances[place].min(distances[place + 1]) + 1).min(diagonal + i64::from(x != y));
            diagonal = std::mem::replace(&mut distances[place + 1], best);
        }
    }
    distances.pop().filter(|&distance| distance <= most).unwrap_or(-1)
}
