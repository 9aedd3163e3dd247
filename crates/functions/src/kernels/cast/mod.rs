//! `CAST`, as Spark's ANSI mode defines it.

mod numbers;
pub mod strings;

use arrow::array::{Array, ArrayRef};
use davy_error::Result;

use crate::integers::native;
use crate::numbers::{fit, scale, ten, to_double};
use crate::rows::{Args, Kernels, primitives};
use crate::text::{self, Style};
use crate::value::Value;
use crate::{Type, Zone, conform, error};

pub const KERNELS: Kernels = &[("cast", cast)];

/// Returns whether an explicit cast is allowed. The cast may still fail for some values.
pub fn castable(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        _ if from == to => true,
        (Void, _) | (_, String) => true,
        (Array(from), Array(to)) => castable(from, to),
        (Map(key, value), Map(to_key, to_value)) => {
            castable(key, to_key) && castable(value, to_value)
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(a, b)| castable(&a.ty, &b.ty))
        }
        (String, to) => !to.is_nested() && *to != Void,
        (Months(..), Months(..)) | (Duration(..), Duration(..)) => true,
        (Months(..) | Duration(..), other) | (other, Months(..) | Duration(..)) => {
            other.digits().is_some()
        }
        (Boolean | Timestamp, other) | (other, Boolean | Timestamp) if other.is_numeric() => true,
        _ => (from.is_numeric() && to.is_numeric()) || (from.is_datetime() && to.is_datetime()),
    }
}

fn cast(args: &Args) -> Result<ArrayRef> {
    let (from, to) = (args.arg_type(0), args.returns());
    let (lenient, zone) = (args.call.lenient, args.zone());
    if !castable(from, to) {
        let message = format!("Cannot cast {} to {}", from.sql(), to.sql());
        return Err(error::bad_call("DATATYPE_MISMATCH", message));
    }
    match (from, to) {
        _ if keeps_values(from, to) => conform(args.array(0)?, &to.arrow()),
        (Type::Decimal(_, scale), Type::Double) => args.map(|x: i128| to_double(x, *scale)),
        _ if from.is_datetime() && to.is_datetime() => args.try_map(|time: i64| {
            fit(between_times(time, from, to, zone), to).map_err(|_| numbers::overflow(from, to))
        }),
        _ if from.is_integral() && to.is_integral() => {
            args.try_map(|x: i128| fit(x, to).map_err(|_| numbers::overflow(from, to)))
        }
        _ => widen_to_decimal(args.array(0)?, from, to)
            .unwrap_or_else(|| args.try_map(|x: Value| convert(x, from, to, lenient, zone))),
    }
}

/// Returns whether Arrow's own cast gives Spark's result and cannot fail.
fn keeps_values(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        (Void, _) | (Float, Double) => true,
        (Byte | Short | Int | Long, Float | Double) => true,
        (Byte, Short | Int | Long) | (Short, Int | Long) | (Int, Long) => true,
        (Array(from), Array(to)) => keeps_values(from, to),
        (Struct(from), Struct(to)) => from.iter().zip(to).all(|(a, b)| keeps_values(&a.ty, &b.ty)),
        _ => from == to,
    }
}

/// Casts a whole array at once to a decimal type that can hold every value of `from`. Returns
/// `None` for any other cast.
fn widen_to_decimal(array: &dyn Array, from: &Type, to: &Type) -> Option<Result<ArrayRef>> {
    let Type::Decimal(precision, to_scale) = *to else { return None };
    let shift = to_scale.checked_sub(scale(from))?;
    if from.digits()?.0 + shift > precision {
        return None;
    }
    let widen = |x: i128| x.wrapping_mul(ten(shift));
    let values: Vec<_> = match from {
        Type::Int => native::<i32>(array)?.iter().map(|&x| widen(x.into())).collect(),
        Type::Long => native::<i64>(array)?.iter().map(|&x| widen(x.into())).collect(),
        _ => native::<i128>(array)?.iter().map(|&x| widen(x)).collect(),
    };
    Some(primitives(values, array.nulls().cloned(), to))
}

/// Casts one value. With `lenient`, a part of a nested value that cannot be cast becomes NULL.
fn convert<'a>(
    value: Value<'a>,
    from: &Type,
    to: &Type,
    lenient: bool,
    zone: Zone,
) -> Result<Value<'a>> {
    match (value, to) {
        (value, _) if value.is_null() || from == to => Ok(value),
        (value, Type::String) => {
            check_utf8(&value)?;
            Ok(Value::text(text::write(&value, from, Style::Cast, zone)))
        }
        (Value::Text(text), _) => strings::parse(&text, to, zone),
        (Value::List(parts), _) => nested(parts, from, to, lenient, zone).map(Value::List),
        (Value::Whole(time), _) if from.is_datetime() && to.is_datetime() => {
            numbers::within(Some(between_times(time as i64, from, to, zone)), from, to)
        }
        (Value::Whole(value), _) => numbers::from_whole(value, from, to),
        (Value::Boolean(value), _) => numbers::from_whole(value.into(), &Type::Int, to),
        (Value::Real(value), _) => numbers::from_real(value.0, from, to),
        _ => Err(error::mistyped()),
    }
}

/// Casts between two of the types of dates and timestamps.
fn between_times(time: i64, from: &Type, to: &Type, zone: Zone) -> i128 {
    let zone = if *from == Type::Timestamp || *to == Type::Timestamp { zone } else { Zone::UTC };
    match (from, to) {
        (Type::Date, _) => zone.start_of_day(time),
        (_, Type::Date) => zone.split(time).0.into(),
        (Type::Timestamp, _) => zone.local(time.into()),
        _ => zone.instant(time.into()),
    }
}

fn nested<'a>(
    parts: Vec<Value<'a>>,
    from: &Type,
    to: &Type,
    lenient: bool,
    zone: Zone,
) -> Result<Vec<Value<'a>>> {
    let part = |value, from: &Type, to: &Type| match convert(value, from, to, lenient, zone) {
        Err(error) if lenient && error::is_bad_value(&error) => Ok(Value::Null),
        other => other,
    };
    let parts = parts.into_iter();
    match (from, to) {
        (Type::Array(from), Type::Array(to)) => parts.map(|value| part(value, from, to)).collect(),
        (Type::Struct(from), Type::Struct(to)) => parts
            .zip(from)
            .zip(to)
            .map(|((value, from), to)| part(value, &from.ty, &to.ty))
            .collect(),
        (Type::Map(from_key, from_value), Type::Map(to_key, to_value)) => parts
            .map(|entry| {
                let [key, value] = entry.into_list().try_into().map_err(|_| error::mistyped())?;
                let key = convert(key, from_key, to_key, false, zone)?;
                crate::kernels::nested::maps::entry(key, part(value, from_value, to_value)?)
            })
            .collect(),
        _ => Err(error::mistyped()),
    }
}

fn check_utf8(value: &Value) -> Result<()> {
    match value {
        Value::Bytes(bytes) => text::utf8(bytes).map(drop),
        other => other.parts().iter().try_for_each(check_utf8),
    }
}
