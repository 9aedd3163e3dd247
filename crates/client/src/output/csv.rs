//! CSV: exact, or changed so that its values cannot act on a spreadsheet or a terminal.

use std::io::{self, Write};

use csv::{ErrorKind, QuoteStyle, WriterBuilder};

use crate::Rows;

/// `change` is given each name, and each value that is not a number.
pub fn write(
    rows: &Rows,
    to: impl Write,
    quotes: QuoteStyle,
    change: impl Fn(String) -> String,
) -> io::Result<()> {
    let mut csv = WriterBuilder::new().quote_style(quotes).from_writer(to);
    let failed = |error: csv::Error| match error.into_kind() {
        ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    csv.write_record(rows.columns.iter().map(|column| change(column.name.clone())))
        .map_err(failed)?;
    for row in rows.cells() {
        let cells = row?.into_iter().map(Option::unwrap_or_default).zip(&rows.columns);
        let cells =
            cells.map(|(text, column)| if column.of.is_numeric() { text } else { change(text) });
        csv.write_record(cells).map_err(failed)?;
    }
    csv.flush()
}

/// Puts an apostrophe before what a spreadsheet could take for a formula.
pub fn inert(text: String) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text }
}
