//! Draws rows as a table for a terminal.

use std::io::{self, Write};

use davy_control::terminal::escape_controls;

use super::ResultRows;

pub fn write(rows: &ResultRows, to: &mut impl Write) -> io::Result<()> {
    let fields = &rows.columns;
    let names: Vec<_> = fields.iter().map(|field| escape_controls(&field.name)).collect();
    let shown = || {
        rows.cells().map(|row| {
            io::Result::Ok(Vec::from_iter(
                row?.iter().map(|cell| escape_controls(cell.as_deref().unwrap_or("NULL"))),
            ))
        })
    };
    let mut widths = vec![0; names.len()];
    for row in shown().chain([Ok(names.clone())]) {
        widths
            .iter_mut()
            .zip(row?)
            .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }

    let rule: String = widths.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect();
    let line = |row: &[String]| -> String {
        let cell = |((cell, width), field): ((&String, &usize), &davy_functions::Member)| {
            let padding = " ".repeat(width - cell.chars().count());
            if field.ty.is_numeric() {
                format!("| {padding}{cell} ")
            } else {
                format!("| {cell}{padding} ")
            }
        };
        row.iter().zip(&widths).zip(fields).map(cell).collect()
    };
    writeln!(to, "{rule}+\n{}|\n{rule}+", line(&names))?;
    shown().try_for_each(|row| writeln!(to, "{}|", line(&row?)))?;
    writeln!(to, "{rule}+")
}
