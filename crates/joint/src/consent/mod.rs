//! The text that an owner reads before agreeing to a joint job.
//!
//! Other owners wrote the SQL and the names in it. So every line is escaped as a whole, and each
//! line of SQL has a margin: nothing of theirs can pass for a line of ours, or hide from the reader.

mod privacy;
mod sql;

use chrono::{DateTime, Datelike};
use davy_control::terminal::escape_invisible;
use davy_runtime::Options;

pub use self::privacy::describe_budget;
use self::privacy::number;
use crate::summary::{ColumnSummary, Rule, Summary, TableSummary};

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
    lines.extend(sql::quoted(&job.sql));
    let owners = "Owners, by the first 64 digits after `davy1` in their `davy key show`:";
    lines.extend(["", owners].map(String::from));
    lines.extend(job.owners.iter().map(|key| format!("  {key}  {}", owner(key))));
    for table in &job.tables {
        lines.extend([String::new(), heading(table, &owner(&table.owner))]);
        lines.extend(columns_read(table));
        lines.extend(table.is_read.then(|| privacy::terms(table)).into_iter().flatten());
    }
    lines.extend(privacy::noise(job));
    let result = job.result.iter().map(|(name, ty)| format!("{name} {ty}"));
    lines.extend([
        String::new(),
        format!("The result has: {}", listed(result)),
        format!("It goes to: {}", listed(job.recipients.iter().map(owner))),
        tasks(job),
        format!("The query's time: {}", timestamp(job.now)),
        format!("The query's time zone: {}", job.time_zone),
        format!("Digest: {}", job.digest),
    ]);
    lines.extend(privacy::changes(job));
    escaped(&lines)
}

/// Describes an offer: its table, and what a query may do with each column.
pub fn describe_offer(table: &TableSummary) -> String {
    let mut lines = vec![heading(table, &table.owner)];
    for column in &table.columns {
        lines.push(format!("  {} {}: {}", column.name, column.r#type, allowed(column)));
    }
    lines.extend(privacy::terms(table));
    for query in &table.queries {
        lines.extend(["", "It allows:"].map(String::from).into_iter().chain(sql::quoted(query)));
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

fn tasks(job: &Summary) -> String {
    let tasks = format!("Tasks in each stage: {}", listed(job.tasks.iter().map(u32::to_string)));
    match job.is_quiet && (job.partitions.is_some() || job.memory.is_some()) {
        true => tasks + " (--partitions and --memory need offers with --allow-partitions)",
        false => tasks,
    }
}

fn heading(table: &TableSummary, owner: &str) -> String {
    let mut heading = format!("Table {} of {owner}: version {}", table.name, table.version);
    if let Some(current) = table.current_version.filter(|current| *current != table.version) {
        heading += &format!(" (now at {current})");
    }
    heading += &format!(", {} rows", number(table.rows as f64));
    if table.min_group > 0 && table.privacy.is_none() {
        heading += &format!(", only in groups of at least {}", number(table.min_group as f64));
        heading.extend(table.unit.iter().map(|unit| format!(" different {unit}")));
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
    let bounds = column.bounds.map(|(low, high)| format!(", from {low} to {high}"));
    format!("may be {}{}", Vec::from_iter(words).join(" or "), bounds.unwrap_or_default())
}

/// Formats microseconds since 1970. The proposer chooses the number, so it may be no date at all.
fn timestamp(microseconds: i64) -> String {
    match DateTime::from_timestamp_micros(microseconds) {
        Some(time) if (1..=9999).contains(&time.year()) => time.format("%F %T UTC").to_string(),
        _ => format!("{microseconds} microseconds from 1970"),
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
