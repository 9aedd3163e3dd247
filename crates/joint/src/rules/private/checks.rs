//! Has the enclave check the joined tables, before it decodes any other table's private rows.
//!
//! An owner who could join one unit to a million rows, or to a very long value, would see from the
//! job's time or memory whether that unit passed a filter. A table that may be shown is held to the
//! caps of the private offers. A private table is held to what its own offer declares, so an honest
//! one never fails. Between them, they and the query may make only so much work for one row.

use std::collections::HashSet;

use datafusion::common::{Column, Spans};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Operator, Subquery, cast, lit};
use davy_analyzer::logical::{self, aggregate_call};
use davy_error::Result;
use davy_functions::{Call, Type};
use davy_sealed::offer::Private;

use super::even::Even;
use super::rows::Rows;
use crate::rules::Offered;
use crate::rules::walk::kernel;

/// The most bytes in a value that is joined to a private row.
const MAX_VALUE_LEN: u64 = 4096;
/// The most bytes in a constant. No column's longest value is taken to be shorter.
pub const SHORT_VALUE_LEN: u64 = 256;
/// The most work for one private row: its matches, times the terms that are computed for each.
const MAX_WORK: f64 = (1 << 20) as f64;
/// Text counts as one more term for each so many bytes.
const BYTES_IN_TERM: f64 = 32.0;

/// A table's rows that can match, and the keys by which they do.
pub struct Joined<'a> {
    pub plan: LogicalPlan,
    offered: &'a Offered,
    keys: Vec<Expr>,
}

impl<'a> Joined<'a> {
    pub fn new(rows: LogicalPlan, offered: &'a Offered, keys: Vec<Expr>) -> Result<Self> {
        let plan = logical::filter(rows, keys.iter().cloned().map(Expr::is_not_null))?;
        Ok(Self { plan, offered, keys })
    }

    /// Returns the length that a private table's offer declares for its longest column in `text`.
    fn declared_len(&self, text: &HashSet<&Column>) -> u64 {
        let columns = self.plan.schema().columns().into_iter().zip(&self.offered.offer.columns);
        let used = columns.filter(|(slot, _)| text.contains(slot));
        used.map(|(_, column)| column.longest).fold(SHORT_VALUE_LEN, u64::max)
    }

    /// Returns one row: the most rows that share a key, and the length of the longest of `text`.
    fn survey(&self, text: &HashSet<&Column>, slots: [&Column; 2]) -> Result<LogicalPlan> {
        let (schema, mut lengths) = (self.plan.schema(), vec![lit(0.0); 2]);
        for (slot, field) in schema.columns().into_iter().zip(schema.fields()) {
            if let Some(ty) = Type::from_arrow(field.data_type()).filter(|_| text.contains(&slot)) {
                let length =
                    kernel(Call::new("octet_length", vec![ty], Type::Int), vec![slot.into()]);
                lengths.push(cast(length, Type::Double.arrow()));
            }
        }
        let call = |name, arg, slot: &Column| {
            Result::<_>::Ok((Expr::AggregateFunction(aggregate_call(name, [arg])?), slot.clone()))
        };
        let [rows, length] = ["rows", "length"].map(logical::slot);
        let keys = self.keys.iter().map(|key| (key.clone(), logical::slot("key"))).collect();
        let values = vec![call("count", lit(1), &rows)?, call("max", greatest(lengths), &length)?];
        let by_key = logical::aggregate(self.plan.clone(), keys, values)?;
        let values =
            vec![call("max", rows.into(), slots[0])?, call("max", length.into(), slots[1])?];
        logical::aggregate(by_key, vec![], values)
    }
}

/// Returns a test that is true or fails the job, unless there is only one table. It is a subquery,
/// and DataFusion runs those to their end first. `used` are the columns that the query uses.
pub fn passed(tables: &[Joined], used: &HashSet<Column>, rows: &Rows) -> Result<Option<Expr>> {
    let terms = Vec::from_iter(tables.iter().filter_map(|table| table.offered.offer.private()));
    let text = used.intersection(&rows.even.text).collect();
    let private = tables.iter().filter(|table| table.offered.offer.private().is_some());
    let declared_len = private.map(|table| table.declared_len(&text)).fold(0, u64::max);
    let declared_matches = check_declared(&terms, declared_len, rows)?;
    let (mut surveys, mut repeats, mut lengths) = (None, Vec::new(), Vec::new());
    // What the tables that may be shown add to that.
    let (mut matches, mut longest) = (lit(1.0), vec![lit(declared_len as f64); 2]);
    for table in tables {
        let declared = table.offered.offer.private();
        if declared.is_some() && terms.len() == 1 {
            continue;
        }
        let [most, length] = ["most", "length"].map(logical::slot);
        let survey = table.survey(&text, [&most, &length])?;
        surveys = Some(match surveys {
            Some(others) => logical::join(others, survey, JoinType::Inner, vec![])?,
            None => survey,
        });
        // A table with no rows gives NULL for both.
        let [most, length] = [most, length]
            .map(|slot| greatest(vec![cast(slot.into(), Type::Double.arrow()), lit(1.0)]));
        lengths.push(
            length
                .clone()
                .lt_eq(lit(declared.map_or(MAX_VALUE_LEN, |_| table.declared_len(&text)) as f64)),
        );
        match declared {
            Some(declared) => repeats.push(most.lt_eq(lit(declared.most_rows as f64))),
            None => {
                matches = matches * most;
                longest.push(length);
            }
        }
    }
    let Some(surveys) = surveys else { return Ok(None) };
    let caps = terms.iter().map(|terms| f64::from(terms.max_groups) * f64::from(terms.max_rows));
    repeats.push(matches.clone().lt_eq(lit(caps.fold(f64::INFINITY, f64::min))));
    let Even { terms, text_terms, .. } = rows.even;
    let work = lit(terms as f64) + lit(text_terms as f64 / BYTES_IN_TERM) * greatest(longest);
    repeats.push((matches * work).lt_eq(lit(MAX_WORK / declared_matches)));

    let check = |name, tests: Vec<Expr>| {
        let call = Call::new(name, vec![Type::Boolean], Type::Boolean);
        kernel(call, logical::chain(Operator::And, tests).into_iter().collect())
    };
    let both = check("check_lengths", lengths).and(check("check_repeats", repeats));
    let subquery = logical::project(surveys, vec![(both, logical::slot("passed"))])?.into();
    let spans = Spans::new();
    Ok(Some(Expr::ScalarSubquery(Subquery { subquery, outer_ref_columns: vec![], spans })))
}

/// Returns the most rows of other private tables that one row can match, as their offers have it.
/// Refuses the query if those and their `longest` value alone are too much work.
fn check_declared(terms: &[&Private], longest: u64, rows: &Rows) -> Result<f64> {
    let mut most_rows = Vec::from_iter(terms.iter().map(|terms| terms.most_rows));
    most_rows.sort_unstable();
    let matches = most_rows.iter().skip(1).fold(1.0, |all, most| all * *most as f64);
    if terms.len() > 1 && longest > MAX_VALUE_LEN {
        return Err(rows.private.refusal(format_args!(
            "joins two private tables, of which one has a value of over {MAX_VALUE_LEN} bytes; \
             leave that column out of the query"
        )));
    }
    let Even { terms, text_terms, .. } = rows.even;
    let work = terms as f64 + text_terms as f64 / BYTES_IN_TERM * longest as f64;
    if matches * work > MAX_WORK {
        return Err(rows.private.refusal(format_args!(
            "computes too much for one row, which could match {matches} others with values of \
             {longest} bytes; use fewer terms, or have the tables' owners total each unit's rows \
             or shorten their text first"
        )));
    }
    Ok(matches)
}

/// Returns the greatest of the doubles that are not NULL.
fn greatest(numbers: Vec<Expr>) -> Expr {
    kernel(Call::new("greatest", vec![Type::Double; numbers.len()], Type::Double), numbers)
}
