//! Merges two parts into one, if Spark can join them.

use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Join, JoinType, LogicalPlan, Operator};
use davy_optimizer::Estimate;

use super::part::Part;
use super::terms::Terms;

/// Spark sizes a side by its files, which ciphertexts make large. So a hint tells it to broadcast a
/// side that is expected to have at most this many rows.
const BROADCAST_ROWS: f64 = 262_144.0;
/// The hint is given only if the side reads at most this many rows, so a bad estimate does no harm.
const BROADCAST_FROM_ROWS: f64 = 4e6;
/// A join with deferred filters may give at most this many times the rows of its sides.
const MAX_GROWTH: f64 = 2.0;

/// Returns the joined part, or `None` if the join must be left to the rest of the plan.
pub fn join(join: &Join, left: Part, right: Part) -> Result<Option<Part>> {
    use JoinType::*;
    let (a, b) = if matches!(join.join_type, Right | RightSemi | RightAnti) {
        (right, left)
    } else {
        (left, right)
    };
    // A side can have no deferred filter if it decides which of the other side's rows have a match.
    let (kind, is_possible) = match join.join_type {
        Inner => ("INNER", true),
        Left | Right => ("LEFT", b.keeps_null()),
        Full => ("FULL", a.keeps_null() && b.keeps_null()),
        LeftSemi | RightSemi => ("SEMI", b.is_exact()),
        LeftAnti | RightAnti => ("ANTI", b.is_exact() && !join.null_aware),
        LeftMark | RightMark => return Ok(None),
    };
    let terms = Terms(a.terms.0.clone().into_iter().chain(b.terms.0.clone()).collect());
    let equals = match join.null_equality {
        NullEquality::NullEqualsNothing => Operator::Eq,
        NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
    };
    let keys = join.on.iter().map(|(left, right)| terms.compare(left, equals, right));
    let Some(mut on) = keys.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut later = Vec::new();
    for test in join.filter.iter().flat_map(split_conjunction) {
        match terms.test(test) {
            Some(sql) => on.push(sql),
            None => later.push(test),
        }
    }
    let can_wait = later.is_empty() || kind == "INNER" && !join.on.is_empty();
    if !is_possible || !can_wait || on.is_empty() {
        return Ok(None);
    }

    let (hint, most) = (hint(kind, &a, &b), MAX_GROWTH * (a.rows() + b.rows()));
    let (on, gives_b) = (on.join(" AND "), !matches!(kind, "SEMI" | "ANTI"));
    let mut part = Part {
        original: LogicalPlan::Join(join.clone()),
        select: format!(
            "SELECT {hint}* FROM ({}) a {kind} JOIN ({}) b ON {on}",
            a.select, b.select
        ),
        order: String::new(),
        dropped: 1.0 - (1.0 - a.dropped) * (1.0 - b.dropped),
        is_useful: true,
        ..a
    };
    part.tables.extend(b.tables);
    if gives_b {
        part.terms = terms;
        part.origins.extend(b.origins);
        part.steps.extend(b.steps);
        part.values.extend(b.values);
    }
    // Without its deferred filters, a many-to-many join could give far too many rows.
    if !part.is_exact() && part.rows() > most {
        return Ok(None);
    }
    part.filter(later).map(Some)
}

fn hint(kind: &str, a: &Part, b: &Part) -> String {
    let sides = [("a", a, kind == "INNER"), ("b", b, kind != "FULL")];
    let small = sides.into_iter().filter(|(_, side, is_possible)| {
        *is_possible
            && side.rows() <= BROADCAST_ROWS
            && Estimate::from_plan(&side.original).read <= BROADCAST_FROM_ROWS
    });
    let smallest = small.min_by(|x, y| x.1.rows().total_cmp(&y.1.rows()));
    smallest.map_or(String::new(), |(name, ..)| format!("/*+ BROADCAST({name}) */ "))
}
