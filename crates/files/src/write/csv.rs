//! Writes CSV, in which NULL is an empty field and empty text is `""`.
//!
//! The `csv` crate cannot quote one empty field and not another, so fields are quoted here.

use std::io::{self, Write};

use davy_functions::Type;

use super::ResultRows;
use super::formula::is_formula;

/// Writes a header and the rows. Each column name, and each string or nested value, first passes
/// through `change`.
pub fn write(
    rows: &ResultRows,
    to: &mut impl Write,
    change: impl Fn(String) -> String,
) -> io::Result<()> {
    check_lone_column(rows)?;
    line(to, rows.columns.iter().map(|column| Some(change(column.name.clone()))).collect())?;
    for row in rows.cells() {
        let cells = row?.into_iter().zip(&rows.columns).map(|(cell, column)| match column.ty {
            Type::String | Type::Array(_) | Type::Map(..) | Type::Struct(_) => cell.map(&change),
            _ => cell,
        });
        line(to, cells.collect())?;
    }
    Ok(())
}

/// Returns the name of a column whose name or text a spreadsheet would run as a formula, if any.
pub fn find_formula(rows: &ResultRows) -> io::Result<Option<&str>> {
    let mut texts = Vec::new();
    for (at, column) in rows.columns.iter().enumerate() {
        if is_formula(&column.name) {
            return Ok(Some(&column.name));
        }
        texts.extend((column.ty == Type::String).then_some(at));
    }
    for batch in rows.batches.batches() {
        let batch = batch?;
        let has_formula = |at: &&usize| {
            let value = |row| rows.wording.text(batch.column(**at), &Type::String, row);
            (0..batch.num_rows()).filter_map(value).any(|value| is_formula(&value))
        };
        if let Some(at) = texts.iter().find(has_formula) {
            return Ok(Some(&rows.columns[*at].name));
        }
    }
    Ok(None)
}

/// Refuses a single column of strings that has both NULL and empty text. Readers skip blank lines,
/// so both would have to be written as `""`.
fn check_lone_column(rows: &ResultRows) -> io::Result<()> {
    if !matches!(&rows.columns[..], [column] if column.ty == Type::String) {
        return Ok(());
    }
    let (mut has_null, mut has_empty) = (false, false);
    for row in rows.cells() {
        let cell = row?.swap_remove(0);
        has_null |= cell.is_none();
        has_empty |= cell.is_some_and(|text| text.is_empty());
    }
    if has_null && has_empty {
        return Err(io::Error::other(
            "CSV of one column cannot tell NULL from empty text, and the rows have both; \
             add a column, or write JSON or Parquet",
        ));
    }
    Ok(())
}

fn line(to: &mut impl Write, cells: Vec<Option<String>>) -> io::Result<()> {
    if let [None] = cells[..] {
        return to.write_all(b"\"\"\n");
    }
    for (at, cell) in cells.into_iter().enumerate() {
        to.write_all(if at == 0 { b"" } else { b"," })?;
        match cell {
            Some(text) if needs_quotes(&text) => write!(to, "\"{}\"", text.replace('"', "\"\""))?,
            Some(text) => to.write_all(text.as_bytes())?,
            None => {}
        }
    }
    to.write_all(b"\n")
}

/// Returns whether a field must be quoted. Some spreadsheets also split unquoted text at semicolons
/// and tabs, so a formula after one of those needs quotes too.
fn needs_quotes(text: &str) -> bool {
    text.is_empty()
        || text.contains([',', '"', '\n', '\r'])
        || text.split([';', '\t']).skip(1).any(is_formula)
}
