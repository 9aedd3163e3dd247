//! Functions that choose among their arguments, or fail on purpose.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_null_array};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::row::{RowConverter, SortField};
use davy_error::{Error, Result};

use crate::kernels::arithmetic::fast;
use crate::rows::{Args, Kernels, Rest};
use crate::value::{Real, Value};
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("greatest", extreme::<true>),
    ("least", extreme::<false>),
    ("elt", |args| args.try_map(elt)),
    ("null_unless", null_unless),
    ("float_key", float_key),
    ("sort_key", sort_key),
    ("from_sort_key", from_sort_key),
    ("raise_error", |args| args.try_map(|message| Err::<Value, _>(raised(message)))),
    ("too_many_rows", |_| Err(Error::too_many_rows())),
    ("check_repeats", |args| args.try_map(|holds| checked(holds, Error::repeated_join_key))),
    ("check_lengths", |args| args.try_map(|holds| checked(holds, Error::value_too_long))),
    ("assert_true", |args| {
        args.try_map(|(holds, message): (Option<bool>, _)| match holds {
            Some(true) => Ok(Value::Null),
            _ => Err(raised(message)),
        })
    }),
];

fn extreme<const GREATEST: bool>(args: &Args) -> Result<ArrayRef> {
    let is_below = |a: f64, b: f64| (a < b) | (b.is_nan() & !a.is_nan());
    let answer = match args.returns() {
        Type::Double => {
            fast::best(args, |a, b| if GREATEST { is_below(b, a) } else { is_below(a, b) })
        }
        Type::Long => fast::best(args, |a: i64, b| if GREATEST { b < a } else { a < b }),
        _ => None,
    };
    let choose = if GREATEST { greatest } else { least };
    answer.unwrap_or_else(|| args.map(|Rest(values): Rest<Value>| choose(values)))
}

/// Returns the first of the largest values that are not NULL.
pub fn greatest(values: Vec<Value>) -> Option<Value> {
    values.into_iter().rev().max()
}

/// Returns the first of the smallest values that are not NULL.
pub fn least(values: Vec<Value>) -> Option<Value> {
    values.into_iter().filter_map(Value::present).min()
}

/// Returns the values in the rows that `keep` accepts, and NULL in the others.
pub fn masked(values: &ArrayRef, keep: impl Fn(usize) -> bool) -> Result<ArrayRef> {
    if *values.data_type() == DataType::Null {
        return Ok(values.clone());
    }
    let dropped: Vec<_> = (0..values.len()).map(|row| !keep(row)).collect();
    Ok(nullif(values, &BooleanArray::from(dropped))?)
}

fn elt((place, Rest(choices)): (i64, Rest<Value>)) -> Result<Value> {
    let count = choices.len();
    usize::try_from(place - 1).ok().and_then(|place| choices.into_iter().nth(place)).ok_or_else(
        || {
            error::bad_value(
                "INVALID_ARRAY_INDEX",
                format!("The index {place} is not from 1 to {count}"),
            )
        },
    )
}

fn null_unless(args: &Args) -> Result<ArrayRef> {
    let conditions = args.answers(|condition: bool| Ok(condition))?;
    masked(&args.spread(args.array(1)?)?, |row| conditions[row] == Some(true))
}

/// Returns bytes that sort as the values do, with NULL first at any depth.
fn sort_key(args: &Args) -> Result<ArrayRef> {
    let values = args.spread(args.array(0)?)?;
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    Ok(Arc::new(converter.convert_columns(&[values])?.try_into_binary()?))
}

/// Inverts `sort_key`. Its argument must be a result of that function.
fn from_sort_key(args: &Args) -> Result<ArrayRef> {
    let (keys, ty) = (args.spread(args.array(0)?)?, args.returns().arrow());
    let converter = RowConverter::new(vec![SortField::new(ty.clone())])?;
    let (null, parser) =
        (converter.convert_columns(&[new_null_array(&ty, 1)])?, converter.parser());
    let rows =
        keys.as_binary::<i32>().iter().map(|key| key.map_or(null.row(0), |key| parser.parse(key)));
    Ok(converter.convert_rows(rows)?.remove(0))
}

fn float_key(args: &Args) -> Result<ArrayRef> {
    let array = args.array(0)?;
    match args.arg_type(0) {
        Type::Double => {
            let values = array.as_primitive::<Float64Type>();
            Ok(Arc::new(values.unary::<_, Float64Type>(|x| Real(x).normal())))
        }
        Type::Float => {
            let values = array.as_primitive::<Float32Type>();
            Ok(Arc::new(values.unary::<_, Float32Type>(|x| Real(x.into()).normal() as f32)))
        }
        ty if ty.holds(&Type::is_floating) => args.map(Value::normal),
        _ => Ok(array.clone()),
    }
}

/// Passes a test that no rows were there to fail.
fn checked(holds: Option<bool>, error: fn() -> Error) -> Result<bool> {
    if holds == Some(false) { Err(error()) } else { Ok(true) }
}

fn raised(message: Option<&str>) -> Error {
    Error::query(message.unwrap_or("null")).with_class("USER_RAISED_EXCEPTION")
}
