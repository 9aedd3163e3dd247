//! `LIKE` and `ILIKE`.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, StringViewArray};
use arrow::compute::kernels::cmp::eq;
use arrow::compute::{contains, ends_with, starts_with};
use davy_error::{Error, Result};
use memchr::memmem::Finder;
use regex::Regex;

use crate::error;
use crate::rows::{Args, Kernels, Memo};
use crate::value::Value;

pub const KERNELS: Kernels =
    &[("like", |args| like(args, false)), ("ilike", |args| like(args, true))];

enum Like {
    Equals(String),
    /// A pattern with `%` and no `_`.
    Pieces {
        first: String,
        middle: Vec<Finder<'static>>,
        last: String,
    },
    Regex(Regex),
}

fn like(args: &Args, any_case: bool) -> Result<ArrayRef> {
    let escape = match Value::at(args.array(2)?, 0)? {
        Value::Text(escape) => escape.parse().ok(),
        _ => None,
    };
    let escape = escape.ok_or_else(|| {
        error::bad_call("INVALID_ESCAPE_CHAR", "The escape must be one character")
    })?;
    if let (false, 1, Value::Text(pattern)) =
        (any_case, args.array(1)?.len(), Value::at(args.array(1)?, 0)?)
        && let Ok(like) = Like::new(&pattern, escape)
    {
        return match like.by_arrow(args.array(0)?) {
            Some(matches) => Ok(Arc::new(matches?)),
            None => args.map(|text| like.matches(text)),
        };
    }
    let mut patterns = Memo::new();
    args.try_map(|(text, pattern): (&str, &str)| {
        Ok(if any_case {
            patterns
                .get(pattern, |p| Like::new(&p.to_lowercase(), escape))?
                .matches(&text.to_lowercase())
        } else {
            patterns.get(pattern, |pattern| Like::new(pattern, escape))?.matches(text)
        })
    })
}

impl Like {
    fn new(pattern: &str, escape: char) -> Result<Self> {
        let pieces = pieces(pattern, escape).ok_or_else(|| {
            let message = format!("In '{pattern:.100}', the escape must precede %, _ or itself");
            error::bad_call("INVALID_FORMAT", message)
        })?;
        let literals = pieces.iter().map(|piece| piece.iter().copied().collect::<Option<String>>());
        Ok(match literals.collect::<Option<Vec<_>>>().as_deref() {
            Some([only]) => Self::Equals(only.clone()),
            Some([first, middle @ .., last]) => {
                let middle = middle.iter().map(|piece| Finder::new(piece).into_owned()).collect();
                Self::Pieces { first: first.clone(), middle, last: last.clone() }
            }
            _ => {
                let one =
                    |c: &Option<char>| c.map_or(".".into(), |c| regex::escape(&c.to_string()));
                let pieces: Vec<String> =
                    pieces.iter().map(|piece| piece.iter().map(one).collect()).collect();
                let regex = Regex::new(&format!("(?s)^{}$", pieces.join(".*")));
                Self::Regex(regex.map_err(|_| error::unsupported("So long a LIKE pattern"))?)
            }
        })
    }

    /// Matches with one of Arrow's faster kernels, or returns `None` unless the pattern has only
    /// one piece of literal text.
    fn by_arrow(&self, texts: &ArrayRef) -> Option<Result<BooleanArray>> {
        let scalar = |piece: &str| StringViewArray::new_scalar(piece);
        let matches = match self {
            Self::Equals(only) => eq(texts, &scalar(only)),
            Self::Pieces { first, middle, last } => {
                match (first.as_str(), &middle[..], last.as_str()) {
                    (first, [], "") => starts_with(texts, &scalar(first)),
                    ("", [], last) => ends_with(texts, &scalar(last)),
                    ("", [only], "") => {
                        contains(texts, &scalar(str::from_utf8(only.needle()).ok()?))
                    }
                    _ => return None,
                }
            }
            Self::Regex(_) => return None,
        };
        Some(matches.map_err(Error::from))
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Equals(only) => text == only,
            Self::Regex(regex) => regex.is_match(text),
            Self::Pieces { first, middle, last } => {
                // Even an empty affix would cost a call to `memcmp`.
                let rest = if first.is_empty() { Some(text) } else { text.strip_prefix(first) };
                let inside = if last.is_empty() {
                    rest
                } else {
                    rest.and_then(|text| text.strip_suffix(last))
                };
                inside.and_then(|text| middle.iter().try_fold(text.as_bytes(), after)).is_some()
            }
        }
    }
}

fn after<'a>(text: &'a [u8], piece: &Finder) -> Option<&'a [u8]> {
    Some(&text[piece.find(text)? + piece.needle().len()..])
}

/// Splits a pattern at each `%`. Within a piece, `None` stands for `_`. Returns `None` if the
/// escape character is misused.
pub fn pieces(pattern: &str, escape: char) -> Option<Vec<Vec<Option<char>>>> {
    let (mut pieces, mut chars) = (vec![Vec::new()], pattern.chars());
    while let Some(next) = chars.next() {
        match next {
            _ if next == escape => {
                let escaped = chars.next().filter(|c| ['%', '_', escape].contains(c))?;
                pieces.last_mut()?.push(Some(escaped));
            }
            '%' => pieces.push(Vec::new()),
            _ => pieces.last_mut()?.push(Some(next).filter(|&c| c != '_')),
        }
    }
    Some(pieces)
}
