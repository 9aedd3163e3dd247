//! The text that an owner reads before agreeing to a joint job.
//!
//! Other owners wrote the SQL and the names in it. So every line is escaped as a whole, and each
//! line of SQL has a margin: nothing of theirs can pass for a line of ours, or hide from the reader.

use chrono::{DateTime, Datelike};
use davy_control::terminal::escape_invisible;
use davy_runtime::Options;

use crate::summary::{ColumnSummary, Rule, Summary, TableSummary};

const TAB_WIDTH: usize = 4;
/// The columns of SQL that fit beside the margin on a terminal of 80.
const SQL_WIDTH: usize = 76;

/// Returns the warning to show before an owner with these options approves a job, if any.
pub fn approval_warning(options: &Options) -> Option<&'static str> {
    options.allow_simulated.then_some(
        "This job may run in simulated enclaves. The administrator of their host, who may be \
         another owner, and anyone who can write to the store can then read everything in your \
         offered tables.",
    )
}

/// Describes a proposal: its SQL, its owners, and what it does with each offered column.
pub fn describe_job(job: &Summary) -> String {
    let owner = |key: &String| match job.owners.iter().position(|known| known == key) {
        Some(at) if *key == job.you => format!("owner {} (you)", at + 1),
        Some(at) => format!("owner {}", at + 1),
        None => key.clone(),
    };
    let mut lines = vec![format!("Job {}, proposed by {}", job.id, owner(&job.proposer))];
    lines.extend(["", "Query:"].map(String::from));
    lines.extend(sql_lines(&job.sql).iter().flat_map(|line| with_margin(line)));
    let owners = "Owners, by the first 64 digits after `davy1` in their `davy key show`:";
    lines.extend(["", owners].map(String::from));
    lines.extend(job.owners.iter().map(|key| format!("  {key}  {}", owner(key))));
    for table in &job.tables {
        lines.extend([String::new(), heading(table, &owner(&table.owner))]);
        lines.extend(columns_read(table));
    }
    let result = job.result.iter().map(|(name, ty)| format!("{name} {ty}"));
    lines.extend([
        String::new(),
        format!("The result has: {}", listed(result)),
        format!("It goes to: {}", listed(job.recipients.iter().map(owner))),
        format!("Tasks in each stage: {}", listed(job.tasks.iter().map(u32::to_string))),
        format!("The query's time: {}", timestamp(job.now)),
        format!("The query's time zone: {}", job.time_zone),
        format!("Digest: {}", job.digest),
    ]);
    escaped(&lines)
}

/// Describes an offer: its table, and what a query may do with each column.
pub fn describe_offer(table: &TableSummary) -> String {
    let mut lines = vec![heading(table, &table.owner)];
    for column in &table.columns {
        lines.push(format!("  {} {}: {}", column.name, column.r#type, allowed(column)));
    }
    escaped(&lines)
}

/// Describes a job that was approved at `approved_at`: in one line, or with `full` as it was shown.
pub fn describe_approval(approved_at: i64, job: &Summary, full: bool) -> String {
    let when = timestamp(approved_at);
    if full {
        return format!("Approved at {when}: {}\n", describe_job(job));
    }
    let sql = Vec::from_iter(job.sql.split_whitespace()).join(" ");
    escape_invisible(&format!("{when}  {}  {sql}", job.id))
}

fn escaped(lines: &[String]) -> String {
    Vec::from_iter(lines.iter().map(|line| escape_invisible(line))).join("\n")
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

fn heading(table: &TableSummary, owner: &str) -> String {
    let mut heading = format!("Table {} of {owner}: version {}", table.name, table.version);
    if let Some(current) = table.current_version.filter(|current| *current != table.version) {
        heading += &format!(" (now at {current})");
    }
    heading += &format!(", {} rows", with_commas(table.rows));
    if table.min_group > 0 {
        heading += &format!(", only in groups of at least {}", with_commas(table.min_group));
    }
    heading
}

fn columns_read(table: &TableSummary) -> Vec<String> {
    let line = |column: &ColumnSummary| {
        format!("  {}: {} ({})", column.name, column.uses.join(", "), allowed(column))
    };
    let read = table.columns.iter().filter(|column| !column.uses.is_empty());
    match Vec::from_iter(read.map(line)) {
        lines if !lines.is_empty() => lines,
        _ if table.is_read => vec!["  only its rows are counted".to_owned()],
        _ => vec!["  not read".to_owned()],
    }
}

fn allowed(column: &ColumnSummary) -> String {
    let words = column.allowed.iter().map(|rule| match rule {
        Rule::Show => "shown",
        Rule::Join => "joined on",
        Rule::Aggregate => "aggregated",
    });
    format!("may be {}", Vec::from_iter(words).join(" or "))
}

/// Formats microseconds since 1970. The proposer chooses the number, so it may be no date at all.
fn timestamp(microseconds: i64) -> String {
    match DateTime::from_timestamp_micros(microseconds) {
        Some(time) if (1..=9999).contains(&time.year()) => time.format("%F %T UTC").to_string(),
        _ => format!("{microseconds} microseconds from 1970"),
    }
}

fn with_commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
