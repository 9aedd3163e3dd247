//! Shows another owner's SQL within a margin, so that none of it can pass for a line of ours.

use davy_control::terminal::escape_invisible;

const TAB_WIDTH: usize = 4;
/// The columns of SQL that fit beside the margin on a terminal of 80.
const SQL_WIDTH: usize = 76;

pub fn quoted(sql: &str) -> Vec<String> {
    sql_lines(sql).iter().flat_map(|line| with_margin(line)).collect()
}

/// Splits SQL at line feeds only, so that no other character can seem to end a `--` comment.
fn sql_lines(sql: &str) -> Vec<String> {
    sql.trim().replace("\r\n", "\n").split('\n').map(expand_tabs).collect()
}

/// Wraps a line of SQL, since a terminal would wrap it with no margin. `+` marks a continuation.
fn with_margin(line: &str) -> Vec<String> {
    let (line, mut rows) = (escape_invisible(line), Vec::new());
    let mut rest = line.as_str();
    while rows.is_empty() || !rest.is_empty() {
        let (row, next) = rest.split_at(row_len(rest));
        rows.push(format!("  {} {row}", if rows.is_empty() { '|' } else { '+' }));
        rest = next;
    }
    rows
}

/// Returns how many bytes of `text` go in one row, which ends after a space if it can.
fn row_len(text: &str) -> usize {
    let mut columns = 0;
    let first_too_far = text.char_indices().find(|(_, c)| {
        // No terminal gives a character more than two columns.
        columns += if c.is_ascii() { 1 } else { 2 };
        columns > SQL_WIDTH
    });
    first_too_far.map_or(text.len(), |(at, _)| text[..at].rfind(' ').map_or(at, |space| space + 1))
}

fn expand_tabs(line: &str) -> String {
    let mut expanded = Vec::new();
    for c in line.chars() {
        match c {
            '\t' => expanded.resize((expanded.len() + 1).next_multiple_of(TAB_WIDTH), ' '),
            _ => expanded.push(c),
        }
    }
    String::from_iter(expanded)
}
