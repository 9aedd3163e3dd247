//! Replaces a query's aggregation over private tables by the mechanism of `davy-privacy`.
//!
//! The bounds on each unit apply after all joins and filters, so they hold whatever the other tables
//! contain. What is refused here is refused for another reason: the totals must be the same in every
//! run, and no row may decide whether the job fails or takes long.
//!
//! ```text
//! the rest of the query, with `intervals`
//!   release    noise, and the choice of groups
//!     bound    each unit's share of each of the `measures`, within their `bounds`
//!       the `rows`: one private table, and its `joins` with others that have passed their `checks`,
//!       with `even` work for each row
//! ```

mod bounds;
mod checks;
mod even;
mod intervals;
mod joins;
mod measures;
mod rows;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Column, DFSchema, DFSchemaRef};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan};
use davy_analyzer::{Relation, logical};
use davy_error::{Error, Result};
use davy_functions::{Member, Type};
use davy_operators::privacy::{INTERVAL_SHARES, Step};
use davy_planner::PrivacyNode;
use davy_privacy::{Limits, Mechanism};
use davy_sealed::offer::Private;
use davy_syntax::each;

pub use self::checks::SHORT_VALUE_LEN;
use self::intervals::{Ends, Released};
pub use self::measures::Measured;
use self::rows::Rows;
use super::Offered;
use super::walk::unconverted;

/// The noise in a job's result.
pub struct Noise {
    pub limits: Limits,
    pub mechanism: Mechanism,
    /// In the order of the mechanism's measures.
    pub measures: Vec<Measured>,
}

impl Noise {
    /// Returns the delta that the job spends. Only the choice of groups needs any.
    pub fn delta(&self) -> f64 {
        self.mechanism.threshold().map_or(0.0, |_| self.limits.delta)
    }
}

/// What a part of the plan does with private tables.
#[derive(Default)]
struct Reads<'a> {
    /// A table whose rows come out of it as they are.
    raw: Option<&'a Offered>,
    /// The aggregation that has taken the rows of a table.
    aggregated: Option<(Aggregate, &'a Offered)>,
}

/// Returns the query with noise, whose columns are `columns` and the ends of their intervals.
pub fn enforce(
    plan: LogicalPlan,
    columns: &[Member],
    tables: &[Offered],
) -> Result<(Relation, Noise)> {
    let (aggregate, table) =
        aggregation(&plan, tables)?.ok_or_else(|| Error::bug("no private table"))?;
    if aggregate.aggr_expr.is_empty() {
        return Err(table.refusal("has DISTINCT, or GROUP BY with no aggregate; add count(*)"));
    }
    let mut rows = Rows::flatten(&aggregate.input, tables, table)?;
    let keys = each(&aggregate.group_expr, |key| rows.inlined(key))?;
    let units = rows.units();
    if keys.iter().any(|key| unconverted(key).try_as_col().is_some_and(|key| units.contains(key))) {
        return Err(table.refusal("groups by its unit, so every group would be withheld"));
    }
    check_key_types(&aggregate, table)?;
    let mut measures = measures::find(&plan, &aggregate, &mut rows)?;
    let limits = limits(rows.terms());
    let listed = measures.iter().map(|measured| measured.measure).collect();
    let Some(mechanism) = Mechanism::new(limits, listed, !keys.is_empty()) else {
        return Err(table.refusal(format!("has over {} aggregates", Mechanism::MAX_MEASURES)));
    };
    measures::check_sizes(&measures, &mechanism, &rows)?;

    let values = keys.into_iter().chain(measures.iter().map(|measured| measured.value.clone()));
    let released =
        release(joins::join(rows, values.collect())?, &aggregate, &mechanism, &measures)?;
    let rows = intervals::finish(plan, columns, released, &mut measures)?;
    // The mechanism hides the plan below it, so a private scan that still shows has escaped it.
    if !matches!(reads(rows.plan(), tables)?, Reads { raw: None, aggregated: None }) {
        return Err(Error::bug("a private table is read with no noise"));
    }
    Ok((rows, Noise { limits, mechanism, measures }))
}

/// Refuses keys that DataFusion would keep in a buffer of at most 2 GiB, which one unit could fill.
fn check_key_types(aggregate: &Aggregate, table: &Offered) -> Result<()> {
    for key in &aggregate.schema.fields()[..aggregate.group_expr.len()] {
        let ty = Type::from_arrow(key.data_type()).unwrap_or(Type::Void);
        if !(ty.is_numeric() || ty.is_datetime() || matches!(ty, Type::String | Type::Boolean)) {
            return Err(table.refusal(format_args!(
                "groups by a value of the type {ty}, and not a number, a time, a boolean or text"
            )));
        }
    }
    Ok(())
}

/// Returns the one aggregation that takes all the private rows of a whole query or subquery.
fn aggregation<'a>(
    plan: &LogicalPlan,
    tables: &'a [Offered],
) -> Result<Option<(Aggregate, &'a Offered)>> {
    match reads(plan, tables)? {
        Reads { raw: Some(table), .. } => {
            Err(table.refusal("gives its rows without aggregating them"))
        }
        Reads { aggregated, .. } => Ok(aggregated),
    }
}

fn reads<'a>(node: &LogicalPlan, tables: &'a [Offered]) -> Result<Reads<'a>> {
    let mut parts = each(node.inputs(), |input| reads(input, tables))?;
    node.apply_subqueries(|query| {
        parts.push(Reads { raw: None, aggregated: aggregation(query, tables)? });
        Ok(TreeNodeRecursion::Continue)
    })?;
    let mut raw = parts.iter().find_map(|part| part.raw);
    let mut aggregated = Vec::from_iter(parts.into_iter().filter_map(|part| part.aggregated));
    match node {
        LogicalPlan::TableScan(scan) => {
            let table = Offered::find(tables, scan).map(|(_, table)| table);
            raw = table.filter(|table| table.offer.private().is_some());
        }
        LogicalPlan::Aggregate(node) => aggregated.extend(raw.take().map(|of| (node.clone(), of))),
        _ => {}
    }
    match &aggregated[..] {
        [_, (_, table), ..] => Err(table.refusal(
            "reads a private table again outside its one aggregation; propose each as a job",
        )),
        _ => Ok(Reads { raw, aggregated: aggregated.pop() }),
    }
}

/// Combines the terms of the private tables in one job. The noise grows with the caps, so the
/// larger caps cost no privacy, and they leave out fewer rows.
fn limits<'a>(terms: impl Iterator<Item = &'a Private>) -> Limits {
    let none = Limits { epsilon: u32::MAX, delta: 1.0, max_groups: 1, max_rows: 1, min_group: 0 };
    terms.fold(none, |all, terms| Limits {
        epsilon: all.epsilon.min(terms.epsilon),
        delta: all.delta.min(terms.delta),
        max_groups: all.max_groups.max(terms.max_groups),
        max_rows: all.max_rows.max(terms.max_rows),
        min_group: all.min_group.max(terms.guard.min_group),
    })
}

/// Puts the mechanism on `rows`, which have the unit, the keys and each measure's value.
fn release(
    rows: LogicalPlan,
    aggregate: &Aggregate,
    mechanism: &Mechanism,
    measures: &[Measured],
) -> Result<Released> {
    let count = aggregate.group_expr.len();
    let given = rows.schema().fields()[1..=count].iter().map(|key| key.data_type().clone());
    let keys = Vec::from_iter(aggregate.schema.columns().into_iter().zip(given));
    let totals = mechanism.sensitivities().into_iter();
    let totals = totals.map(|_| (logical::slot("total"), DataType::Decimal128(38, 0)));
    let totals = schema(keys.iter().cloned().chain(totals))?;
    let bounded = PrivacyNode::plan(Step::Bound(mechanism.clone()), count, rows, totals);

    let (mut columns, mut ends) = (keys, Vec::<Ends>::new());
    for Measured { slot, ty, .. } in measures {
        let own = INTERVAL_SHARES.map(|_| ["low", "high"].map(logical::slot));
        let slots = [slot].into_iter().chain(own.iter().flatten());
        columns.extend(slots.map(|slot| (slot.clone(), ty.arrow())));
        ends.push(own);
    }
    let step = Step::Release(mechanism.clone());
    let groups = PrivacyNode::plan(step, count, bounded, schema(columns)?);

    // The aggregates that nothing uses get no share of epsilon.
    let unused =
        aggregate.schema.columns().into_iter().filter(|at| !groups.schema().has_column(at));
    let unused = unused.map(|slot| (Expr::default(), slot)).collect();
    Ok(Released {
        plan: logical::extend(groups, unused)?,
        replaces: aggregate.schema.clone(),
        ends,
    })
}

fn schema(columns: impl IntoIterator<Item = (Column, DataType)>) -> Result<DFSchemaRef> {
    let fields = columns.into_iter().map(|(slot, ty)| Field::new(slot.name, ty, true));
    let metadata = std::collections::HashMap::<String, String>::new();
    Ok(Arc::new(DFSchema::from_unqualified_fields(fields.collect(), metadata)?))
}
