//! Writes CSV, in which NULL is an empty field and empty text is `""`.
//!
//! Fields are quoted here, since no library quotes one empty field and not another.

use std::borrow::Cow;
use std::io;

use davy_control::terminal::escape_controls;
use davy_error::{Result, unsupported};
use davy_functions::Type;

use super::formula::{escape_formula, is_formula};
use super::rows::{Lines, Rows};
use crate::option_map::OptionMap;

pub struct Dialect {
    separator: String,
    quote: char,
    escape: char,
    has_header: bool,
    null: String,
    /// What stands for empty text, quotes included.
    empty: String,
    quotes_all: bool,
    /// Whether a quote in a value is reason enough to quote it.
    quotes_quotes: bool,
    trims: [bool; 2],
    /// A first field that starts with this is quoted.
    comment: Option<char>,
    /// Whether formulas get an apostrophe. If the user has not chosen, they are refused.
    escapes_formulas: Option<bool>,
    is_spark: bool,
}

impl Dialect {
    pub fn of_command(separator: &str, escapes_formulas: bool) -> Self {
        Self {
            separator: separator.to_owned(),
            quote: '"',
            escape: '"',
            has_header: true,
            null: String::new(),
            empty: "\"\"".to_owned(),
            quotes_all: false,
            quotes_quotes: true,
            trims: [false; 2],
            comment: None,
            escapes_formulas: Some(escapes_formulas),
            is_spark: false,
        }
    }

    pub fn of_spark(given: &mut OptionMap) -> Result<Self> {
        let (Some(quote), Some(escape)) =
            (given.character("quote", Some(b'"'))?, given.character("escape", Some(b'\\'))?)
        else {
            unsupported!(
                "writing CSV with an empty quote or escape, for which Spark writes NUL bytes"
            );
        };
        let mut flag =
            |name, default| Ok::<_, davy_error::Error>(given.flag(name)?.unwrap_or(default));
        Ok(Self {
            quote: quote.into(),
            escape: escape.into(),
            has_header: flag("header", false)?,
            quotes_all: flag("quoteAll", false)?,
            quotes_quotes: flag("escapeQuotes", true)?,
            trims: [
                flag("ignoreLeadingWhiteSpace", true)?,
                flag("ignoreTrailingWhiteSpace", true)?,
            ],
            separator: given.separator()?,
            null: given.take("nullValue").unwrap_or_default(),
            empty: given.take("emptyValue").unwrap_or_else(|| "\"\"".to_owned()),
            comment: Some(given.character("comment", None)?.unwrap_or(b'#').into()),
            escapes_formulas: given.flag("escapeFormulas")?,
            is_spark: true,
        })
    }

    /// Writes the rows. For a terminal, their control characters become escapes.
    pub fn write(&self, rows: &Rows, lines: &mut Lines, is_terminal: bool) -> io::Result<()> {
        let (columns, spelling, line_end) = (rows.columns, rows.spelling, lines.line_end());
        // Most fields have no byte that could call for quotes or trimming, and are copied as they are.
        let mut is_plain = [false; 256];
        let marks = format!(
            "{}{}{}{line_end}",
            self.separator,
            self.quote,
            self.comment.unwrap_or(self.quote)
        );
        for byte in (b'!'..=b'~').filter(|byte| !b",;".contains(byte) && !self.quotes_all) {
            is_plain[usize::from(byte)] = !marks.as_bytes().contains(&byte);
        }
        let line = |to: &mut String, fields: &[Option<Cow<str>>], is_header: bool| {
            let start = to.len();
            for (at, (field, column)) in fields.iter().zip(columns).enumerate() {
                to.push_str(if at == 0 { "" } else { &self.separator });
                let is_users =
                    is_header || matches!(column.ty, Type::String) || column.ty.is_nested();
                let text = match field.as_deref() {
                    Some(text) if is_users && is_terminal => {
                        Some(escape_controls(&self.inert(text, &column.name)?).into())
                    }
                    Some(text) if is_users => Some(self.inert(text, &column.name)?),
                    other => other.map(Cow::from),
                };
                match text.as_deref() {
                    Some(text)
                        if !text.is_empty()
                            && text.bytes().all(|byte| is_plain[usize::from(byte)]) =>
                    {
                        to.push_str(text)
                    }
                    text => self.field(text, at == 0, line_end, to),
                }
            }
            // Readers skip an empty line. Spark leaves such a row out, and a command keeps it.
            match to.len() == start {
                true if self.is_spark => return Ok(()),
                true => to.push_str(&self.empty),
                false => {}
            }
            to.push_str(line_end);
            Ok(())
        };
        if !self.is_spark {
            check_lone_column(rows)?;
        }
        if self.has_header {
            let names: Vec<_> =
                columns.iter().map(|column| Some(Cow::from(&column.name))).collect();
            line(&mut lines.text, &names, true)?;
        }
        rows.write_text(lines, &|to, _, values| line(to, &spelling.texts(values, columns)?, false))
    }

    fn field(&self, text: Option<&str>, is_first: bool, line_end: &str, to: &mut String) {
        let is_space = |side: usize| move |c: char| self.trims[side] && c <= ' ';
        let text = match text
            .map(|text| text.trim_start_matches(is_space(0)).trim_end_matches(is_space(1)))
        {
            Some("") if !self.empty.is_empty() => return to.push_str(&self.empty),
            Some(text) => text,
            None => &self.null,
        };

        if !self.needs_quotes(text, is_first, line_end) {
            return to.push_str(text);
        }
        to.push(self.quote);
        for c in text.chars() {
            match c {
                '\n' if self.is_spark => to.push_str(line_end),
                _ if c == self.quote || c == self.escape => to.extend([self.escape, c]),
                _ => to.push(c),
            }
        }
        to.push(self.quote);
    }

    /// Some spreadsheets also split unquoted text at commas, semicolons and tabs, so a command quotes
    /// a formula after one of those too.
    fn needs_quotes(&self, text: &str, is_first: bool, line_end: &str) -> bool {
        let is_special = |c: char| c == '\n' || c == '\r' || c == self.quote && self.quotes_quotes;
        self.quotes_all
            || text.contains(is_special)
            || text.contains(&*self.separator)
            || line_end != "\n" && text.contains(line_end)
            || text.starts_with(|c| c == self.quote || is_first && Some(c) == self.comment)
            || !self.is_spark && text.split([',', ';', '\t']).skip(1).any(is_formula)
    }

    /// Escapes formulas if the user chose that. If the user made no choice, refuses them.
    fn inert<'t>(&self, text: &'t str, column: &str) -> io::Result<Cow<'t, str>> {
        // A spreadsheet takes `\"` for the end of the quotes, and knows no other quote, so more cells
        // may start within the value.
        let open_from = match (self.quote, self.escape) {
            ('"', '"') => None,
            ('"', _) => text.find('"'),
            _ => Some(0),
        };
        if self.escapes_formulas == Some(false) || open_from.is_none() && !is_formula(text) {
            return Ok(text.into());
        }
        let (quoted, rest) = text.split_at(open_from.unwrap_or(text.len()));
        let cells = rest
            .split_inclusive(&*self.separator)
            .flat_map(|cell| cell.split_inclusive(['\r', '\n']));
        let mut inert = if is_formula(text) { format!("'{quoted}") } else { quoted.to_owned() };
        for (at, cell) in cells.enumerate() {
            let value = cell.strip_suffix(&*self.separator).unwrap_or(cell);
            inert += &if at == 0 { value.to_owned() } else { escape_formula(value.to_owned()) };
            inert += &cell[value.len()..];
        }
        if inert != text && self.escapes_formulas.is_none() {
            return Err(io::Error::other(davy_error::Error::query(format!(
                "the column {column} has text that a spreadsheet would run as a formula; set the \
                 option escapeFormulas to true to put an apostrophe before it, or to false to write \
                 it as it is"
            ))));
        }
        Ok(inert.into())
    }
}

/// Refuses a single column of strings that has both NULL and empty text. Readers skip blank lines,
/// so both would have to be written as `""`.
fn check_lone_column(rows: &Rows) -> io::Result<()> {
    if !matches!(rows.columns, [column] if column.ty == Type::String) {
        return Ok(());
    }
    let (mut has_null, mut has_empty) = (false, false);
    rows.each_as_text(|fields| {
        has_null |= fields[0].is_none();
        has_empty |= fields[0].as_deref() == Some("");
        Ok(())
    })?;
    if has_null && has_empty {
        return Err(io::Error::other(
            "CSV of one column cannot tell NULL from empty text, and the rows have both; \
             add a column, or write JSON or Parquet",
        ));
    }
    Ok(())
}
