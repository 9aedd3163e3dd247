//! Writes JSON: one array, with an object for each row. A value that JSON cannot hold exactly, such
//! as a decimal or NaN, becomes a string.

use std::io::{self, Write};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type, TimestampMicrosecondType};
use davy_control::terminal::is_control;
use davy_functions::{Member, Type};

use super::ResultRows;
use super::wording::Wording;

pub fn write(rows: &ResultRows, to: &mut impl Write) -> io::Result<()> {
    list(to, "[", ",\n ", "]\n", rows.each_row(), |to, row| {
        row.and_then(|(columns, row)| object(to, &rows.columns, &columns, row, rows.wording))
    })
}

fn object<W: Write>(
    to: &mut W,
    members: &[Member],
    columns: &[ArrayRef],
    row: usize,
    wording: Wording,
) -> io::Result<()> {
    list(to, "{", ", ", "}", members.iter().zip(columns), |to, (Member { name, ty }, column)| {
        member(to, name, column, ty, row, wording)
    })
}

fn member<W: Write>(
    to: &mut W,
    name: &str,
    values: &ArrayRef,
    ty: &Type,
    row: usize,
    wording: Wording,
) -> io::Result<()> {
    string(to, name)?;
    to.write_all(b": ")?;
    value(to, values, ty, row, wording)
}

fn value<W: Write>(
    to: &mut W,
    array: &ArrayRef,
    ty: &Type,
    row: usize,
    wording: Wording,
) -> io::Result<()> {
    let shown = || wording.text(array, ty, row).unwrap_or_default();
    match ty {
        _ if *ty == Type::Void || array.is_null(row) => to.write_all(b"null"),
        _ if ty.is_integral() || *ty == Type::Boolean => to.write_all(shown().as_bytes()),
        Type::Float if array.as_primitive::<Float32Type>().value(row).is_finite() => {
            write!(to, "{:?}", array.as_primitive::<Float32Type>().value(row))
        }
        Type::Double if array.as_primitive::<Float64Type>().value(row).is_finite() => {
            write!(to, "{:?}", array.as_primitive::<Float64Type>().value(row))
        }
        Type::Timestamp | Type::TimestampNtz
            if array.as_primitive::<TimestampMicrosecondType>().value(row) % 1_000_000 != 0 =>
        {
            let shown = shown();
            let (seconds, rest) = shown.split_once('.').unwrap_or((&shown, ""));
            let (fraction, offset) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
            write!(to, "\"{seconds}.{fraction:0<6}{offset}\"")
        }
        Type::Array(element) => {
            let elements = array.as_list::<i32>().value(row);
            list(to, "[", ", ", "]", 0..elements.len(), |to, at| {
                value(to, &elements, element, at, wording)
            })
        }
        Type::Map(key, value) => {
            let entries = array.as_map().value(row);
            let key = |at| wording.text(entries.column(0), key, at).unwrap_or_default();
            list(to, "{", ", ", "}", 0..entries.len(), |to, at| {
                member(to, &key(at), entries.column(1), value, at, wording)
            })
        }
        Type::Struct(members) => object(to, members, array.as_struct().columns(), row, wording),
        _ => string(to, &shown()),
    }
}

/// Writes a JSON string. It also escapes the control characters that JSON allows, since they could
/// drive a terminal.
fn string(to: &mut impl Write, text: &str) -> io::Result<()> {
    if !text.contains(is_control) {
        return Ok(serde_json::to_writer(to, text)?);
    }
    serde_json::to_string(text)?.chars().try_for_each(|c| {
        if is_control(c) { write!(to, "\\u{:04x}", u32::from(c)) } else { write!(to, "{c}") }
    })
}

fn list<W: Write, T>(
    to: &mut W,
    open: &str,
    between: &str,
    close: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    to.write_all(open.as_bytes())?;
    for (at, item) in items.enumerate() {
        to.write_all(if at == 0 { b"" } else { between.as_bytes() })?;
        write(to, item)?;
    }
    to.write_all(close.as_bytes())
}
