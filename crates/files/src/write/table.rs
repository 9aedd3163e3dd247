//! Draws rows as a table for a terminal.

use std::borrow::Cow;
use std::io;

use davy_control::terminal::escape_controls;

use super::rows::{Lines, Rows};

pub fn write(rows: &Rows, lines: &mut Lines) -> io::Result<()> {
    let names: Vec<_> = rows.columns.iter().map(|column| escape_controls(&column.name)).collect();
    let shown = |row: &[Option<Cow<str>>]| -> Vec<_> {
        row.iter().map(|cell| escape_controls(cell.as_deref().unwrap_or("NULL"))).collect()
    };
    let mut widths: Vec<_> = names.iter().map(|name| name.chars().count()).collect();
    rows.each_as_text(|row| {
        widths
            .iter_mut()
            .zip(shown(row))
            .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        Ok(())
    })?;

    let rule: String = widths.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect();
    let line = |row: &[String]| -> String {
        let cell = |((cell, width), column): ((&String, &usize), &davy_functions::Member)| {
            let padding = " ".repeat(width - cell.chars().count());
            if column.ty.is_numeric() {
                format!("| {padding}{cell} ")
            } else {
                format!("| {cell}{padding} ")
            }
        };
        row.iter().zip(&widths).zip(rows.columns).map(cell).collect()
    };
    let mut write = |text: String| {
        lines.text += &text;
        lines.end_line()
    };
    write(format!("{rule}+\n{}|\n{rule}+", line(&names)))?;
    rows.each_as_text(|row| write(line(&shown(row)) + "|"))?;
    write(rule + "+")
}
