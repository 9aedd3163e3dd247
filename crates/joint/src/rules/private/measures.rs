//! Turns the aggregates that a query uses into the mechanism's measures.

use std::collections::HashSet;

use datafusion::common::Column;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Aggregate, Cast, Expr, ExprSchemable, LogicalPlan, cast};
use davy_analyzer::logical::{self, case};
use davy_error::{Error, Result};
use davy_functions::{Call, MAX_DIGITS, Type};
use davy_privacy::{Kind, Measure, Mechanism};
use davy_sealed::offer::Bounds;

use super::bounds::{self, power_of_ten};
use super::rows::Rows;
use crate::rules::Offered;
use crate::rules::total::folded;
use crate::rules::walk::{as_kernel, each_use, kernel, unconverted};

/// One aggregate of the query, as the mechanism computes it.
pub struct Measured {
    pub measure: Measure,
    /// What each value of a sum or an average is clamped to.
    pub bounds: Option<Bounds>,
    /// The first column of the result that is computed from it, if there is one.
    pub column: Option<String>,
    /// The type of its noisy value, and the slot that holds that.
    pub ty: Type,
    pub(super) slot: Column,
    /// What each row gives the mechanism.
    pub(super) value: Expr,
    /// For an average of decimals, the slots of the sum and the count that the query would divide.
    pub(super) quotient_of: Option<[Column; 2]>,
    /// The most that the query's own type for a sum can hold, unscaled.
    room: f64,
}

/// Returns a measure for each aggregate of `aggregate` that `plan` uses.
pub fn find(plan: &LogicalPlan, aggregate: &Aggregate, rows: &mut Rows) -> Result<Vec<Measured>> {
    let (mut used, mut quotients) = (HashSet::new(), Vec::new());
    let mut has_interval = false;
    each_use(plan, |part| {
        used.extend(part.try_as_col().cloned());
        let pair = as_quotient(part).filter(|(pair, _)| aggregate.schema.has_column(&pair[0]));
        let Some((pair, ty)) = pair else { return true };
        has_interval |= ty.is_interval();
        quotients.extend((!quotients.contains(&pair)).then_some(pair));
        false
    })?;
    if has_interval {
        return Err(rows.private.refusal("averages an interval; offer it as a number"));
    }
    let slots = aggregate.schema.columns().split_off(aggregate.group_expr.len());
    let calls = aggregate.aggr_expr.iter().map(|value| match value.clone().unalias() {
        Expr::AggregateFunction(call) => Ok(call),
        other => Err(Error::bug(format_args!("{other} is no aggregate"))),
    });
    let calls = Vec::from_iter(slots.into_iter().zip(calls.collect::<Result<Vec<_>>>()?));
    check_names(calls.iter().map(|(_, call)| call), rows.private)?;

    let mut measures = Vec::new();
    for (slot, call) in calls {
        let ty = Type::from_arrow(&call.params.args[0].get_type(aggregate.input.schema())?);
        let argument = Argument::new(&call, ty.unwrap_or(Type::Void), rows)?;
        for pair in quotients.iter().filter(|[sum, _]| *sum == slot) {
            let mean = argument.mean(logical::slot("mean"), rows)?;
            measures.push(Measured { quotient_of: Some(pair.clone()), ..mean });
        }
        if used.contains(&slot) {
            measures.push(match call.func.name() {
                "count" => argument.count(slot, call.params.distinct, rows)?,
                "avg" => argument.mean(slot, rows)?,
                _ => argument.sum(slot, aggregate, &call, rows)?,
            });
        }
    }
    let is_total = |measured: &Measured| measured.measure.kind() != Kind::Mean;
    let uncapped = rows.tables.iter().map(|table| table.offered);
    let mut uncapped = uncapped.filter(|at| at.offer.private().is_some_and(|it| it.only_averages));
    match uncapped.next().filter(|_| measures.iter().any(is_total)) {
        Some(table) => Err(table.refusal(
            "counts or sums it, though its units have several rows; its offer must give \
             --max-groups and --max-rows for that",
        )),
        None if measures.is_empty() => Err(rows.private.refusal("uses none of its aggregates")),
        None => Ok(measures),
    }
}

/// Refuses a sum that might not fit in its type.
pub fn check_sizes(measures: &[Measured], mechanism: &Mechanism, rows: &Rows) -> Result<()> {
    let private = rows.tables.iter().filter(|table| table.unit.is_some());
    let units = private.map(|table| table.offered.rows).min().unwrap_or(0);
    match measures.iter().enumerate().any(|(at, sum)| mechanism.largest_sum(at, units) > sum.room) {
        true => Err(overflow(rows)),
        false => Ok(()),
    }
}

/// Recognises the division with which the analyzer ends an average of decimals. Returns the slots of
/// its sum and its count, and its type.
pub fn as_quotient(expr: &Expr) -> Option<([Column; 2], &Type)> {
    let (call, [Expr::Column(sum), Expr::Column(count)]) = as_kernel(expr)? else { return None };
    (call.name == "decimal_mean").then(|| ([sum.clone(), count.clone()], &call.returns))
}

fn check_names<'a>(
    calls: impl Iterator<Item = &'a AggregateFunction>,
    table: &Offered,
) -> Result<()> {
    // A variance has a minimum and a maximum within it, so it is named before them.
    let refused = calls.filter_map(|call| match (call.func.name(), call.params.distinct) {
        ("count", _) | ("sum" | "exact_sum" | "avg", false) => None,
        ("sum" | "avg", true) => Some((0, "sum or avg with DISTINCT")),
        ("var" | "var_pop", _) => Some((0, "a variance or stddev")),
        ("array_agg", _) => Some((0, "collect_list, median, a percentile or the like")),
        ("first_value" | "last_value", _) => Some((0, "first, last, min_by, max_by or any_value")),
        (name, _) => Some((1, name.trim_start_matches("float_"))),
    });
    match refused.min_by_key(|(rank, _)| *rank) {
        Some((_, name)) => Err(table.refusal(format_args!("uses {name}"))),
        None => Ok(()),
    }
}

/// An aggregate's argument and its `FILTER`, written out over the tables' columns.
struct Argument {
    value: Expr,
    ty: Type,
    filter: Option<Expr>,
}

impl Argument {
    fn new(call: &AggregateFunction, ty: Type, rows: &mut Rows) -> Result<Self> {
        let filter = call.params.filter.as_deref().map(|test| rows.inlined(test)).transpose()?;
        Ok(Self { value: folded(rows.inlined(&call.params.args[0])?)?, ty, filter })
    }

    fn count(&self, slot: Column, is_distinct: bool, rows: &Rows) -> Result<Measured> {
        let column = unconverted(&self.value).try_as_col();
        if is_distinct && !column.is_some_and(|column| rows.units().contains(column)) {
            return Err(rows
                .private
                .refusal("has count(DISTINCT) of something other than its unit"));
        }
        let measure = if is_distinct { Measure::units() } else { Measure::rows() };
        Ok(self.measured(measure, slot, Type::Long, self.value.clone().is_not_null()))
    }

    fn mean(&self, slot: Column, rows: &Rows) -> Result<Measured> {
        let bounds = self.bounds(rows)?;
        let measure = Measure::mean(bounds.low, bounds.high).ok_or_else(|| overflow(rows))?;
        let value = match &self.ty {
            Type::Double => self.value.clone(),
            ty => {
                kernel(Call::new("cast", vec![ty.clone()], Type::Double), vec![self.value.clone()])
            }
        };
        Ok(Measured { bounds: Some(bounds), ..self.measured(measure, slot, Type::Double, value) })
    }

    fn sum(
        &self,
        slot: Column,
        aggregate: &Aggregate,
        call: &AggregateFunction,
        rows: &mut Rows,
    ) -> Result<Measured> {
        let (bounds, value) = (self.bounds(rows)?, self.value.clone());
        let Type::Decimal(precision, scale) = self.ty else {
            let measure =
                Measure::real_sum(bounds.low, bounds.high).ok_or_else(|| overflow(rows))?;
            let sum = self.measured(measure, slot, Type::Double, value);
            return Ok(Measured { bounds: Some(bounds), ..sum });
        };
        let [low, high] = [bounds.low, bounds.high].map(|end| (end * power_of_ten(scale)).round());
        let measure =
            Measure::exact_sum(low as i128, high as i128).ok_or_else(|| overflow(rows))?;
        // The analyzer sums integers as decimals, and gives the result as a bigint.
        let (value, room) = match &call.params.args[0] {
            Expr::Cast(Cast { expr, .. })
                if scale == 0 && expr.get_type(aggregate.input.schema())?.is_integer() =>
            {
                (cast(rows.inlined(expr)?, Type::Long.arrow()), i64::MAX as f64)
            }
            _ => (value, power_of_ten((precision + 10).min(MAX_DIGITS))),
        };
        let sum = self.measured(measure, slot, Type::Decimal(MAX_DIGITS, scale), value);
        Ok(Measured { bounds: Some(bounds), room, ..sum })
    }

    fn bounds(&self, rows: &Rows) -> Result<Bounds> {
        let refusal = |what| rows.private.refusal(format_args!("sums or averages {what}"));
        bounds::of(&self.value, &rows.bounds).map_err(refusal)
    }

    fn measured(&self, measure: Measure, slot: Column, ty: Type, value: Expr) -> Measured {
        let value = match &self.filter {
            Some(test) => case([(test.clone(), value)], None),
            None => value,
        };
        let (bounds, column, quotient_of, room) = (None, None, None, f64::INFINITY);
        Measured { measure, bounds, column, ty, slot, value, quotient_of, room }
    }
}

fn overflow(rows: &Rows) -> Error {
    rows.private.refusal("has a sum or an average that could overflow; it needs narrower --bounds")
}
