//! Aggregates that need all the values of a group. Each gets them as one array without NULLs.

use arrow::array::ArrayRef;
use davy_error::Result;

use super::arrays::List;
use super::quantiles::estimated;
use crate::error;
use crate::rows::{Args, Kernels};
use crate::value::{Real, Value};

pub const KERNELS: Kernels = &[
    ("product", |args| args.map(|xs: List| reals(&xs).reduce(|a, b| a * b))),
    ("skewness", |args| args.map(|xs: List| standard_moment(&xs, 3))),
    ("kurtosis", |args| args.map(|xs: List| Some(standard_moment(&xs, 4)? - 3.0))),
    ("listagg", listagg),
    ("mode", |args| args.map(mode)),
    ("percentile", |args| args.try_map(percentile)),
    ("ranked", |args| args.try_map(ranked)),
    ("estimated", |args| args.try_map(estimated)),
];

fn reals(xs: &[Value]) -> impl Iterator<Item = f64> {
    xs.iter().filter_map(Value::as_real)
}

fn standard_moment(xs: &[Value], power: i32) -> Option<f64> {
    // Measured from the first value, equal values have a variance of exactly zero.
    let origin = reals(xs).next()?;
    let mean_of =
        |f: &dyn Fn(f64) -> f64| reals(xs).map(|x| f(x - origin)).sum::<f64>() / xs.len() as f64;
    let mean = mean_of(&|x| x);
    let [variance, moment] = [2, power].map(|power| mean_of(&|x| (x - mean).powi(power)));
    (variance != 0.0).then(|| moment / variance.powi(power).sqrt())
}

fn listagg(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(xs, separator): (List, Option<&[u8]>)| {
        let separator = separator.unwrap_or_default();
        args.reserve(xs.len(), separator.len())?;
        let parts: Vec<_> = xs.iter().filter_map(Value::as_bytes).collect();
        Ok((!parts.is_empty()).then(|| parts.join(separator)))
    })
}

fn mode((mut xs, largest): (List, bool)) -> Option<Value> {
    xs.sort_unstable_by(|a, b| if largest { a.cmp(b) } else { b.cmp(a) });
    xs.chunk_by(Value::eq).max_by_key(|run| run.len()).map(|run| run[0].clone().normal())
}

/// Computes exact percentiles, interpolating between neighbouring values. Each of `xs` is a double,
/// or a struct of a double and its frequency.
fn percentile<'a>((xs, fractions, descending): (List, Value, bool)) -> Result<Value<'a>> {
    let mut counted = xs.iter().filter_map(with_frequency).collect::<Result<Vec<_>>>()?;
    counted.sort_by(|a, b| if descending { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
    let mut total = 0;
    for (_, count) in &mut counted {
        total += *count;
        *count = total;
    }
    let at = |rank: f64| {
        let place = counted.partition_point(|&(_, through)| through <= rank as i128);
        counted[place.min(counted.len() - 1)].0
    };
    for_each_fraction(&fractions, counted.is_empty(), |fraction| {
        let rank = (total - 1) as f64 * fraction;
        let (low, high) = (at(rank.floor()), at(rank.ceil()));
        let between = (rank.ceil() - rank) * low.0 + (rank - rank.floor()) * high.0;
        Value::real(if low == high { low.0 } else { between })
    })
}

fn with_frequency(x: &Value) -> Option<Result<(Real, i128)>> {
    match (x, x.parts()) {
        (Value::Real(x), _) => Some(Ok((*x, 1))),
        (_, [Value::Real(x), Value::Whole(count @ 1..)]) => Some(Ok((*x, *count))),
        (_, [Value::Real(_), Value::Whole(..=-1)]) => Some(Err(error::bad_value(
            "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
            "A frequency is negative",
        ))),
        _ => None,
    }
}

/// Computes discrete percentiles: the first value at which each fraction of the values is reached.
pub(super) fn ranked<'a>(
    (mut xs, fractions, descending): (List<'a>, Value, bool),
) -> Result<Value<'a>> {
    xs.sort_unstable_by(|a, b| if descending { b.cmp(a) } else { a.cmp(b) });
    for_each_fraction(&fractions, xs.is_empty(), |fraction| {
        xs[((xs.len() as f64 * fraction).ceil() as usize).clamp(1, xs.len()) - 1].clone()
    })
}

/// Calls `answer` for one fraction, or for each in an array of them. An `empty` group gives NULL.
pub(super) fn for_each_fraction<'a>(
    fractions: &Value,
    empty: bool,
    answer: impl Fn(f64) -> Value<'a>,
) -> Result<Value<'a>> {
    let one = |fraction: &Value| match fraction.as_real() {
        Some(fraction @ 0.0..=1.0) => Ok(if empty { Value::Null } else { answer(fraction) }),
        _ => Err(error::bad_call(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "A percentage must be from 0 to 1",
        )),
    };
    let Value::List(fractions) = fractions else { return one(fractions) };
    let answers = fractions.iter().map(one).collect::<Result<List>>()?;
    Ok(if empty || answers.is_empty() { Value::Null } else { Value::List(answers) })
}
