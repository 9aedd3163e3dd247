//! Finds a JSON file's rows, and gathers them into chunks that can be parsed in parallel.

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use davy_error::{Error, Result};

use super::split::Splitter;
use super::value::Value;
use crate::read::charset::{Charset, NOT_UTF8};
use crate::read::limits::MAX_ROW_LEN;
use crate::read::source::Source;
use crate::read::{Format, ReadOptions};

const CHUNK_LEN: usize = 12 << 20;
/// The limit on an object that wraps the rows, which is held in memory whole.
const MAX_DOCUMENT_LEN: usize = 2 << 30;

pub struct Chunk {
    pub path: Arc<Path>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub line: usize,
    pub text: String,
}

struct RowReader<'a> {
    source: &'a Source,
    splitter: Splitter,
    charset: Charset,
    /// The rows that were read ahead to tell one document from a sequence of rows, in reverse
    /// order.
    ahead: Vec<Row>,
}

pub fn chunks<'a>(
    source: &'a Source,
    options: &ReadOptions,
    max_rows: usize,
) -> impl Iterator<Item = Result<Chunk>> + use<'a> {
    let mut state = Some(RowReader::open(source, options));
    std::iter::from_fn(move || {
        let read = state.take()?.and_then(|mut rows| {
            let chunk = rows.chunk(max_rows)?;
            state = chunk.is_some().then_some(Ok(rows));
            Ok(chunk)
        });
        read.transpose()
    })
}

impl Chunk {
    pub fn error(&self, line: usize, cause: impl Display) -> Error {
        Error::unreadable(&self.path, format_args!("line {line}: {cause}"))
    }
}

impl<'a> RowReader<'a> {
    fn open(source: &'a Source, options: &ReadOptions) -> Result<Self> {
        let (text, charset) = source.text(options)?;
        let charset = if charset == Charset::Ascii { Charset::Utf8 } else { charset };
        let max_len = if options.records.is_some() { MAX_DOCUMENT_LEN } else { MAX_ROW_LEN };
        let mut rows =
            Self { source, splitter: Splitter::new(text, 1, max_len), charset, ahead: Vec::new() };
        let (first, second) = (rows.row()?, rows.row()?);
        let is_lines =
            options.format.map_or_else(|| source.format(options), Ok)? == Format::JsonLines;
        match (&first, &second, &options.records) {
            (Some(document), None, records)
                if !rows.splitter.has_seen_array && (!is_lines || records.is_some()) =>
            {
                if let Some(inner) = rows.within(document, records.as_deref())? {
                    return Ok(Self { splitter: inner, ..rows });
                }
            }
            (.., Some(_)) => {
                return Err(source.error("--records is for a file that is one JSON object"));
            }
            _ => {}
        }
        rows.ahead.extend(second.into_iter().chain(first));
        Ok(rows)
    }

    /// Returns a splitter for the member of `document` that holds the rows, or `None` if `document`
    /// is itself the file's one row.
    fn within(&self, document: &Row, records: Option<&str>) -> Result<Option<Splitter>> {
        let parsed =
            Value::parse(&document.text).map_err(|cause| self.error(document.line, cause))?;
        let Value::Object(members) = parsed else { return Ok(None) };
        let holds_rows = |text: &str| {
            text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
        };
        let text = match (records, members.iter().find(|(_, text)| holds_rows(text))) {
            (Some(key), _) => match members.iter().find(|(name, _)| name == key) {
                Some((_, text)) => *text,
                None => return Err(self.source.error(format_args!("it has no member {key:?}"))),
            },
            (None, Some((_, text))) if members.len() == 1 => *text,
            (None, Some((name, _))) => {
                return Err(self.source.error(format_args!(
                    "it may be one row, or hold its rows in {name:?}; give --records {name:?}, or --format jsonl for one row"
                )));
            }
            (None, None)
                if members.len() > 1
                    && members.iter().all(|(_, text)| text.starts_with(['{', '['])) =>
            {
                return Err(self.source.error(
                    "it may be one row, or a table by columns or keys; save it as an array of \
                     objects (orient='records' in pandas), or give --format jsonl for one row",
                ));
            }
            (None, None) => return Ok(None),
        };
        let offset = text.as_ptr().addr() - document.text.as_ptr().addr();
        let line = document.line + document.text[..offset].matches('\n').count();
        Ok(Some(Splitter::new(Box::new(Cursor::new(text.to_owned())), line, MAX_ROW_LEN)))
    }

    fn chunk(&mut self, max_rows: usize) -> Result<Option<Chunk>> {
        let (mut rows, mut len) = (Vec::new(), 0);
        while rows.len() < max_rows && len < CHUNK_LEN {
            let Some(row) = self.row()? else { break };
            len += row.text.len();
            rows.push(row);
        }
        Ok((!rows.is_empty()).then(|| Chunk { path: self.source.path.clone(), rows }))
    }

    fn row(&mut self) -> Result<Option<Row>> {
        if let Some(row) = self.ahead.pop() {
            return Ok(Some(row));
        }
        let (object, line) = (self.splitter.object(), self.splitter.start_line);
        let Some(mut text) = object.map_err(|cause| self.error(line, cause))? else {
            return Ok(None);
        };
        self.charset.transcode(&mut text).map_err(|(_, cause)| self.error(line, cause))?;
        let text = String::from_utf8(text).map_err(|_| self.error(line, NOT_UTF8))?;
        Ok(Some(Row { line, text }))
    }

    fn error(&self, line: usize, cause: impl Display) -> Error {
        self.source.error(format_args!("line {line}: {cause}"))
    }
}
