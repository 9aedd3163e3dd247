//! Joins a private aggregation's tables in a fixed shape, in which no row changes the work much.
//!
//! One private table streams past a hash table of each of the others. DataFusion skips the stream if
//! a hash table is empty, so none is built from private rows that have been filtered or joined.
//! Whether a condition holds for one unit then changes only the work on that unit's rows, which
//! `checks` bounds.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::{Column, ExprSchema, JoinConstraint, NullEquality};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Operator, cast};
use davy_analyzer::logical;
use davy_error::{Error, Result};
use davy_syntax::each;

use super::checks::{self, Joined};
use super::rows::{Rows, Table};

/// The rows so far, and the tables that have been joined to make them.
struct Stream<'a> {
    plan: LogicalPlan,
    units: Vec<Column>,
    joined: Vec<Joined<'a>>,
}

/// Returns a plan whose columns are the unit and then `values`.
pub fn join(mut rows: Rows, values: Vec<Expr>) -> Result<LogicalPlan> {
    let used = used_columns(&rows, &values)?;
    let sizes = rows.tables.iter().enumerate().filter(|(_, table)| table.unit.is_some());
    let largest = sizes.rev().max_by_key(|(_, table)| table.offered.rows).map_or(0, |(at, _)| at);
    let first = rows.tables.remove(largest);
    let unit = first.unit.clone().ok_or_else(|| Error::bug("no table is private"))?;
    let keys = vec![Expr::Column(unit.clone())];
    let joined = vec![Joined::new(first.plan.clone(), first.offered, keys)?];
    let mut stream = Stream { plan: first.plan, units: vec![unit.clone()], joined };
    loop {
        let ready = take_tests(&mut rows.tests, &stream.plan);
        stream.plan = logical::filter(stream.plan, all(ready, &mut rows)?)?;
        if rows.tables.is_empty() {
            break;
        }
        let next = rows.tables.iter().position(|table| stream.can_join(table, &rows));
        let table = rows.tables.remove(next.ok_or_else(|| unjoinable(&rows))?);
        stream.join(table, &mut rows)?;
    }
    let values = each(values, |value| rows.even.rewrite(value))?;
    let passed = checks::passed(&stream.joined, &used, &rows)?;
    // Unlike plain binary values, views of them have no limit on their total size.
    let unit = match stream.plan.schema().data_type(&unit)? {
        DataType::Binary => cast(unit.into(), DataType::BinaryView),
        _ => unit.into(),
    };
    let columns = [unit].into_iter().chain(values);
    let columns = columns.map(|value| (value, logical::slot("value"))).collect();
    logical::project(logical::filter(stream.plan, passed)?, columns)
}

impl<'a> Stream<'a> {
    fn can_join(&self, table: &Table, rows: &Rows) -> bool {
        let tests = table.outer.as_ref().map_or(&rows.tests, |(_, on)| on);
        let mut keys = tests.iter().filter_map(|test| self.key(test, table, rows));
        let is_known =
            |slot| [&self.plan, &table.plan].iter().any(|at| at.schema().has_column(slot));
        match &table.unit {
            // A cast could make several units of one, or one of several.
            Some(unit) => keys.any(|(own, other)| {
                own.try_as_col() == Some(unit)
                    && other.try_as_col().is_some_and(|other| self.units.contains(other))
            }),
            None if table.outer.is_none() => keys.next().is_some(),
            None => keys.next().is_some() && tests.iter().flat_map(Expr::column_refs).all(is_known),
        }
    }

    /// Returns the sides of a test that equates a column of `table` with one of the stream's.
    fn key<'e>(&self, test: &'e Expr, table: &Table, rows: &Rows) -> Option<(&'e Expr, &'e Expr)> {
        let [a, b] = rows.key_pair(test)?;
        let fits = |((_, own), (_, other)): &((_, &Column), (_, &Column))| {
            table.plan.schema().has_column(own) && self.plan.schema().has_column(other)
        };
        [(a, b), (b, a)].into_iter().find(fits).map(|((own, _), (other, _))| (own, other))
    }

    fn join(&mut self, mut table: Table<'a>, rows: &mut Rows<'a>) -> Result<()> {
        let (kind, mut tests) = table
            .outer
            .take()
            .unwrap_or_else(|| (JoinType::Inner, std::mem::take(&mut rows.tests)));
        let mut on = Vec::new();
        tests.retain(|test| {
            let key = self.key(test, &table, rows);
            on.extend(key.map(|(own, other)| (own.clone(), other.clone())));
            key.is_none()
        });
        let on = each(on, |(own, other)| Ok((rows.even.rewrite(own)?, rows.even.rewrite(other)?)))?;
        let (keys, own_tests) = match &table.unit {
            Some(unit) => (vec![Expr::Column(unit.clone())], vec![]),
            None => (
                on.iter().map(|(own, _)| own.clone()).collect(),
                take_tests(&mut tests, &table.plan),
            ),
        };
        let joined =
            Joined::new(logical::filter(table.plan, all(own_tests, rows)?)?, table.offered, keys)?;

        // DataFusion builds its hash table of the left side.
        let (kind, filter) = match kind {
            JoinType::Inner => {
                rows.tests = tests;
                (kind, None)
            }
            _ => (kind.swap(), all(tests, rows)?),
        };
        let (left, right) = (joined.plan.clone().into(), self.plan.clone().into());
        let (by, nulls) = (JoinConstraint::On, NullEquality::NullEqualsNothing);
        self.plan =
            LogicalPlan::Join(Join::try_new(left, right, on, filter, kind, by, nulls, false)?);
        self.units.extend(table.unit);
        self.joined.push(joined);
        Ok(())
    }
}

/// Returns the test that all of `tests` pass, if there are any.
fn all(tests: Vec<Expr>, rows: &mut Rows) -> Result<Option<Expr>> {
    logical::chain(Operator::And, tests).map(|test| rows.even.rewrite(test)).transpose()
}

/// Takes out the tests that need only the columns of `rows`.
fn take_tests(tests: &mut Vec<Expr>, rows: &LogicalPlan) -> Vec<Expr> {
    let is_ready =
        |test: &mut Expr| test.column_refs().iter().all(|at| rows.schema().has_column(at));
    tests.extract_if(.., is_ready).collect()
}

/// Returns the columns that any expression uses, and refuses a nested one, which has no bound on its
/// size.
fn used_columns(rows: &Rows, values: &[Expr]) -> Result<HashSet<Column>> {
    let on = rows.tables.iter().filter_map(|table| table.outer.as_ref()).flat_map(|(_, on)| on);
    let exprs = values.iter().chain(&rows.tests).chain(on);
    let used: HashSet<_> = exprs.flat_map(Expr::column_refs).cloned().collect();
    for schema in rows.tables.iter().map(|table| table.plan.schema()) {
        for (slot, field) in schema.columns().iter().zip(schema.fields()) {
            if used.contains(slot) && field.data_type().is_nested() {
                let name = logical::hint(slot);
                return Err(rows
                    .private
                    .refusal(format!("uses {name}, an array, a map or a struct")));
            }
        }
    }
    Ok(used)
}

fn unjoinable(rows: &Rows) -> Error {
    let table = rows.tables.iter().find(|table| table.unit.is_some()).unwrap_or(&rows.tables[0]);
    let name = &table.offered.offer.name;
    rows.private.refusal(match &table.unit {
        Some(_) => format!(
            "joins two private tables other than by equal units of one type, with no cast; offer \
             {name} and the others with a common --unit, or all with --exact"
        ),
        None => format!(
            "joins {name} other than by equal columns as they are stored, both numbers or of one \
             type; if a key needs cleaning or a cast, its owner must do that before offering it"
        ),
    })
}
