//! A table for a terminal.

use std::io::{self, Write};

use super::Rows;

pub fn write(rows: &Rows, to: &mut impl Write) -> io::Result<()> {
    let fields = &rows.columns;
    let names: Vec<_> = fields.iter().map(|field| harmless(&field.name)).collect();
    let shown = || {
        rows.cells().map(|row| {
            io::Result::Ok(Vec::from_iter(
                row?.iter().map(|cell| harmless(cell.as_deref().unwrap_or("NULL"))),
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
            if field.of.is_numeric() {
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

/// Data must not be able to drive the terminal.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Those that reorder the text after them count too.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
