//! Multiplies and divides intervals by numbers. Halves of the smallest unit round away from zero.

use arrow::array::ArrayRef;
use arrow::datatypes::i256;
use davy_error::Result;

use crate::error;
use crate::numbers::{Rounding, overflow, scale};
use crate::rows::Args;
use crate::value::Value;

pub fn multiply(args: &Args) -> Result<ArrayRef> {
    let shift = -i32::from(scale(args.arg_type(1)));
    args.try_map(|(interval, factor): (i64, Value)| {
        let product = match factor {
            Value::Whole(factor) => {
                let exact = i256::from(interval).wrapping_mul(factor.into());
                Rounding::HalfUp.quotient(exact, shift, 1)
            }
            Value::Real(factor) => rounded(interval as f64 * factor.0),
            _ => return Ok(None),
        };
        product.map(Some).ok_or_else(|| overflow(args.returns()))
    })
}

pub fn divide(args: &Args) -> Result<ArrayRef> {
    let shift = i32::from(scale(args.arg_type(1)));
    args.try_map(|(interval, divisor): (i64, Value)| {
        if divisor == Value::Whole(0) || divisor == Value::real(0.0) {
            let message = "Division by zero. Use try_divide to get NULL instead";
            return Err(error::bad_value("INTERVAL_DIVIDED_BY_ZERO", message));
        }
        let quotient = match divisor {
            Value::Whole(divisor) => Rounding::HalfUp.quotient(interval, shift, divisor),
            Value::Real(divisor) => rounded(interval as f64 / divisor.0),
            _ => return Ok(None),
        };
        quotient.map(Some).ok_or_else(|| overflow(args.returns()))
    })
}

fn rounded(real: f64) -> Option<i128> {
    real.is_finite().then(|| real.round() as i128)
}
