//! Finds how a file separates and quotes its fields: from Spark's options, or from its text.

use std::cmp::Reverse;
use std::collections::HashSet;

use davy_error::{Result, refuse};
use memchr::memmem;

use super::fields::{Dialect, Form, Oddity};
use super::rows::Head;
use crate::read::spark_options::SparkOptions;
use crate::read::text::table::{HEAD_ROWS, HeadRow, usual_width};
use crate::read::{Quoting, ReadOptions};

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

/// Decides between doubled quotes and backslashes. The first row that tells may be anywhere.
pub struct Escapes {
    is_settled: bool,
    /// Whether rows have been handed on that the other choice would read differently.
    has_mattered: bool,
}

impl Dialect {
    /// `head` is the start of the file, in which Spark finds the line end if rows may span lines.
    pub fn of_spark(options: &ReadOptions, spark: &SparkOptions, head: &[u8]) -> Self {
        let first_end = memchr::memchr2(b'\n', b'\r', head).map(|at| &head[at..]);
        let first_end =
            first_end.filter(|_| spark.multi_line == Some(true) && spark.line_end.is_none());
        let found = first_end.filter(|end| end.starts_with(b"\n")).map(|_| "\n");
        Self {
            separator: options.separator.as_deref().unwrap_or(",").into(),
            quote: spark.quote,
            escape: spark.escape,
            line_end: spark.line_end.as_deref().or(found).map(Into::into),
            comment: spark.comment,
            trims_start: spark.trims_start,
            trims_end: spark.trims_end,
            multi_line: spark.multi_line,
            drops_returns: first_end.is_some_and(|end| end.starts_with(b"\r\n")),
            is_spark: true,
        }
    }

    /// Finds the dialect from the start of a file, which `is_cut` short unless it is all of it.
    pub fn detect(
        text: &str,
        is_cut: bool,
        separator: Option<&str>,
        quoting: Quoting,
    ) -> Result<Self> {
        let candidate = |separator| Self::with_separator(separator, quoting, text, is_cut);
        if let Some(separator) = separator {
            return Ok(candidate(separator).0);
        }
        // The best separator splits the most rows into the same number of fields. A quote that is
        // left inside a field suggests that it is the wrong one.
        let score = |rows: &[HeadRow]| {
            let stray =
                rows.iter().filter(|row| row.fields.iter().any(|field| field.contains('"')));
            match usual_width(rows) {
                (2.., count) => Some((count, Reverse(stray.count()))),
                _ if rows.first()?.fields.len() > 1 => Some((0, Reverse(0))),
                _ => None,
            }
        };
        let scored = SEPARATORS.map(candidate).map(|(dialect, head)| (dialect, score(&head.rows)));
        let best = scored.iter().map(|(_, score)| *score).max().flatten();
        let mut tied: Vec<_> = scored
            .into_iter()
            .filter(|(_, score)| *score == best)
            .map(|(dialect, _)| dialect)
            .collect();
        let chosen = match &tied[..] {
            _ if best.is_none() => 0,
            _ if let Some(tab) = tied.iter().position(|dialect| &*dialect.separator == "\t") => tab,
            [one, other, ..] => refuse!(
                "its fields may be separated by '{}' or by '{}'; give --separator",
                one.separator,
                other.separator
            ),
            _ => 0,
        };
        Ok(tied.swap_remove(chosen))
    }

    fn with_separator(separator: &str, quoting: Quoting, text: &str, is_cut: bool) -> (Self, Head) {
        let mut dialect = Self {
            separator: separator.into(),
            quote: (quoting != Quoting::None).then_some(b'"'),
            escape: Some(if quoting == Quoting::Backslash { b'\\' } else { b'"' }),
            line_end: None,
            comment: None,
            trims_start: false,
            trims_end: false,
            multi_line: Some(true),
            drops_returns: false,
            is_spark: false,
        };
        let head = dialect.head(text, 1, is_cut, HEAD_ROWS);
        dialect.trims_start = is_padded(&head.rows);
        let head =
            if dialect.trims_start { dialect.head(text, 1, is_cut, HEAD_ROWS) } else { head };
        (dialect, head)
    }

    /// Counts the rows whose quotes are odd, and the different numbers of fields in a row.
    fn misfits(&self, text: &[u8]) -> usize {
        let (mut odd, mut widths, mut at) = (0, HashSet::new(), 0);
        let text = &text
            [..self.line_end().last(text).filter(|_| text.len() > 1 << 20).unwrap_or(text.len())];
        while let Some(start) = self.next_row(text, at) {
            let mut width = 0;
            let row = self.row(text, start, |_| width += 1);
            odd += usize::from(row.oddity.is_some());
            widths.insert(width);
            at = row.next;
        }
        odd + widths.len()
    }
}

impl Escapes {
    pub fn new(is_given: bool) -> Self {
        Self { is_settled: is_given, has_mattered: false }
    }

    /// Looks at the rows that are about to be read, and changes the dialect's escape if they fit
    /// the other one better.
    pub fn consider(&mut self, dialect: &mut Dialect, text: &[u8]) -> Result<()> {
        let has = |pair: &[u8]| memmem::find(text, pair).is_some();
        let is_backslash = dialect.escape == Some(b'\\');
        if self.is_settled || !(has(b"\\\"") || is_backslash && has(b"\"\"")) {
            return Ok(());
        }
        let other =
            Dialect { escape: Some(if is_backslash { b'"' } else { b'\\' }), ..dialect.clone() };
        let (ours, theirs) = (dialect.misfits(text), other.misfits(text));
        if theirs < ours && self.has_mattered {
            refuse!(
                "a quote within quotes may be doubled or have a backslash before it; give --quotes doubled or --quotes backslash"
            );
        }
        self.is_settled = ours != theirs;
        if theirs < ours {
            *dialect = other;
        }
        Ok(())
    }

    /// Returns whether backslashes have been taken for escapes, though no row showed that they are.
    pub fn is_in_doubt(&self, dialect: &Dialect) -> bool {
        !self.is_settled && self.has_mattered && dialect.escape == Some(b'\\')
    }

    /// Notes that rows have been handed on.
    pub fn passed(&mut self, dialect: &Dialect, text: &[u8]) {
        let has = |pair: &[u8]| memmem::find(text, pair).is_some();
        if self.is_settled || self.has_mattered || !has(b"\"") || !(has(b"\\\\") || has(b"\"\"")) {
            return;
        }
        let (backslash, mut at) = (Dialect { escape: Some(b'\\'), ..dialect.clone() }, 0);
        while let Some(start) = backslash.next_row(text, at) {
            let row = backslash
                .row(text, start, |field| self.has_mattered |= field.form == Form::Escaped);
            self.has_mattered |= row.oddity.is_some_and(|oddity| oddity != Oddity::Stray);
            at = row.next;
        }
    }
}

/// Returns whether most of the values that follow a separator start with a space.
fn is_padded(rows: &[HeadRow]) -> bool {
    let later = || rows.iter().flat_map(|row| &row.fields[1..]).filter(|field| !field.is_empty());
    later().filter(|field| field.starts_with(' ')).count() * 3 > later().count() * 2
}
