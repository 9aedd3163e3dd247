//! Exact numbers: their ranges, scales and rounding.

mod digits;

use std::cmp::Ordering;

use arrow::datatypes::{ArrowNativeTypeOp, i256};
use davy_error::{Error, Result};

pub use self::digits::Digits;
use crate::{Type, error};

/// The powers of ten from 10^0 to 10^38.
const TENS: [i128; 39] = {
    let mut tens = [1; 39];
    let mut power = 1;
    while power < tens.len() {
        tens[power] = tens[power - 1] * 10;
        power += 1;
    }
    tens
};

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfEven,
}

impl Rounding {
    /// Returns whether an inexact value rounds away from zero. `half` compares the dropped part
    /// with one half, and `odd` describes the kept part.
    fn grows(self, negative: bool, odd: bool, half: Ordering) -> bool {
        match self {
            Self::Down => false,
            Self::Ceiling => !negative,
            Self::Floor => negative,
            Self::HalfUp => half.is_ge(),
            Self::HalfEven => half.is_gt() || (half.is_eq() && odd),
        }
    }

    /// Divides and rounds, or returns `None` if the divisor is zero. Neither operand may be its
    /// type's smallest value.
    fn divide<T: ArrowNativeTypeOp>(self, dividend: T, divisor: T) -> Option<T> {
        let magnitude = |value: T| if value.is_lt(T::ZERO) { value.neg_wrapping() } else { value };
        let quotient = dividend.div_checked(divisor).ok()?;
        let lost = magnitude(dividend.sub_wrapping(quotient.mul_wrapping(divisor)));
        let negative = dividend.is_lt(T::ZERO) != divisor.is_lt(T::ZERO);
        let odd = self == Self::HalfEven && !quotient.mod_wrapping(T::usize_as(2)).is_zero();
        let half = lost.compare(magnitude(divisor).sub_wrapping(lost));
        Some(match !lost.is_zero() && self.grows(negative, odd, half) {
            true if negative => quotient.sub_wrapping(T::ONE),
            true => quotient.add_wrapping(T::ONE),
            false => quotient,
        })
    }

    /// Returns `dividend * 10^shift / divisor`, rounded, or `None` if the divisor is zero or the
    /// result overflows.
    pub fn quotient(self, dividend: impl Into<i256>, shift: i32, divisor: i128) -> Option<i128> {
        let (dividend, up, down) = (dividend.into(), shift.max(0) as u32, (-shift).max(0) as u32);
        let narrow = |value: i128, power: u32| {
            value.checked_mul(*TENS.get(power as usize)?).filter(|&value| value != i128::MIN)
        };
        match (dividend.to_i128().and_then(|value| narrow(value, up)), narrow(divisor, down)) {
            (Some(dividend), Some(1)) => Some(dividend),
            (Some(dividend), Some(divisor)) => self.divide(dividend, divisor),
            _ => self.divide(widen(dividend, up)?, widen(divisor, down)?)?.to_i128(),
        }
    }
}

/// Returns `10^power`. The power is capped at 38, which no precision or scale exceeds.
#[inline]
pub fn ten(power: u8) -> i128 {
    TENS[usize::from(power).min(TENS.len() - 1)]
}

/// Returns `value * 10^power`, or `None` if it overflows 256 bits.
pub fn widen(value: impl Into<i256>, power: u32) -> Option<i256> {
    value.into().checked_mul(i256::from(10).checked_pow(power)?)
}

/// Returns the number of digits after the point, which is zero for any type but a decimal.
pub fn scale(ty: &Type) -> u8 {
    ty.digits().map_or(0, |(_, scale)| scale)
}

/// Returns `value` if it is in the range of `ty`, and otherwise reports an overflow.
#[inline]
pub fn fit(value: i128, ty: &Type) -> Result<i128> {
    let fits = match ty {
        Type::Byte => i8::try_from(value).is_ok(),
        Type::Short => i16::try_from(value).is_ok(),
        Type::Int | Type::Date | Type::Months(..) => i32::try_from(value).is_ok(),
        Type::Decimal(precision, _) => value.unsigned_abs() < ten(*precision) as u128,
        _ => i64::try_from(value).is_ok(),
    };
    if fits { Ok(value) } else { Err(overflow(ty)) }
}

#[cold]
pub fn overflow(ty: &Type) -> Error {
    let class = match ty {
        Type::Decimal(..) => "NUMERIC_VALUE_OUT_OF_RANGE",
        _ if ty.is_interval() => "INTERVAL_ARITHMETIC_OVERFLOW",
        _ if ty.is_datetime() => "DATETIME_OVERFLOW",
        _ => "ARITHMETIC_OVERFLOW",
    };
    let remedy = "Use a wider type, or a try_ function to get NULL instead";
    error::bad_value(class, format!("The result overflows {}. {remedy}", ty.sql()))
}

/// Truncates a float to a bigint, or returns `None` if it is out of range. As in Java, 2^63 counts
/// as the largest bigint.
pub fn whole(real: f64) -> Option<i64> {
    (real.abs() <= i64::MAX as f64).then_some(real as i64)
}

/// Returns the double that is nearest to a decimal.
#[inline]
pub fn to_double(digits: i128, scale: u8) -> f64 {
    match scale {
        // Both operands are exact, so the quotient is rounded once.
        ..=18 if digits.unsigned_abs() < 1 << 53 => digits as i64 as f64 / ten(scale) as i64 as f64,
        0 => digits as f64,
        _ => Digits::from_decimal(digits, scale).to_float(),
    }
}
