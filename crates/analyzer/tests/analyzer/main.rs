//! Tests of the analyzer alone: nothing is run, so they need no store and no enclave.

mod frames;
mod sql;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::logical_expr::LogicalTableSource;
use davy_analyzer::{Numbering, Relation, STACK_LEN, Scope, UserFunctions};
use davy_error::{Kind, Result, invalid};
use davy_functions::NamedZone;
use davy_syntax::{listed, parse_schema};

fn table(name: &str) -> Result<Relation> {
    let ddl = match name {
        "people" => "id INT, name STRING, pay DECIMAL(10,2), score DOUBLE, team INT",
        "teams" => "team INT, tags ARRAY<STRING>",
        _ => invalid!(class = "TABLE_OR_VIEW_NOT_FOUND", "There is no table {name}."),
    };
    let columns = parse_schema(ddl)?;
    let fields = columns.iter().map(|column| Field::new(&column.name, column.ty.arrow(), true));
    let schema = Schema::new(fields.collect::<Vec<_>>());
    Relation::scan(name, Arc::new(LogicalTableSource::new(schema.into())))
}

/// Runs `work` on the analyzer's stack, in UTC, with slots numbered from 1.
fn analyse<T: Send>(
    tables: impl Fn(&str) -> Result<Relation> + Send,
    work: impl FnOnce(&Scope) -> T + Send,
) -> T {
    let whole = move || {
        let (parameters, functions) = (HashMap::new(), UserFunctions::new());
        let zone = NamedZone::default();
        Numbering::default().during(|| work(&Scope::new(&tables, &parameters, &functions, &zone)))
    };
    let thread = std::thread::Builder::new().stack_size(STACK_LEN);
    std::thread::scope(|threads| thread.spawn_scoped(threads, whole).unwrap().join().unwrap())
}

/// Writes a relation's columns, or the way in which it failed.
fn outcome(rows: &Result<Relation>) -> String {
    match rows {
        Ok(rows) => listed(rows.columns().iter().map(|c| format!("{}: {}", c.name, c.ty))),
        Err(error) if error.is(Kind::Unsupported) => "unsupported".to_owned(),
        Err(error) => format!("error {}", error.class().unwrap_or(error.message())),
    }
}
