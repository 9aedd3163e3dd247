//! Finds the table among the rows of CSV or of a sheet: below any title, and above any totals.

mod header;
mod title;
pub mod totals;

use std::collections::BTreeMap;

pub use self::header::{Layout, Positions};

/// How many rows are searched for a file's separator and header.
pub const HEAD_ROWS: usize = 200;

/// One of a file's first rows that are not blank.
pub struct HeadRow {
    pub fields: Vec<String>,
    pub line: usize,
    /// Whether a blank line comes before the row.
    pub follows_gap: bool,
}

/// Returns the commonest number of fields, and how many rows have it. The first row's wins a tie.
pub fn usual_width(rows: &[HeadRow]) -> (usize, usize) {
    let mut counts = BTreeMap::<_, usize>::new();
    rows.iter().for_each(|row| *counts.entry(row.fields.len()).or_default() += 1);
    let first = rows.first().map(|row| row.fields.len());
    counts
        .into_iter()
        .max_by_key(|(width, count)| (*count, Some(*width) == first))
        .unwrap_or((1, 0))
}
