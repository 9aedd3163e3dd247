//! Reads the rows of a sheet, in which each cell keeps its kind.

use std::borrow::Cow;
use std::io;

use calamine::{DataRef, ExcelDateTime};
use chrono::NaiveTime;
use davy_tables::schema::MAX_COLUMNS;

use crate::limits::Allowance;
use crate::read::text::block::Kind;

/// A row that has a value.
#[derive(Default)]
pub struct SheetRow {
    pub line: usize,
    /// The text of its cells, with commas between them.
    pub record: String,
    /// The kind of each cell, and where its text ends.
    cells: Vec<(Kind, u32)>,
}

/// Gathers cells, which come in order, into rows.
pub struct RowBuilder {
    row: SheetRow,
    /// Many cells may share one long string, so text is limited as if it were unpacked.
    allowance: Allowance,
}

impl SheetRow {
    /// Returns the kind of each cell, and where its text is in the record.
    pub fn cells(&self) -> impl Iterator<Item = (Kind, std::ops::Range<usize>)> {
        let starts = [0].into_iter().chain(self.cells.iter().map(|(_, end)| *end as usize + 1));
        self.cells.iter().zip(starts).map(|((kind, end), start)| (*kind, start..*end as usize))
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(|(_, range)| self.record[range].trim().is_empty())
    }

    fn push(&mut self, kind: Kind, text: &str) {
        self.record.push_str(if self.cells.is_empty() { "" } else { "," });
        self.record.push_str(text);
        self.cells.push((kind, self.record.len() as u32));
    }
}

impl RowBuilder {
    pub fn new(allowance: Allowance) -> Self {
        Self { row: SheetRow::default(), allowance }
    }

    /// Adds the cell at a row and a column, from 0. Returns the row before, if this starts another.
    pub fn add(
        &mut self,
        (number, column): (u32, u32),
        value: &DataRef,
        is_formula: bool,
    ) -> io::Result<Option<SheetRow>> {
        let (line, column) = (number as usize + 1, column as usize);
        let failed =
            |cause: &str| io::Error::other(format!("row {line}, column {}: {cause}", column + 1));
        match value {
            DataRef::Empty if is_formula => {
                return Err(failed(
                    "a formula has no saved result; open the workbook in a spreadsheet and save it",
                ));
            }
            DataRef::Empty => return Ok(None),
            _ if column >= MAX_COLUMNS => {
                return Err(failed(&format!("the limit is {MAX_COLUMNS} columns")));
            }
            _ if (line, column) < (self.row.line, self.row.cells.len()) => {
                return Err(failed("the cells are out of order"));
            }
            _ => {}
        }
        let before = (line > self.row.line)
            .then(|| std::mem::replace(&mut self.row, SheetRow { line, ..SheetRow::default() }));
        let (kind, text) = cell(value).ok_or_else(|| failed("the date is out of range"))?;
        let gap = column - self.row.cells.len();
        self.allowance.spend((text.len() + gap * size_of::<u64>()) as u64)?;
        if self.row.record.len() + text.len() > crate::limits::MAX_ROW_LEN {
            return Err(failed(crate::limits::LONG_ROW));
        }
        (0..gap).for_each(|_| self.row.push(Kind::Null, ""));
        self.row.push(if text.is_empty() { Kind::Null } else { kind }, &text);
        Ok(before)
    }

    pub fn finish(self) -> SheetRow {
        self.row
    }
}

/// Returns `None` for a date out of range. A number's text reads back as the very same double.
fn cell<'a>(value: &'a DataRef) -> Option<(Kind, Cow<'a, str>)> {
    Some(match value {
        DataRef::Empty => (Kind::Null, "".into()),
        DataRef::Int(number) => (Kind::Number, number.to_string().into()),
        // From about 2^53 a double's last digits are inexact, so use an exponent rather than let
        // the number pass for an identifier.
        DataRef::Float(number) if number.abs() >= 9e15 => {
            (Kind::Number, format!("{number:e}").into())
        }
        DataRef::Float(number) => (Kind::Number, number.to_string().into()),
        DataRef::String(text) | DataRef::DurationIso(text) => (Kind::String, text.into()),
        DataRef::SharedString(text) => (Kind::String, (*text).into()),
        DataRef::DateTimeIso(text) => (Kind::Time, text.into()),
        DataRef::Bool(value) => (Kind::Boolean, value.to_string().into()),
        DataRef::DateTime(time) if time.is_duration() => (Kind::Duration, clock(time).into()),
        // Spark has no type for a time of day.
        DataRef::DateTime(time) if time.as_f64() < 1.0 => (Kind::String, clock(time).into()),
        DataRef::DateTime(time) => match time.as_datetime()? {
            time if time.time() == NaiveTime::MIN => (Kind::Time, time.date().to_string().into()),
            time => (Kind::Time, time.to_string().into()),
        },
        DataRef::Error(error) => (Kind::String, error.to_string().into()),
    })
}

/// Writes a count of days as hours, minutes and seconds, to the microsecond.
fn clock(time: &ExcelDateTime) -> String {
    let micros = (time.as_f64().abs() * 86_400e6).round() as u64;
    let (sign, seconds) = (if time.as_f64() < 0.0 { "-" } else { "" }, micros / 1_000_000);
    let fraction = format!(".{:06}", micros % 1_000_000);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
