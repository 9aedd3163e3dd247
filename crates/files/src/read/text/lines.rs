//! Finds lines, and reads Spark's format `text`, which has a row for each line or for each file.

use std::ops::Range;

use davy_error::Result;
use memchr::memmem;

use super::block::{Block, Kind, Span, Start, Visit};
use super::chunk::Body;
use super::reader::Reader;
use crate::read::producer::Emit;
use crate::read::spark_options::SparkOptions;

/// What ends a line: the given text, or else any of `\n`, `\r\n` and `\r`.
#[derive(Clone, Copy)]
pub struct LineEnd<'a>(pub Option<&'a str>);

impl LineEnd<'_> {
    /// Returns the length of the line end that `text` starts with.
    #[inline]
    pub fn at_start(self, text: &[u8]) -> Option<usize> {
        match (self.0, text) {
            (Some(end), _) => text.starts_with(end.as_bytes()).then_some(end.len()),
            (None, [b'\r', b'\n', ..]) => Some(2),
            (None, [b'\r' | b'\n', ..]) => Some(1),
            (None, _) => None,
        }
    }

    /// Returns where the line that goes through `at` ends, and where the next starts.
    #[inline]
    pub fn next(self, text: &[u8], at: usize) -> (usize, usize) {
        let len = match self.0 {
            Some(end) => memmem::find(&text[at..], end.as_bytes()),
            None => memchr::memchr2(b'\n', b'\r', &text[at..]),
        };
        let end = len.map_or(text.len(), |len| at + len);
        (end, end + self.at_start(&text[end..]).unwrap_or(0))
    }

    /// Returns where the last line starts, unless that is the first.
    pub fn last(self, text: &[u8]) -> Option<usize> {
        match self.0 {
            Some("\n") => memchr::memrchr(b'\n', text).map(|at| at + 1),
            // From the start, since an end such as two line feeds can overlap itself.
            Some(end) => memmem::find_iter(text, end.as_bytes()).last().map(|at| at + end.len()),
            None => memchr::memrchr2(b'\n', b'\r', text).map(|at| at + 1),
        }
    }

    pub fn lines(self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let (end, next) = (at < text.len()).then(|| self.next(text, at))?;
            Some(std::mem::replace(&mut at, next)..end)
        })
    }
}

/// Cuts a file between lines, or if it is to be read `whole`, not at all.
pub fn split(
    mut reader: Reader,
    spark: &SparkOptions,
    whole: bool,
    emit: Emit<Body>,
) -> Result<()> {
    if spark.whole_text {
        reader.keep_mark();
    }
    let line_end = LineEnd(spark.line_end.as_deref());
    let find_end = |_: &mut (), text: &[u8]| Ok(line_end.last(text).filter(|_| !whole));
    let hint = if whole { ", and here it is the whole file" } else { "" };
    reader.pieces(&mut (), hint, find_end, |_, piece| emit(Body::Records { piece, whole }))
}

/// Calls `add` on each line of a block's text, or on the `whole` of it.
pub fn each_record(
    (text, mut block): (&str, Block),
    line_end: Option<LineEnd>,
    max_rows: usize,
    visit: Visit,
    mut add: impl FnMut(&mut Block, Range<usize>),
) -> Result<bool> {
    let whole = (line_end.is_none() && !text.is_empty()).then_some(0..text.len());
    for record in line_end.into_iter().flat_map(|end| end.lines(text.as_bytes())).chain(whole) {
        add(&mut block, record);
        if block.is_full(max_rows) && !block.flush(visit)? {
            return Ok(false);
        }
    }
    block.flush(visit)
}

/// Adds a record as a row of one string.
pub fn add_text(block: &mut Block, record: Range<usize>) {
    let (first, span) = (block.next_cell(), Span::new(record));
    block.push(Kind::String, span);
    block.end_row(first, span, Start::Offset(span.start()), None);
}
