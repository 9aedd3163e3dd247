//! Reads CSV: finds a file's dialect and its header, and cuts the rest between rows.

mod dialect;
mod fields;
mod rows;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use davy_error::{Result, refuse};

use self::dialect::Escapes;
pub use self::fields::Dialect;
use self::rows::Head;
use super::block::count_lines;
use super::chunk::{Body, EmitTable};
use super::lines::LineEnd;
use super::reader::{Piece, Reader};
use super::table::{Layout, Positions, totals};
use crate::read::spark_options::SparkOptions;
use crate::read::{Quoting, Reading};

/// How much of a file is searched for its separator and its header.
const HEAD_LEN: usize = 1 << 20;

/// A file whose reader stands at its first row of data.
struct Opened {
    dialect: Dialect,
    escapes: Escapes,
    positions: Arc<Positions>,
}

pub fn split(mut reader: Reader, layout: &mut Layout, emit: EmitTable) -> Result<()> {
    let (source, options) = (reader.source, reader.options);
    let opened = match &options.spark {
        Some(spark) => open_as_spark(&mut reader, spark, layout)?,
        None => open(&mut reader, layout)?,
    };
    let Some(mut opened) = opened else { return Ok(()) };
    let find_end = |Opened { dialect, escapes, .. }: &mut Opened, text: &[u8]| {
        escapes.consider(dialect, text).map_err(|cause| source.error(cause))?;
        Ok(Some(dialect.last_row(text)))
    };
    let each = |Opened { dialect, escapes, positions }: &mut Opened, mut piece: Piece| {
        if piece.is_last && !dialect.is_spark {
            escapes.consider(dialect, &piece.bytes).map_err(|cause| source.error(cause))?;
            let found = totals::find(&piece.bytes, dialect.separator.as_bytes()[0]);
            if let Some(at) = found.filter(|at| dialect.last_row(&piece.bytes[..*at]) == *at)
                && totals::drops(
                    source,
                    piece.first_line + count_lines(&piece.bytes[..at]),
                    options,
                )?
            {
                piece.bytes.truncate(at);
            }
        }
        escapes.passed(dialect, &piece.bytes);
        if piece.is_last && escapes.is_in_doubt(dialect) {
            options.notices.add(format!(
                "{}: by its name Spark wrote it, so two backslashes within quotes were read as one; if \
                 that is wrong, give --quotes doubled",
                source.path().display()
            ));
        }
        emit((Body::Csv(piece, dialect.clone()), positions.clone()))
    };
    reader.pieces(&mut opened, "; is a quote not closed?", find_end, each)
}

/// Takes the columns from the largest of several files, as Spark does.
pub fn name_columns_as_spark(reading: &Reading, layout: &mut Layout) -> Result<()> {
    let (Some(spark), None, [_, _, ..]) =
        (&reading.options.spark, &reading.known, &reading.files[..])
    else {
        return Ok(());
    };
    let sizes = reading.files.iter().map(|file| Ok((file.source.size()?, &file.source)));
    let sizes = sizes.collect::<Result<Vec<_>>>()?;
    let largest = sizes.into_iter().rev().max_by_key(|(size, _)| *size);
    largest.map_or(Ok(()), |(_, source)| {
        open_as_spark(&mut Reader::open(source, &reading.options)?, spark, layout).map(drop)
    })
}

fn open_as_spark(
    reader: &mut Reader,
    spark: &SparkOptions,
    layout: &mut Layout,
) -> Result<Option<Opened>> {
    let dialect = Dialect::of_spark(reader.options, spark, &reader.buffer);
    let bytes = &reader.buffer[..];
    let Some(start) = dialect.next_row(bytes, 0) else {
        if reader.has_ended {
            return Ok(None);
        }
        return reader.grow("").and_then(|()| open_as_spark(reader, spark, layout));
    };
    let row = dialect.row(bytes, start, drop);
    if row.end == bytes.len() && !reader.has_ended {
        return reader.grow("").and_then(|()| open_as_spark(reader, spark, layout));
    }
    let record = String::from_utf8_lossy(&bytes[start..row.end]);
    let fields = dialect.head(&record, 1, false, 1).rows.pop().map_or(vec![], |row| row.fields);
    let positions =
        layout.as_spark(&fields, &record, spark).map_err(|cause| reader.source.error(cause))?;
    if reader.options.header == Some(true) {
        if row.oddity == Some(fields::Oddity::Unclosed) && spark.multi_line.is_none() {
            return Err(reader.source.error_at(1 + count_lines(&bytes[..start]), rows::LINE_BREAK));
        }
        reader.skip(row.next)?;
    }
    Ok(Some(Opened { dialect, escapes: Escapes::new(true), positions }))
}

fn open(reader: &mut Reader, layout: &mut Layout) -> Result<Option<Opened>> {
    let (source, options) = (reader.source, reader.options);
    let hint = match reader.buffer[..] {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', hint @ ..0x80, b'\r' | b'\n', ..] => {
            Some(char::from(hint).to_string())
        }
        _ => None,
    };
    let skipped = options.skip.unwrap_or(0).max(hint.is_some().into());
    reader.skip(after_lines(&reader.buffer, skipped).map_err(|cause| source.error(cause))?)?;

    let (text, is_cut) = head_text(reader);
    let quoting = options.quoting.unwrap_or(if is_from_spark(source.name()) {
        Quoting::Backslash
    } else {
        Quoting::Doubled
    });
    let separator = options.separator.as_deref().or(hint.as_deref());
    let mut dialect =
        Dialect::detect(&text, is_cut, separator, quoting).map_err(|cause| source.error(cause))?;
    layout.note_separator(&dialect.separator);
    let mut escapes = Escapes::new(options.quoting.is_some());
    escapes.consider(&mut dialect, &reader.buffer).map_err(|cause| source.error(cause))?;

    let head = |limit| dialect.head(&text, reader.line, is_cut, limit);
    match head(1) {
        Head { broken_start: Some((line, cause)), .. } if options.header != Some(false) => {
            return Err(source.error_at(line, cause));
        }
        Head { rows, broken_start, .. }
            if rows.is_empty() && (is_cut || broken_start.is_some()) =>
        {
            return Err(source.error("its first megabyte has no sound row"));
        }
        _ => {}
    }
    let Some(table) = layout.find(source, |limit| head(limit).rows)? else { return Ok(None) };
    let (start, next) = head(table.row + 1).offsets[table.row];
    // Without a header, an empty first row may be a NULL.
    let start = if options.header == Some(false) { 0 } else { start };
    reader.skip(if table.is_header { next } else { start })?;
    Ok(Some(Opened { dialect, escapes, positions: table.positions }))
}

/// Returns the start of the buffer, and whether the file goes on. Bytes that are not UTF-8 become
/// as many question marks, so that offsets hold; they are refused once their row is read.
fn head_text<'r>(reader: &'r Reader) -> (Cow<'r, str>, bool) {
    let first_line = LineEnd(None).next(&reader.buffer, 0).1;
    let head = &reader.buffer[..reader.buffer.len().min(HEAD_LEN.max(first_line))];
    let mended = || {
        head.utf8_chunks()
            .map(|part| part.valid().to_owned() + &"?".repeat(part.invalid().len()))
            .collect()
    };
    let text = str::from_utf8(head).map_or_else(|_| Cow::Owned(mended()), Cow::Borrowed);
    (text, head.len() < reader.buffer.len() || !reader.has_ended)
}

fn after_lines(text: &[u8], count: usize) -> Result<usize> {
    (0..count).try_fold(0, |at, _| match LineEnd(None).next(text, at) {
        (end, next) if end < next => Ok(next),
        _ => refuse!("--skip {count} goes past the end of the file, or of its first 4 MB"),
    })
}

/// Returns whether a file is named as Spark and Davy name theirs, with a number and a UUID. They put a
/// backslash before a quote unless they are told otherwise.
fn is_from_spark(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lengths = name.strip_prefix("part-").unwrap_or_default().split(['-', '.']).map(str::len);
    lengths.take(6).eq([5, 8, 4, 4, 4, 12])
}
