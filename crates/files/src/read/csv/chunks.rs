//! Cuts a CSV file between rows, so that its chunks can be parsed in parallel.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use davy_error::{Error, Result};

use super::backslash::Backslashes;
use super::dialect::Dialect;
use super::padding::Unpadded;
use super::scan::{Scan, is_line_end, lines, scan};
use super::totals;
use crate::read::ReadOptions;
use crate::read::charset::{Charset, NOT_UTF8};
use crate::read::limits::{LONG_ROW, MAX_ROW_LEN};
use crate::read::source::Source;

const CHUNK_LEN: usize = 12 << 20;

/// Whole rows of one file.
pub struct Chunk {
    pub path: Arc<Path>,
    pub separator: u8,
    /// Whether to skip rows with no values, and empty fields after the last column.
    tidy: bool,
    first_line: usize,
    text: Vec<u8>,
    /// Where the rows start: after the header, if it has been taken.
    start: usize,
}

pub struct Chunks<'a> {
    path: Arc<Path>,
    options: &'a ReadOptions,
    separator: u8,
    /// The rest of the file, or `None` once it has ended or failed.
    file: Option<Box<dyn Read>>,
    charset: Charset,
    /// The bytes that were read after the last whole row.
    rest: Vec<u8>,
    line: usize,
}

impl<'a> Chunks<'a> {
    /// Opens a file at the first row of its table, below any title.
    pub fn open(source: &Source, options: &'a ReadOptions) -> Result<Self> {
        let Dialect { separator, padded, start, line } = Dialect::detect(source, options)?;
        let (mut file, charset) = source.text(options)?;
        io::copy(&mut file.by_ref().take(start as u64), &mut io::sink())
            .map_err(|cause| source.error(cause))?;
        if options.backslashes {
            file = Box::new(Backslashes::new(file, separator));
        }
        if padded {
            file = Box::new(Unpadded::new(file, separator));
        }
        Ok(Self {
            path: source.path.clone(),
            options,
            separator,
            file: Some(file),
            charset,
            rest: Vec::new(),
            line,
        })
    }

    fn read(&mut self, mut file: Box<dyn Read>) -> Result<Chunk> {
        let mut text = std::mem::take(&mut self.rest);
        let end = loop {
            text.reserve_exact(CHUNK_LEN);
            let read = file.by_ref().take(CHUNK_LEN as u64).read_to_end(&mut text);
            let ended = read.map_err(|cause| Error::unreadable(&self.path, cause))? < CHUNK_LEN;
            match (scan(&text, self.separator), ended) {
                (Scan { open_quote: Some(at), .. }, true) => {
                    return Err(self.error(&text[..at], "a quote is never closed"));
                }
                (_, true) => break text.len(),
                (Scan { last_row_end: Some(end), .. }, false) => {
                    self.file = Some(file);
                    break end;
                }
                _ if text.len() > MAX_ROW_LEN => {
                    return Err(self.error(&[], &format!("{LONG_ROW}; is a quote not closed?")));
                }
                _ => {}
            }
        };
        self.rest = text.split_off(end);
        self.mend(&mut text)?;
        let (first_line, tidy) = (self.line, !self.options.spark_rules);
        self.line += lines(&text);
        Ok(Chunk {
            path: self.path.clone(),
            separator: self.separator,
            tidy,
            first_line,
            text,
            start: 0,
        })
    }

    /// Converts the text to UTF-8. At the end of the file, it also keeps, drops or refuses a row of
    /// totals.
    fn mend(&mut self, text: &mut Vec<u8>) -> Result<()> {
        self.charset.transcode(text).map_err(|(at, cause)| self.error(&text[..at], &cause))?;
        let notice =
            |what: &str| self.options.notices.add(format!("{}: {what}", self.path.display()));
        if self.charset == Charset::Western {
            notice("read as Windows-1252; if its accents are wrong, give --encoding");
        }
        if self.file.is_some() || self.options.spark_rules {
            return Ok(());
        }
        let is_row =
            |at: &usize| *at > 0 && scan(&text[..*at], self.separator).open_quote.is_none();
        match (totals::find(text, self.separator).filter(is_row), self.options.keep_totals) {
            (None, _) | (_, Some(true)) => {}
            (Some(at), Some(false)) => {
                notice("left out the row of totals");
                text.truncate(at);
            }
            (Some(at), None) => {
                let cause = "the last row looks like totals; give --totals drop or --totals keep";
                return Err(self.error(&text[..at], cause));
            }
        }
        Ok(())
    }

    /// Returns an error about the line that follows the text `before`.
    fn error(&self, before: &[u8], cause: &str) -> Error {
        Error::unreadable(&self.path, format_args!("line {}: {cause}", self.line + lines(before)))
    }
}

impl Iterator for Chunks<'_> {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        self.file.take().map(|file| self.read(file))
    }
}

impl Chunk {
    /// Returns the first row, and the offset of the next.
    pub fn first_row(&self) -> Result<Option<(StringRecord, usize)>> {
        let (mut reader, mut row) = (self.reader(), StringRecord::new());
        let found =
            reader.read_record(&mut row).map_err(|cause| self.error(0, describe(&cause)))?;
        Ok(found.then(|| (row, reader.position().byte() as usize)))
    }

    pub fn skip_to(&mut self, start: usize) {
        self.start = start;
    }

    /// Calls `visit` on up to `limit` rows of `width` fields, and adds the line number to any
    /// error.
    pub fn each_row(
        &self,
        width: usize,
        limit: usize,
        mut visit: impl FnMut(&StringRecord) -> Result<()>,
    ) -> Result<()> {
        let (mut reader, mut row) = (self.reader(), StringRecord::new());
        for _ in 0..limit {
            let at = reader.position().byte() as usize;
            if !reader.read_record(&mut row).map_err(|cause| self.error(at, describe(&cause)))? {
                break;
            }
            if self.tidy && is_blank(&row, width) {
                continue;
            }
            if row.as_slice().len() > MAX_ROW_LEN {
                return Err(self.error(at, LONG_ROW.to_owned()));
            }
            let only_spare = || row.iter().skip(width).all(|field| field.trim().is_empty());
            if row.len() != width && !(self.tidy && row.len() > width && only_spare()) {
                return Err(
                    self.error(at, format!("the row has {} fields, not {width}", row.len()))
                );
            }
            visit(&row).map_err(|cause| self.error(at, cause.to_string()))?;
        }
        Ok(())
    }

    /// Returns the file and the line of a row from [`each_row`](Self::each_row).
    pub fn location(&self, row: &StringRecord) -> String {
        let at = row.position().map_or(0, |position| position.byte() as usize);
        format!("{}, line {}", self.path.display(), self.line(at))
    }

    fn reader(&self) -> csv::Reader<&[u8]> {
        ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.text[self.start..])
    }

    /// Returns a row's line number. `at` is where the previous row ended, so blank lines after it
    /// are skipped.
    fn line(&self, at: usize) -> usize {
        let at = self.start + at;
        let blank = self.text[at..].iter().take_while(|byte| is_line_end(**byte)).count();
        self.first_line + lines(&self.text[..at + blank])
    }

    fn error(&self, at: usize, cause: String) -> Error {
        Error::unreadable(&self.path, format_args!("line {}: {cause}", self.line(at)))
    }
}

/// Returns whether a row has no values. In a file of one column, `""` is a NULL and not a blank
/// row.
fn is_blank(row: &StringRecord, width: usize) -> bool {
    let text = row.as_slice();
    text.bytes().all(|byte| byte.is_ascii_whitespace())
        && !(width == 1 && row.len() == 1 && text.is_empty())
}

fn describe(error: &csv::Error) -> String {
    match error.kind() {
        ErrorKind::Utf8 { .. } => NOT_UTF8.to_owned(),
        _ => error.to_string(),
    }
}
