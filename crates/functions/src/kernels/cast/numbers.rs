//! Casts between numbers, booleans, timestamps and intervals.

use arrow::datatypes::i256;
use davy_error::{Error, Result};

use crate::numbers::{Digits, Rounding, fit, scale, to_double, whole};
use crate::time::{SECOND, intervals};
use crate::value::Value;
use crate::{Type, Unit, error};

pub fn from_whole(value: i128, from: &Type, to: &Type) -> Result<Value<'static>> {
    match *from {
        Type::Timestamp if to.is_integral() => {
            within(Some(value.div_euclid(SECOND.into())), from, to)
        }
        Type::Timestamp => from_real(value as f64 / SECOND as f64, from, to),
        Type::Months(_, unit) | Type::Duration(_, unit) => match *to {
            Type::Duration(_, Unit::Second) => Ok(Value::Whole(value)),
            Type::Months(_, unit) | Type::Duration(_, unit) => {
                Ok(Value::Whole(value - value % intervals::length(unit)))
            }
            _ if unit == Unit::Second => from_exact(value, 6, from, to),
            _ => from_exact(value / intervals::length(unit), 0, from, to),
        },
        _ => from_exact(value, scale(from), from, to),
    }
}

fn from_exact(digits: i128, scale: u8, from: &Type, to: &Type) -> Result<Value<'static>> {
    let shift = -i32::from(scale);
    let whole = match *to {
        Type::Boolean => return Ok(Value::Boolean(digits != 0)),
        Type::Double => return Ok(Value::real(to_double(digits, scale))),
        Type::Float => {
            return Ok(Value::real(Digits::from_decimal(digits, scale).to_float::<f32>().into()));
        }
        Type::Decimal(_, scale) => Rounding::HalfUp.quotient(digits, shift + i32::from(scale), 1),
        Type::Timestamp if from.is_integral() => {
            Some((digits as i64).saturating_mul(SECOND).into())
        }
        Type::Timestamp => Rounding::Down.quotient(digits, shift + 6, 1),
        Type::Months(_, unit) | Type::Duration(_, unit) => {
            let exact = i256::from(digits).wrapping_mul(intervals::length(unit).into());
            Rounding::HalfUp.quotient(exact, shift, 1)
        }
        _ => Rounding::Down.quotient(digits, shift, 1),
    };
    within(whole, from, to)
}

pub fn from_real(value: f64, from: &Type, to: &Type) -> Result<Value<'static>> {
    match *to {
        Type::Boolean => Ok(Value::Boolean(value != 0.0)),
        Type::Float => Ok(Value::real((value as f32).into())),
        Type::Double => Ok(Value::real(value)),
        Type::Decimal(..) if !value.is_finite() => Ok(Value::Null),
        Type::Decimal(_, scale) => within(Digits::from_double(value).into_decimal(scale), from, to),
        Type::Timestamp if !value.is_finite() => {
            Err(super::strings::malformed(&crate::text::real(value, from), to))
        }
        Type::Timestamp => within(whole(value * SECOND as f64).map(i128::from), from, to),
        _ => within(whole(value).map(i128::from), from, to),
    }
}

/// Returns `value` if it is in the range of `to`. Otherwise, or if it is `None`, reports an
/// overflow.
pub fn within(value: Option<i128>, from: &Type, to: &Type) -> Result<Value<'static>> {
    value.and_then(|value| fit(value, to).ok()).map(Value::Whole).ok_or_else(|| overflow(from, to))
}

pub fn overflow(from: &Type, to: &Type) -> Error {
    let class = match to {
        Type::Decimal(..) => "NUMERIC_VALUE_OUT_OF_RANGE",
        _ => "CAST_OVERFLOW",
    };
    let problem = format!("A value of {} overflows {}", from.sql(), to.sql());
    error::bad_value(class, format!("{problem}. Use try_cast to get NULL instead"))
}
