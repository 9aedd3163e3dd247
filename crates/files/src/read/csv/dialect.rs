//! Finds a file's separator and where its table starts, from its first rows.

use std::collections::BTreeMap;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};
use davy_error::{Result, refuse};
use davy_tables::schema::MAX_COLUMNS;

use super::padding::Unpadded;
use super::scan::{is_line_end, lines};
use super::title;
use crate::read::ReadOptions;
use crate::read::source::Source;

const HEAD_LEN: usize = 1 << 20;
const HEAD_ROWS: usize = 200;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Dialect {
    pub separator: u8,
    /// Whether a space follows each separator.
    pub padded: bool,
    /// The offset of the table's first row.
    pub start: usize,
    /// The line of the table's first row.
    pub line: usize,
}

/// One of the file's first rows that are not blank.
pub struct Row {
    pub fields: Vec<String>,
    /// The row's line, counted from 1 at the first line that `--skip` leaves.
    pub line: usize,
    /// Whether a blank line comes before the row.
    pub follows_gap: bool,
}

impl Dialect {
    pub fn detect(source: &Source, options: &ReadOptions) -> Result<Self> {
        if options.spark_rules {
            return Ok(Self {
                separator: options.separator.unwrap_or(b','),
                padded: false,
                start: 0,
                line: 1,
            });
        }
        let mut head = Vec::new();
        let read = source.text(options)?.0.take(HEAD_LEN as u64).read_to_end(&mut head);
        read.map_err(|cause| source.error(cause))?;
        let given = if source.is_sheet { Some(b',') } else { options.separator };
        let found = Self::find(&head, given, options).map_err(|cause| source.error(cause))?;
        let (dialect, title) = found;
        if let Some(title) = title {
            let (path, line) = (source.path.display(), dialect.line);
            options.notices.add(format!(
                "{path}: took line {line} as the header, and left out {title:?} above it"
            ));
        }
        Ok(dialect)
    }

    /// Finds the dialect from the file's first bytes. Also returns the first characters of any
    /// title.
    fn find(
        head: &[u8],
        given: Option<u8>,
        options: &ReadOptions,
    ) -> Result<(Self, Option<String>)> {
        let is_cut = head.len() == HEAD_LEN;
        let (hint, skip) = match head {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', hint, b'\r' | b'\n', ..] => {
                (Some(*hint), 1)
            }
            _ => (None, 0),
        };
        let skip = options.skip.unwrap_or(0).max(skip);
        let Some(below) = after_lines(head, skip).map(|at| &head[at..]) else {
            refuse!("--skip {skip} goes past the end of the file, or of its first megabyte")
        };
        let separator = given.or(hint).map_or_else(|| separator(below, is_cut), Ok)?;
        let padded = is_padded(&rows(below, separator, false, is_cut));
        let rows = rows(below, separator, padded, is_cut);
        check_first(&rows)?;
        let (first, title) = match title::first_row(&rows, skip, options)? {
            0 => (rows.first(), None),
            at => (rows.get(at), rows[0].fields.iter().find(|field| !field.is_empty())),
        };
        // Without a header, an empty first row may be a NULL.
        let line = skip + first.filter(|_| options.header != Some(false)).map_or(1, |row| row.line);
        let start = after_lines(head, line - 1).unwrap_or(head.len());
        Ok((
            Self { separator, padded, start, line },
            title.map(|title| title.chars().take(40).collect()),
        ))
    }
}

/// Returns the commonest number of fields, and how many rows have it. The first row's wins a tie.
pub fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::<_, usize>::new();
    rows.iter().for_each(|row| *counts.entry(row.fields.len()).or_default() += 1);
    let first = rows.first().map(|row| row.fields.len());
    counts
        .into_iter()
        .max_by_key(|(width, count)| (*count, Some(*width) == first))
        .unwrap_or((1, 0))
}

/// Chooses the separator that splits the most rows into the same number of fields.
fn separator(text: &[u8], is_cut: bool) -> Result<u8> {
    let score = |separator| {
        let rows = rows(text, separator, false, is_cut);
        let rows = if is_padded(&rows) { self::rows(text, separator, true, is_cut) } else { rows };
        // A quote that is left inside a field suggests that this is the wrong separator.
        let stray = rows.iter().filter(|row| row.fields.iter().any(|field| field.contains('"')));
        match usual_width(&rows) {
            (2.., count) => Some((count, std::cmp::Reverse(stray.count()))),
            _ if rows.first()?.fields.len() > 1 => Some((0, std::cmp::Reverse(0))),
            _ => None,
        }
    };
    let scores = SEPARATORS.map(score);
    let Some(best) = scores.iter().flatten().max() else { return Ok(b',') };
    let tied = SEPARATORS.iter().zip(&scores).filter(|(_, score)| score.as_ref() == Some(best));
    match tied.map(|(separator, _)| *separator).collect::<Vec<_>>()[..] {
        ref tied if tied.contains(&b'\t') => Ok(b'\t'),
        [one, other, ..] => refuse!(
            "its fields may be separated by {:?} or by {:?}; give --separator",
            char::from(one),
            char::from(other)
        ),
        ref only => Ok(only[0]),
    }
}

/// Parses the first rows that are not blank. If the text `is_cut` short, its last row is left out,
/// since it may not be whole.
fn rows(text: &[u8], separator: u8, padded: bool, is_cut: bool) -> Vec<Row> {
    let mut unpadded = Vec::new();
    let is_unpadded = padded && Unpadded::new(text, separator).read_to_end(&mut unpadded).is_ok();
    let text = if is_unpadded { &unpadded[..] } else { text };
    let mut reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text);
    let (mut rows, mut record) = (Vec::<Row>::new(), ByteRecord::new());
    let (mut counted, mut line, mut next_line) = (0, 1, 1);
    while rows.len() < HEAD_ROWS && reader.read_byte_record(&mut record).unwrap_or(false) {
        let (at, end) = (record.position().map_or(0, |at| at.byte()), reader.position().byte());
        if is_cut && end as usize == text.len() && !rows.is_empty() {
            break;
        }
        if record.as_slice().trim_ascii().is_empty() {
            continue;
        }
        let start =
            at as usize + text[at as usize..].iter().take_while(|byte| is_line_end(**byte)).count();
        line += lines(&text[counted..start]);
        let fields = record.iter().map(|field| String::from_utf8_lossy(field).into_owned());
        rows.push(Row { fields: fields.collect(), line, follows_gap: line > next_line });
        (counted, next_line) = (start, line + lines(record.as_slice()) + 1);
    }
    rows
}

/// Returns whether most of the values that follow a separator start with a space.
fn is_padded(rows: &[Row]) -> bool {
    let later = || rows.iter().flat_map(|row| &row.fields[1..]).filter(|field| !field.is_empty());
    later().filter(|field| field.starts_with(' ')).count() * 3 > later().count() * 2
}

/// Refuses a first row that has too many fields, or has NUL bytes as a binary file would.
fn check_first(rows: &[Row]) -> Result<()> {
    let Some(Row { fields, .. }) = rows.first() else { return Ok(()) };
    if fields.len() > MAX_COLUMNS {
        refuse!("there are more columns than the limit of {MAX_COLUMNS}");
    }
    if fields.iter().any(|field| field.trim_end_matches('\0').contains('\0')) {
        refuse!("it is not CSV, JSON, xlsx, Parquet or Arrow; if it is text, give --encoding");
    }
    Ok(())
}

/// Returns the offset after `count` lines, or `None` if there are fewer.
fn after_lines(text: &[u8], count: usize) -> Option<usize> {
    (0..count).try_fold(0, |at, _| {
        let end = at + memchr::memchr2(b'\n', b'\r', &text[at..])?;
        Some(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
    })
}
