//! Tells a title from a header, and a header from data. If the rows leave that in doubt, the file
//! is refused with the option that settles it.

use davy_error::{Result, refuse};

use super::{HeadRow, usual_width};
use crate::read::Reading;
use crate::read::text::rules::{SealRules, ValueKind};

const MAX_TITLE_ROWS: usize = 50;
/// How many rows below a header show the types of its columns.
const ROWS_BELOW: usize = 20;

/// A field's rough type, for comparing a possible header with the rows below it.
#[derive(Clone, Copy, PartialEq)]
enum FieldClass {
    Missing,
    Text,
    Year,
    Number,
    Other,
}

struct FirstRows<'a> {
    rows: &'a [HeadRow],
    rules: SealRules,
}

/// Returns the index of the row that starts the table.
pub fn first_row(rows: &[HeadRow], reading: &Reading) -> Result<usize> {
    let options = &reading.options;
    if rows.is_empty() || options.header == Some(false) {
        return Ok(0);
    }
    let head = FirstRows { rows, rules: SealRules::for_headers(reading) };
    let first = match head.header_below_title() {
        _ if options.skip.is_some() => 0,
        Some(at) => at,
        None if options.schema.is_some() => 0,
        None => head.first_full_row()?,
    };
    if options.header.is_none() && options.schema.is_none() && head.is_like_data(first) {
        refuse!(
            "line {} looks like data, not like the names of columns; give --no-header, or --header \
             if it is one",
            rows[first].line
        );
    }
    Ok(first)
}

impl FirstRows<'_> {
    /// Finds a row of words that has more filled fields than every row above it, and that heads a
    /// column of values other than text.
    fn header_below_title(&self) -> Option<usize> {
        let mut fullest = 0;
        for (at, row) in self.rows.iter().enumerate().take(MAX_TITLE_ROWS) {
            let is_words = || {
                row.fields
                    .iter()
                    .all(|field| is_blank(field) || self.class(field) == FieldClass::Text)
            };
            let heads_values =
                |column| self.below(at, column).is_some_and(|class| class != FieldClass::Text);
            let is_named = |column: &usize| !is_blank(&row.fields[*column]);
            if filled(row) > fullest
                && self.is_full(row)
                && is_words()
                && (0..row.fields.len()).filter(is_named).any(heads_values)
            {
                return Some(at);
            }
            // pandas gives its index column no name, so count that blank field as filled.
            fullest = fullest.max(if self.lacks_only_index(row) {
                row.fields.len()
            } else {
                filled(row)
            });
        }
        None
    }

    /// Finds the header when no column has a type to go by: the first full row. Rows above it count
    /// as a title only if an empty line follows them.
    fn first_full_row(&self) -> Result<usize> {
        let at = self.rows.iter().position(|row| self.is_full(row)).unwrap_or(0);
        let row = &self.rows[at];
        let starts_with_word = row
            .fields
            .iter()
            .find(|field| !is_blank(field))
            .is_some_and(|field| self.class(field) == FieldClass::Text);
        if at == 0 || row.follows_gap && starts_with_word {
            return Ok(at);
        }
        let (first, full) = (self.rows[0].line, row.line);
        refuse!(
            "line {first} has {} fields and line {full} has {}, so it is not clear which is the \
             header; give --skip {} if it is line {full}, or else --skip {} and perhaps --separator",
            filled(&self.rows[0]),
            filled(row),
            full - 1,
            first - 1
        )
    }

    /// Returns whether a row is as wide as the table, and more than half filled.
    fn is_full(&self, row: &HeadRow) -> bool {
        let (width, _) = usual_width(self.rows);
        let usual = || self.rows.iter().filter(|row| row.fields.len() == width);
        let used =
            usual().filter_map(|row| row.fields.iter().rposition(|field| !is_blank(field))).max();
        let most = usual().map(filled).max().unwrap_or(0);
        row.fields.len() > used.unwrap_or(0)
            && (filled(row) * 2 > most || self.lacks_only_index(row))
    }

    /// Returns whether a row's only blank field is its first, over a column that has values.
    fn lacks_only_index(&self, row: &HeadRow) -> bool {
        let is_indexed = self.rows.last().is_some_and(|last| !is_blank(&last.fields[0]));
        is_indexed && is_blank(&row.fields[0]) && filled(row) + 1 == row.fields.len()
    }

    /// Returns whether a row has a typed value, and each field has the class of the values below
    /// it. A year above other numbers may be a column's name, so it is no evidence.
    fn is_like_data(&self, at: usize) -> bool {
        let classes = self.rows[at]
            .fields
            .iter()
            .enumerate()
            .map(|(column, field)| (self.class(field), self.below(at, column)));
        let mut typed = 0;
        for pair in classes {
            match pair {
                (FieldClass::Missing, _)
                | (FieldClass::Text, Some(FieldClass::Text) | None)
                | (FieldClass::Year, Some(FieldClass::Number))
                | (_, Some(FieldClass::Text)) => {}
                (FieldClass::Text, _) => return false,
                (_, None) => {}
                (FieldClass::Other, Some(below)) if below != FieldClass::Other => return false,
                _ => typed += 1,
            }
        }
        typed > 0
    }

    /// Returns the class of a column's values below the row `at`, or `None` if it has none.
    fn below(&self, at: usize, column: usize) -> Option<FieldClass> {
        let fields =
            self.rows[at + 1..].iter().take(ROWS_BELOW).filter_map(|row| row.fields.get(column));
        fields.map(|field| self.class(field)).filter(|class| *class != FieldClass::Missing).reduce(
            |a, b| match (a, b) {
                _ if a == b => a,
                (FieldClass::Year | FieldClass::Number, FieldClass::Year | FieldClass::Number) => {
                    FieldClass::Number
                }
                _ => FieldClass::Text,
            },
        )
    }

    fn class(&self, field: &str) -> FieldClass {
        match self.rules.likely_kind(field) {
            ValueKind::Text => FieldClass::Text,
            ValueKind::Empty => FieldClass::Missing,
            _ if matches!(field.trim().parse(), Ok(1800..=2200_u32)) => FieldClass::Year,
            kind if kind.is_number() => FieldClass::Number,
            _ => FieldClass::Other,
        }
    }
}

fn filled(row: &HeadRow) -> usize {
    row.fields.iter().filter(|field| !is_blank(field)).count()
}

fn is_blank(field: &str) -> bool {
    field.trim().is_empty()
}
