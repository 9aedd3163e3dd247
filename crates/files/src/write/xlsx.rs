//! Writes a workbook of one sheet. A string is a text cell, so it is never run as a formula, but an
//! empty one is no cell. A value that a cell of its own kind would change is written as text too.
//!
//! The workbook is made in memory: the library's other way leaves plaintext in temporary files.

use std::io::{self, Write};

use davy_functions::Type;
use davy_functions::scalar::{DAY, Value};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::rows::Rows;
use super::spelling::Spelling;

/// The rows of a sheet, less the header.
const MAX_ROWS: usize = (1 << 20) - 1;
/// A spreadsheet keeps this many digits of a number.
const MAX_NUMBER: u128 = 10_u128.pow(15);
/// The number of 1970-01-01 in a sheet, and the dates that every spreadsheet numbers alike: from
/// 1900-03-01 to 9999-12-31.
const EPOCH: i128 = 25_569;
const DATES: std::ops::RangeInclusive<i128> = 61..=2_958_465;

struct Formats {
    date: Format,
    second: Format,
    millisecond: Format,
}

pub fn write(rows: &Rows, to: &mut dyn Write) -> io::Result<()> {
    let count =
        (rows.batches)().map(|batch| Ok(batch?.num_rows())).sum::<davy_error::Result<usize>>();
    if count.map_err(io::Error::other)? > MAX_ROWS {
        return Err(io::Error::other(
            "a sheet holds at most 1,048,575 rows below its header; write CSV or Parquet",
        ));
    }
    let [date, second, millisecond] =
        ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000"]
            .map(|text| Format::new().set_num_format(text));
    let (formats, mut workbook) = (Formats { date, second, millisecond }, Workbook::new());
    let (sheet, mut row) = (workbook.add_worksheet(), 0);
    for (at, column) in (0..).zip(rows.columns) {
        let header = sheet.write_string_with_format(0, at, &column.name, &Format::new().set_bold());
        let width = if column.ty.is_datetime() { 20 } else { 12 };
        header.and_then(|sheet| sheet.set_column_width(at, width)).map_err(io::Error::other)?;
    }
    sheet.set_freeze_panes(1, 0).map_err(io::Error::other)?;
    rows.each(|values| {
        row += 1;
        for ((at, column), value) in (0..).zip(rows.columns).zip(values.drain(..)) {
            cell(sheet, (row, at), value, &column.ty, rows.spelling, &formats).map_err(|cause| match cause {
                XlsxError::MaxStringLengthExceeded => io::Error::other(format!(
                    "the column {} has text longer than the 32,767 characters that a cell holds; write CSV or Parquet",
                    column.name
                )),
                other => io::Error::other(other),
            })?;
        }
        Ok(())
    })?;
    to.write_all(&workbook.save_to_buffer().map_err(io::Error::other)?)
}

fn cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    value: Value,
    ty: &Type,
    spelling: Spelling,
    formats: &Formats,
) -> Result<(), XlsxError> {
    let written = match (&value, ty) {
        (Value::Boolean(truth), _) => sheet.write_boolean(row, column, *truth),
        _ if let Some((days, format)) = moment(&value, ty, spelling, formats) => {
            sheet.write_number_with_format(row, column, days, format)
        }
        _ => {
            let is_number = match value {
                Value::Real(real) => real.0.is_finite(),
                Value::Whole(digits) => ty.is_numeric() && significant(digits, ty) < MAX_NUMBER,
                _ => false,
            };
            let text = spelling
                .text(value, ty)
                .map_err(|error| XlsxError::ParameterError(error.to_string()))?;
            match text.as_deref().map(|text| (text, text.parse::<f64>())) {
                None => return Ok(()),
                Some((_, Ok(number))) if is_number => sheet.write_number(row, column, number),
                Some((text, _)) => sheet.write_string(row, column, text),
            }
        }
    };
    written.map(drop)
}

/// Returns the size of a number's digits, without the zeros that end its fraction.
fn significant(digits: i128, ty: &Type) -> u128 {
    let scale = ty.digits().map_or(0, |(_, scale)| scale);
    (0..scale).fold(
        digits.unsigned_abs(),
        |digits, _| if digits % 10 == 0 { digits / 10 } else { digits },
    )
}

/// Returns a date or a time as a count of days, if a cell gives it back as it is. A cell has
/// milliseconds, and no offset to tell a repeated hour by.
fn moment<'f>(
    value: &Value,
    ty: &Type,
    spelling: Spelling,
    formats: &'f Formats,
) -> Option<(f64, &'f Format)> {
    let (zone, day) = (spelling.zone.zone(), i128::from(DAY));
    let local = match (value, ty) {
        (Value::Whole(date), Type::Date) => date * day,
        (Value::Whole(time), Type::TimestampNtz) => *time,
        (Value::Whole(time), Type::Timestamp) => {
            Some(zone.local(*time)).filter(|local| zone.instant(*local) == *time)?
        }
        _ => return None,
    };
    let (days, micros) = (local.div_euclid(day) + EPOCH, local.rem_euclid(day));
    let format = match ty {
        Type::Date => &formats.date,
        _ if micros % 1_000_000 == 0 => &formats.second,
        _ => &formats.millisecond,
    };
    (DATES.contains(&days) && micros % 1000 == 0)
        .then(|| (days as f64 + micros as f64 / DAY as f64, format))
}
