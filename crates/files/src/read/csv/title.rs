//! Tells a title from a header, and a header from data. Where the rows do not tell, the user must.

use davy_error::{Result, refuse};

use super::dialect::{Row, usual_width};
use crate::read::ReadOptions;
use crate::read::values::{Kind, Rules};

const MAX_TITLE_ROWS: usize = 50;
/// How many rows below a header show the types of its columns.
const ROWS_BELOW: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Missing,
    Text,
    Year,
    Number,
    Other,
}

struct Head<'a> {
    rows: &'a [Row],
    conventions: [Rules; 2],
}

/// Which of `rows` starts the table. `skipped` lines lie above them.
pub fn first_row(rows: &[Row], skipped: usize, options: &ReadOptions) -> Result<usize> {
    if rows.is_empty() || options.header == Some(false) {
        return Ok(0);
    }
    let rules = Rules::new(options, false);
    let head = Head { rows, conventions: [false, true].map(|european| rules.assuming(european)) };
    let first = match head.header_below_title() {
        _ if options.skip.is_some() => 0,
        Some(at) => at,
        None if options.schema.is_some() => 0,
        None => head.first_full_row(skipped)?,
    };
    if options.header.is_none() && options.schema.is_none() && head.is_like_data(first) {
        refuse!(
            "line {} looks like data, not like the names of columns; give --no-header, or --header \
             if it is one",
            skipped + rows[first].line
        );
    }
    Ok(first)
}

impl Head<'_> {
    /// A row of words that is fuller than every row above it, over a column of numbers or dates.
    fn header_below_title(&self) -> Option<usize> {
        let mut fullest = 0;
        for (at, row) in self.rows.iter().enumerate().take(MAX_TITLE_ROWS) {
            let is_words =
                || row.fields.iter().all(|field| is_blank(field) || self.sort(field) == Sort::Text);
            let heads_values =
                |column| self.below(at, column).is_some_and(|sort| sort != Sort::Text);
            let is_named = |column: &usize| !is_blank(&row.fields[*column]);
            if filled(row) > fullest
                && self.is_full(row)
                && is_words()
                && (0..row.fields.len()).filter(is_named).any(heads_values)
            {
                return Some(at);
            }
            // pandas leaves its index without a name.
            fullest = fullest.max(if self.lacks_only_index(row) {
                row.fields.len()
            } else {
                filled(row)
            });
        }
        None
    }

    /// Without types to go by, only an empty row sets a title apart.
    fn first_full_row(&self, skipped: usize) -> Result<usize> {
        let at = self.rows.iter().position(|row| self.is_full(row)).unwrap_or(0);
        let row = &self.rows[at];
        let starts_with_word = row
            .fields
            .iter()
            .find(|field| !is_blank(field))
            .is_some_and(|field| self.sort(field) == Sort::Text);
        if at == 0 || row.follows_gap && starts_with_word {
            return Ok(at);
        }
        let (first, full) = (skipped + self.rows[0].line, skipped + row.line);
        refuse!(
            "line {first} has {} fields and line {full} has {}, so it is not clear which is the \
             header; give --skip {} if it is line {full}, or else --skip {} and perhaps --separator",
            filled(&self.rows[0]),
            filled(row),
            full - 1,
            first - 1
        )
    }

    /// Whether a row is as wide as the table, and more than half filled.
    fn is_full(&self, row: &Row) -> bool {
        let (width, _) = usual_width(self.rows);
        let usual = || self.rows.iter().filter(|row| row.fields.len() == width);
        let used =
            usual().filter_map(|row| row.fields.iter().rposition(|field| !is_blank(field))).max();
        let most = usual().map(filled).max().unwrap_or(0);
        row.fields.len() > used.unwrap_or(0)
            && (filled(row) * 2 > most || self.lacks_only_index(row))
    }

    fn lacks_only_index(&self, row: &Row) -> bool {
        let is_indexed = self.rows.last().is_some_and(|last| !is_blank(&last.fields[0]));
        is_indexed && is_blank(&row.fields[0]) && filled(row) + 1 == row.fields.len()
    }

    /// Whether a row has a typed value, and each field is of the sort that is below it. Years over
    /// other numbers are names.
    fn is_like_data(&self, at: usize) -> bool {
        let sorts = self.rows[at]
            .fields
            .iter()
            .enumerate()
            .map(|(column, field)| (self.sort(field), self.below(at, column)));
        let mut typed = 0;
        for pair in sorts {
            match pair {
                (Sort::Missing, _)
                | (Sort::Text, Some(Sort::Text) | None)
                | (Sort::Year, Some(Sort::Number))
                | (_, Some(Sort::Text)) => {}
                (Sort::Text, _) => return false,
                (_, None) => {}
                (Sort::Other, Some(below)) if below != Sort::Other => return false,
                _ => typed += 1,
            }
        }
        typed > 0
    }

    /// The sort of a column's values below a row, if it has any.
    fn below(&self, at: usize, column: usize) -> Option<Sort> {
        let fields =
            self.rows[at + 1..].iter().take(ROWS_BELOW).filter_map(|row| row.fields.get(column));
        fields.map(|field| self.sort(field)).filter(|sort| *sort != Sort::Missing).reduce(|a, b| {
            match (a, b) {
                _ if a == b => a,
                (Sort::Year | Sort::Number, Sort::Year | Sort::Number) => Sort::Number,
                _ => Sort::Text,
            }
        })
    }

    fn sort(&self, field: &str) -> Sort {
        let mut kinds = self.conventions.iter().map(|rules| rules.kind(field));
        match kinds.find(|kind| *kind != Kind::Text) {
            None => Sort::Text,
            Some(Kind::Empty) => Sort::Missing,
            _ if matches!(field.trim().parse(), Ok(1800..=2200_u32)) => Sort::Year,
            Some(kind) if kind.is_number() => Sort::Number,
            Some(_) => Sort::Other,
        }
    }
}

fn filled(row: &Row) -> usize {
    row.fields.iter().filter(|field| !is_blank(field)).count()
}

fn is_blank(field: &str) -> bool {
    field.trim().is_empty()
}
