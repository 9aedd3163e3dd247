//! Finds the rows of CSV, and decides what an odd quote means for each.

use std::borrow::Cow;

use davy_error::Result;
use davy_tables::schema::MAX_COLUMNS;

use super::fields::{Dialect, Form, Oddity, RowEnd};
use crate::read::text::block::{Block, Fault, Kind, Span, Start, Visit, count_lines};
use crate::read::text::table::HeadRow;

/// A row with more fields is a bad one, and those past this many are not kept.
const MAX_FIELDS: usize = 2 * MAX_COLUMNS;

const DOUBLED: &str = "a quote within quotes is doubled, and has no backslash before it; if the file \
                       doubles its quotes, read it with escape='\"'";
pub const LINE_BREAK: &str = "the line ends within quotes; set the option multiLine to true if a value may \
                          have line breaks, or to false if each line is a row";
const GARBLED: &str = "not supported: the escape straight after a closing quote, where Spark garbles \
                       the row; if the file doubles its quotes, read it with escape='\"'";
const UNCLOSED: &str = "a quote is never closed; if quotes are plain text here, give --quotes none";
const SWALLOWS: &str = "a quote is closed only on a later line, in the middle of a field, and would \
                        swallow the rows between; if quotes are plain text here, give --quotes none";
const MIXED: &str = "the file has both doubled quotes and backslashes within quotes; give --quotes";

/// The start of a file, in rows.
pub struct Head {
    pub rows: Vec<HeadRow>,
    /// Where each row starts, and where the next does.
    pub offsets: Vec<(usize, usize)>,
    /// The line of a first row that a quote has broken, and the cause. Such rows are left out.
    pub broken_start: Option<(usize, Box<str>)>,
}

impl Dialect {
    /// Splits a chunk into blocks, for a table that has `width` fields in a row.
    pub fn blocks(
        &self,
        (text, mut block): (&str, Block),
        width: usize,
        max_rows: usize,
        visit: Visit,
    ) -> Result<bool> {
        let mut at = 0;
        while let Some(start) = self.next_row(text.as_bytes(), at) {
            let first = block.next_cell();
            let row = self.row(text.as_bytes(), start, |field| {
                let kind = if field.form == Form::Bare { Kind::Bare } else { Kind::Quoted };
                let span = Span::new(field.range.clone());
                match kind {
                    _ if (block.next_cell() - first) as usize > MAX_FIELDS => {}
                    Kind::Bare => block.push(kind, span),
                    _ => match self.value(text, field) {
                        Cow::Borrowed(_) => block.push(kind, span),
                        Cow::Owned(value) => {
                            let span = block.spell(&value);
                            block.push(kind, span);
                        }
                    },
                }
            });
            let RowEnd { end, next, oddity } = row;
            at = next;
            let is_too_wide = (block.next_cell() - first) as usize > MAX_FIELDS;
            if !self.is_spark && oddity.is_none() && !is_too_wide && is_blank(&block, first, width)
            {
                block.truncate(first);
                continue;
            }
            let too_wide =
                || Fault::Syntax(format!("the row has more than {MAX_FIELDS} fields").into());
            let fault =
                oddity.and_then(|oddity| self.fault(oddity)).or_else(|| is_too_wide.then(too_wide));
            if matches!(fault, Some(Fault::Syntax(_))) {
                block.truncate(first);
            }
            block.end_row(first, Span::new(start..end), Start::Offset(start), fault);
            if block.is_full(max_rows) && !block.flush(visit)? {
                return Ok(false);
            }
        }
        block.flush(visit)
    }

    /// Returns where the last row starts that may not be whole. Only lines with a quote are parsed.
    pub fn last_row(&self, text: &[u8]) -> usize {
        let line_start =
            |from: usize, to| from + self.line_end().last(&text[from..to]).unwrap_or(0);
        let (quote, mut at) = (self.quote.filter(|_| self.multi_line == Some(true)), 0);
        while let Some(len) = quote.and_then(|quote| memchr::memchr(quote, &text[at..])) {
            let line = line_start(at, at + len);
            let Some(start) = self.next_row(text, line) else { return line };
            let row = self.row(text, start, drop);
            if row.end == text.len() || row.oddity == Some(Oddity::Unclosed) {
                return start;
            }
            at = row.next;
        }
        line_start(at, text.len())
    }

    /// Parses up to `limit` rows. Outside Spark, blank ones are passed over. If the text `is_cut`
    /// short, its last row is left out, unless it is the only one.
    pub fn head(&self, text: &str, first_line: usize, is_cut: bool, limit: usize) -> Head {
        let mut head = Head { rows: Vec::new(), offsets: Vec::new(), broken_start: None };
        let (bytes, mut at, mut counted, mut line) = (text.as_bytes(), 0, 0, first_line);
        while head.rows.len() < limit
            && let Some(start) = self.next_row(bytes, at)
        {
            let mut fields = Vec::new();
            let row = self.row(bytes, start, |field| {
                fields.extend(
                    (fields.len() <= MAX_FIELDS).then(|| self.value(text, field).into_owned()),
                );
            });
            if is_cut && row.end == text.len() && !head.rows.is_empty() {
                break;
            }
            at = row.next;
            if let Some(Fault::Syntax(cause)) = row
                .oddity
                .filter(|oddity| *oddity >= Oddity::Swallows)
                .and_then(|oddity| self.fault(oddity))
            {
                if head.rows.is_empty() && head.broken_start.is_none() {
                    head.broken_start = Some((first_line + count_lines(&bytes[..start]), cause));
                }
                continue;
            }
            if self.is_spark || fields.iter().any(|field| !field.trim().is_empty()) {
                line += count_lines(&bytes[counted..start]);
                let follows_gap = head.offsets.last().map_or(0, |(_, next)| *next) < start;
                head.rows.push(HeadRow { fields, line, follows_gap });
                head.offsets.push((start, at));
                counted = start;
            }
        }
        head
    }

    fn fault(&self, oddity: Oddity) -> Option<Fault> {
        Some(match (oddity, self.is_spark) {
            (Oddity::Stray, _) => return None,
            (Oddity::Doubled, false) => Fault::Syntax(MIXED.into()),
            (Oddity::Garbled, _) => Fault::Fatal(GARBLED.into()),
            (Oddity::Doubled, true) => Fault::Lossy(DOUBLED),
            (Oddity::Unclosed, true) if self.multi_line.is_none() => {
                Fault::Fatal(LINE_BREAK.into())
            }
            (Oddity::Unclosed, true) if self.multi_line == Some(false) => return None,
            (Oddity::Unclosed | Oddity::Swallows, true) => {
                Fault::Lossy("a stray quote swallows the lines after it")
            }
            (Oddity::Unclosed, false) => Fault::Syntax(UNCLOSED.into()),
            (Oddity::Swallows, false) => Fault::Syntax(SWALLOWS.into()),
        })
    }
}

/// Returns whether the row from the cell `first` on has no values. In a file of one column, `""` is
/// a NULL and not a blank row.
#[inline]
fn is_blank(block: &Block, first: u32, width: usize) -> bool {
    let cells = first..block.next_cell();
    cells.clone().all(|cell| block.field(cell).text.trim_ascii().is_empty())
        && !(width == 1 && cells.len() == 1 && block.field(first).text.is_empty())
}
