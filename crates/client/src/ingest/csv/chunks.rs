//! Cuts a CSV file between rows, so that its chunks can be parsed side by side.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use flate2::read::MultiGzDecoder;

use super::CsvOptions;
use super::backslash::Backslashes;
use crate::ingest::{first_bytes, open};
use crate::{Error, Result};

const CHUNK_LEN: usize = 12 << 20;
const MAX_ROW_LEN: usize = 64 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Whole rows of one file.
pub struct Chunk {
    pub path: Arc<Path>,
    separator: u8,
    first_line: usize,
    text: Vec<u8>,
    /// Where the rows start: after the header, if it has been taken.
    start: usize,
}

pub struct Chunks {
    path: Arc<Path>,
    separator: u8,
    /// `None` once the file has ended or failed.
    file: Option<Box<dyn Read>>,
    rest: Vec<u8>,
    line: usize,
}

impl Chunks {
    pub fn open(path: &Path, options: &CsvOptions) -> Result<Self> {
        let separator = options.separator;
        let mut file: Box<dyn Read> = match first_bytes(path)?[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(open(path)?)),
            _ => Box::new(open(path)?),
        };
        if options.backslashes {
            file = Box::new(Backslashes::new(file, separator));
        }
        Ok(Self { path: path.into(), separator, file: Some(file), rest: Vec::new(), line: 1 })
    }

    fn read(&mut self, mut file: Box<dyn Read>) -> Result<Chunk> {
        let mut text = std::mem::take(&mut self.rest);
        let end = loop {
            text.reserve_exact(CHUNK_LEN);
            let read = file.by_ref().take(CHUNK_LEN as u64).read_to_end(&mut text);
            let ended = read.map_err(|cause| Error::unreadable(&self.path, cause))? < CHUNK_LEN;
            if self.line == 1 && text.starts_with(BOM) {
                text.drain(..BOM.len());
            }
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
                    return Err(
                        self.error(&[], "the row is longer than 64 MB; is a quote not closed?")
                    );
                }
                _ => {}
            }
        };
        self.rest = text.split_off(end);
        let first_line = self.line;
        self.line += lines(&text);
        Ok(Chunk { path: self.path.clone(), separator: self.separator, first_line, text, start: 0 })
    }

    fn error(&self, before: &[u8], cause: &str) -> Error {
        Error::unreadable(&self.path, format_args!("line {}: {cause}", self.line + lines(before)))
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        self.file.take().map(|file| self.read(file))
    }
}

impl Chunk {
    /// The first row, and where the next one starts.
    pub fn first_row(&self) -> Result<Option<(StringRecord, usize)>> {
        let (mut reader, mut row) = (self.reader(), StringRecord::new());
        let found =
            reader.read_record(&mut row).map_err(|cause| self.error(0, describe(&cause)))?;
        Ok(found.then(|| (row, reader.position().byte() as usize)))
    }

    pub fn skip_to(&mut self, start: usize) {
        self.start = start;
    }

    /// Calls `visit` on up to `limit` rows of `width` fields, and puts the line on any error.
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
            if row.len() != width {
                return Err(
                    self.error(at, format!("the row has {} fields, not {width}", row.len()))
                );
            }
            visit(&row).map_err(|cause| self.error(at, cause.to_string()))?;
        }
        Ok(())
    }

    fn reader(&self) -> csv::Reader<&[u8]> {
        ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.text[self.start..])
    }

    /// `at` is where the row before ended, so blank lines may still lie ahead.
    fn error(&self, at: usize, cause: String) -> Error {
        let at = self.start + at;
        let blank = self.text[at..].iter().take_while(|byte| is_line_end(**byte)).count();
        let line = self.first_line + lines(&self.text[..at + blank]);
        Error::unreadable(&self.path, format_args!("line {line}: {cause}"))
    }
}

#[derive(Debug, PartialEq)]
struct Scan {
    /// Just after the last line break that is not within quotes.
    last_row_end: Option<usize>,
    open_quote: Option<usize>,
}

/// Follows quoting as the parser will: a quote opens only at the start of a field, and within
/// quotes two of them stand for one.
fn scan(text: &[u8], separator: u8) -> Scan {
    let row_end = |from: usize, to: usize| {
        memchr::memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1)
    };
    let mut found = Scan { last_row_end: None, open_quote: None };
    let (mut unquoted_from, mut last_open) = (0, 0);
    for at in memchr::memchr_iter(b'"', text) {
        if found.open_quote.take().is_some() {
            unquoted_from = at + 1;
        } else if at > 0 && at == unquoted_from {
            found.open_quote = Some(last_open);
        } else if at == 0 || text[at - 1] == separator || is_line_end(text[at - 1]) {
            found = Scan {
                last_row_end: row_end(unquoted_from, at).or(found.last_row_end),
                open_quote: Some(at),
            };
            last_open = at;
        }
    }
    if found.open_quote.is_none() {
        found.last_row_end = row_end(unquoted_from, text.len()).or(found.last_row_end);
    }
    found
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

fn lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn describe(error: &csv::Error) -> String {
    match error.kind() {
        ErrorKind::Utf8 { .. } => "the text is not UTF-8; save the file as UTF-8".to_owned(),
        _ => error.to_string(),
    }
}
