//! Describes a split query for its owner.

use davy_tables::exposed::facts;

use super::Split;
use crate::scan::JobTables;

/// Describes the queries that Spark is asked, and the plan that is left.
pub fn explain(split: &Split, tables: &JobTables, needs_enclave: bool) -> String {
    let mut lines = Vec::new();
    for table in tables.tables().filter(|table| !table.manifest.name.is_empty()) {
        lines.push(format!("Table {}, version {}", table.manifest.name, table.manifest.version));
        lines.extend(facts(table).iter().map(|fact| format!("  {fact}")));
    }
    for (number, query) in split.queries.iter().enumerate() {
        lines.push(format!("Spark query {number}, on ciphertext:\n  {}", query.sql));
    }
    let place = if needs_enclave { "in enclaves" } else { "on this machine" };
    lines.push(format!("The rest, {place}:"));
    lines.extend(split.rest.display_indent().to_string().lines().map(|line| format!("  {line}")));
    lines.push(
        "The host sees each Spark query and the rows that it keeps, but no plain name or value.\n\
         The answer is not verified: it is right only if Spark is honest."
            .to_owned(),
    );
    lines.join("\n")
}
