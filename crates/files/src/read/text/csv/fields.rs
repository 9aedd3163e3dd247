//! Splits a row of CSV into fields.
//!
//! No library serves here. Spark's answers depend on whether a field was quoted, on separators of
//! several characters and on how its parser goes on after a stray quote, and `davy seal` has to
//! notice such a quote.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::read::text::lines::LineEnd;

#[derive(Clone)]
pub struct Dialect {
    pub separator: Arc<str>,
    pub quote: Option<u8>,
    /// What stands before a quote within quotes: another quote, or a backslash.
    pub escape: Option<u8>,
    pub line_end: Option<Arc<str>>,
    pub comment: Option<u8>,
    pub trims_start: bool,
    pub trims_end: bool,
    /// Whether quotes may hold line breaks. Spark's option may also be left open.
    pub multi_line: Option<bool>,
    /// Whether a quoted `\r\n` becomes `\n`, as it does in Spark if the rows end so.
    pub drops_returns: bool,
    pub is_spark: bool,
}

pub struct RawField {
    /// The text within the quotes, or all of a field that has none or has a stray one.
    pub range: Range<usize>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Bare,
    Quoted,
    /// Quoted, with escapes in it.
    Escaped,
    /// It starts with a quote, but goes on after the closing one, which is at this offset.
    Stray(usize),
}

/// How a row has ended.
pub struct RowEnd {
    /// Where its text ends, and where the next row starts.
    pub end: usize,
    pub next: usize,
    pub oddity: Option<Oddity>,
}

/// A use of quotes that breaks the dialect's rules, from the mildest to the worst.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Oddity {
    /// Text follows a closing quote.
    Stray,
    /// A quote is doubled where it should have a backslash, or the other way round.
    Doubled,
    /// A stray quote closes one from an earlier line, so all between would become one value.
    Swallows,
    Unclosed,
    /// The escape follows a closing quote, after which Spark's parser drops characters.
    Garbled,
}

impl Dialect {
    pub fn line_end(&self) -> LineEnd<'_> {
        LineEnd(self.line_end.as_deref())
    }

    /// Returns where the next row starts, past empty lines and comments.
    #[inline]
    pub fn next_row(&self, text: &[u8], mut at: usize) -> Option<usize> {
        let skips_spaces = self.is_spark && self.multi_line != Some(true);
        loop {
            let first = *text.get(at)?;
            if first > b' ' && Some(first) != self.comment && self.line_end.is_none() {
                return Some(at);
            }
            let (end, next) = self.line_end().next(text, at);
            let is_blank =
                end == at || skips_spaces && text[at..end].iter().all(|byte| *byte <= b' ');
            if !is_blank && Some(first) != self.comment {
                return Some(at);
            }
            at = next;
        }
    }

    /// Calls `each` on the fields of the row that starts at `start`.
    #[inline]
    pub fn row(&self, text: &[u8], start: usize, mut each: impl FnMut(RawField)) -> RowEnd {
        let (mut at, mut oddity) = (start, None);
        let stops = self.stops();
        // Where a quote must close at the latest. It is looked for at the row's first quote.
        let mut limit = (self.multi_line == Some(true)).then_some(text.len());
        loop {
            if self.trims_start {
                at = self.skip_spaces(text, at);
            }
            let end = if text.get(at).is_some_and(|byte| Some(*byte) == self.quote) {
                let limit = *limit.get_or_insert_with(|| self.line_end().next(text, at).0);
                let (field, end) = self.quoted(&text[..limit], at, &mut oddity);
                if !self.is_spark && oddity >= Some(Oddity::Swallows) {
                    // Outside Spark, such a quote spoils its row only to the end of its own line.
                    let (end, next) = self.line_end().next(text, at);
                    return RowEnd { end, next, oddity };
                }
                each(field);
                end
            } else {
                let end = self.field_end(text, at, stops);
                each(RawField { range: at..self.trimmed(text, at, end), form: Form::Bare });
                end
            };
            if !self.is_separator(text, end) {
                let next = end + self.line_end().at_start(&text[end..]).unwrap_or(0);
                return RowEnd { end, next, oddity };
            }
            at = end + self.separator.len();
        }
    }

    /// Returns a field's value.
    #[inline]
    pub fn value<'t>(&self, text: &'t str, RawField { range, form }: RawField) -> Cow<'t, str> {
        let value = match form {
            Form::Escaped => self.unescape(&text[range]).into(),
            Form::Stray(close) if self.is_spark => {
                let (quote, within) = text[range.start..close].split_at(1);
                Cow::from([quote, &self.unescape(within), &text[close..range.end]].concat())
            }
            _ => text[range].into(),
        };
        match self.drops_returns && form != Form::Bare && value.contains("\r\n") {
            true => value.replace("\r\n", "\n").into(),
            false => value,
        }
    }

    /// Reads the field whose opening quote is at `open`, and returns where it ends.
    fn quoted(&self, text: &[u8], open: usize, oddity: &mut Option<Oddity>) -> (RawField, usize) {
        let quote = text[open];
        let (escape, mut at, mut form) = (self.escape.unwrap_or(quote), open + 1, Form::Quoted);
        let mut note = |found| *oddity = (*oddity).max(Some(found));
        let close = loop {
            let Some(found) = memchr::memchr2(quote, escape, &text[at..]).map(|len| at + len)
            else {
                note(Oddity::Unclosed);
                // To Spark, a quote that is a line's last character is text.
                if self.is_spark && self.multi_line != Some(true) && text.len() == open + 1 {
                    return (RawField { range: open..text.len(), form: Form::Bare }, text.len());
                }
                return (RawField { range: open + 1..text.len(), form: Form::Escaped }, text.len());
            };
            let next = text.get(found + 1).copied();
            at = found + 1;
            if Some(text[found]) == self.escape && (next == Some(quote) || next == Some(escape)) {
                (at, form) = (at + 1, Form::Escaped);
            } else if text[found] == quote && next == Some(quote) {
                note(Oddity::Doubled);
            } else if text[found] == quote {
                break found;
            }
        };
        let after = self.skip_spaces(text, close + 1);
        if self.ends_field(text, after) {
            return (RawField { range: open + 1..close, form }, after);
        }
        let spans_lines = self.line_end().last(&text[open..close]).is_some();
        note(if spans_lines { Oddity::Swallows } else { Oddity::Stray });
        if !self.is_spark && text[close - 1] == b'\\' {
            note(Oddity::Doubled);
        }
        if self.is_spark && Some(text[close + 1]) == self.escape {
            note(Oddity::Garbled);
        }
        let end = self.field_end(text, after, self.stops());
        (RawField { range: open..self.trimmed(text, open, end), form: Form::Stray(close) }, end)
    }

    fn unescape(&self, text: &str) -> String {
        let (quote, escape) = (self.quote.map(char::from), self.escape.map(char::from));
        let (mut value, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
        while let Some(c) = chars.next() {
            let is_escaped =
                |next: &char| Some(c) == escape && [quote, escape].contains(&Some(*next));
            value.push(chars.next_if(is_escaped).unwrap_or(c));
        }
        value
    }

    /// Returns the bytes with which a separator or a line end may start.
    fn stops(&self) -> [u8; 3] {
        let separator = self.separator.as_bytes()[0];
        match self.line_end.as_deref().map(str::as_bytes) {
            Some([first, ..]) => [separator, *first, *first],
            _ => [separator, b'\n', b'\r'],
        }
    }

    #[inline]
    fn field_end(&self, text: &[u8], mut at: usize, stops: [u8; 3]) -> usize {
        loop {
            at = find_any(text, at, stops);
            if self.ends_field(text, at) {
                return at;
            }
            at += 1;
        }
    }

    #[inline]
    fn ends_field(&self, text: &[u8], at: usize) -> bool {
        self.is_separator(text, at)
            || at == text.len()
            || self.line_end().at_start(&text[at..]).is_some()
    }

    #[inline]
    fn is_separator(&self, text: &[u8], at: usize) -> bool {
        match self.separator.as_bytes() {
            [byte] => text.get(at) == Some(byte),
            bytes => text[at..].starts_with(bytes),
        }
    }

    #[inline]
    fn skip_spaces(&self, text: &[u8], mut at: usize) -> usize {
        while text.get(at).is_some_and(|byte| *byte <= b' ') && !self.ends_field(text, at) {
            at += 1;
        }
        at
    }

    #[inline]
    fn trimmed(&self, text: &[u8], start: usize, mut end: usize) -> usize {
        while self.trims_end && end > start && text[end - 1] <= b' ' {
            end -= 1;
        }
        end
    }
}

/// Returns the first offset from `at` on that has one of three bytes, or else the length. Fields are
/// too short to repay a call of `memchr`, so this compares a word at a time.
#[inline]
fn find_any(text: &[u8], mut at: usize, bytes: [u8; 3]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = text[at..].first_chunk().map(|word| u64::from_le_bytes(*word)) {
        let zeros = |byte: u8| {
            let differences = word ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences & (ONES << 7)
        };
        match zeros(bytes[0]) | zeros(bytes[1]) | zeros(bytes[2]) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    text[at..].iter().position(|byte| bytes.contains(byte)).map_or(text.len(), |len| at + len)
}
