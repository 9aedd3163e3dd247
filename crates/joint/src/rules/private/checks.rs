//! Has the enclave check the joined tables, before it decodes any other table's private rows.
//!
//! An owner who could join one unit to a million rows, or to a very long value, would see from the
//! job's time or memory whether that unit passed a filter. A table that may be shown is held to the
//! caps of the private offers. A private table is held to what its own offer declares, so an honest
//! one never fails.

use std::collections::HashSet;

use datafusion::common::{Column, Spans};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Operator, Subquery, cast, lit};
use davy_analyzer::logical::{self, aggregate_call, case};
use davy_error::Result;
use davy_functions::{Call, Type};

use crate::rules::Offered;
use crate::rules::walk::kernel;

/// The most bytes in a value that is joined to a private row.
pub const MAX_VALUE_LEN: usize = 4096;
/// The most rows of other private tables that one private row is joined to.
const MAX_PRIVATE_MATCHES: u64 = 4096;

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

    /// Returns one row: the most rows that share a key, and whether any used value is too long.
    fn survey(&self, used: &HashSet<Column>, slots: [&Column; 2]) -> Result<LogicalPlan> {
        let schema = self.plan.schema();
        let columns = schema.columns().into_iter().zip(schema.fields());
        let too_long =
            columns.filter(|(slot, _)| used.contains(slot)).filter_map(|(slot, field)| {
                let ty = Type::from_arrow(field.data_type())?;
                matches!(ty, Type::String | Type::Binary).then(|| {
                    let length = Call::new("octet_length", vec![ty], Type::Int);
                    kernel(length, vec![slot.into()]).gt(lit(MAX_VALUE_LEN as i32))
                })
            });
        let too_long = logical::chain(Operator::Or, too_long).unwrap_or(lit(false));
        let call = |name, arg, slot: &Column| {
            Result::<_>::Ok((Expr::AggregateFunction(aggregate_call(name, [arg])?), slot.clone()))
        };
        let [rows, is_long] = ["rows", "long"].map(logical::slot);
        let keys = self.keys.iter().map(|key| (key.clone(), logical::slot("key"))).collect();
        let values = vec![call("count", lit(1), &rows)?, call("bool_or", too_long, &is_long)?];
        let by_key = logical::aggregate(self.plan.clone(), keys, values)?;
        let values =
            vec![call("max", rows.into(), slots[0])?, call("bool_or", is_long.into(), slots[1])?];
        logical::aggregate(by_key, vec![], values)
    }
}

/// Returns a test that is true or fails the job, unless there is only one table. It is a subquery,
/// and DataFusion runs those to their end first.
pub fn passed(
    tables: &[Joined],
    used: &HashSet<Column>,
    private: &Offered,
) -> Result<Option<Expr>> {
    let terms = Vec::from_iter(tables.iter().filter_map(|table| table.offered.offer.private()));
    if terms.len() > 1 {
        check_declared(tables, private)?;
    }
    let (mut surveys, mut repeats, mut lengths) = (None, Vec::new(), Vec::new());
    let mut matches = lit(1.0);
    for table in tables {
        let declared = table.offered.offer.private().map(|terms| terms.most_rows);
        if declared.is_some() && terms.len() == 1 {
            continue;
        }
        let [most, is_long] = ["most", "long"].map(logical::slot);
        let survey = table.survey(used, [&most, &is_long])?;
        surveys = Some(match surveys {
            Some(others) => logical::join(others, survey, JoinType::Inner, vec![])?,
            None => survey,
        });
        let most = cast(most.into(), Type::Double.arrow());
        let most = case([(most.clone().is_null(), lit(1.0))], Some(most));
        match declared {
            Some(declared) => repeats.push(most.lt_eq(lit(declared as f64))),
            None => matches = matches * most,
        }
        lengths.push(Expr::Column(is_long).is_not_true());
    }
    let Some(surveys) = surveys else { return Ok(None) };
    let caps = terms.iter().map(|terms| f64::from(terms.max_groups) * f64::from(terms.max_rows));
    repeats.push(matches.lt_eq(lit(caps.fold(f64::INFINITY, f64::min))));

    let check = |name, tests: Vec<Expr>| {
        let call = Call::new(name, vec![Type::Boolean], Type::Boolean);
        kernel(call, logical::chain(Operator::And, tests).into_iter().collect())
    };
    let both = check("check_repeats", repeats).and(check("check_lengths", lengths));
    let subquery = logical::project(surveys, vec![(both, logical::slot("passed"))])?.into();
    let spans = Spans::new();
    Ok(Some(Expr::ScalarSubquery(Subquery { subquery, outer_ref_columns: vec![], spans })))
}

/// Refuses to join private tables whose offers admit to too many rows for a unit, or to long values.
fn check_declared(tables: &[Joined], private: &Offered) -> Result<()> {
    let mut most_rows = Vec::new();
    for offer in tables.iter().map(|table| &table.offered.offer) {
        let Some(terms) = offer.private() else { continue };
        if terms.has_long_values {
            return Err(private.refusal(format_args!(
                "joins two private tables, of which {} has a value of over {MAX_VALUE_LEN} bytes; \
                 offer it without that column",
                offer.name
            )));
        }
        most_rows.push(terms.most_rows);
    }
    most_rows.sort_unstable();
    if most_rows[1..].iter().copied().fold(1, u64::saturating_mul) > MAX_PRIVATE_MATCHES {
        return Err(private.refusal(format_args!(
            "joins private tables in which one row could match over {MAX_PRIVATE_MATCHES} others; \
             total a table's rows by unit before offering it"
        )));
    }
    Ok(())
}
