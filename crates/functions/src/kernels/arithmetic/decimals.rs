//! Arithmetic on decimals of any two types: the exact answer, rounded once to the result's scale.

use arrow::array::ArrayRef;
use arrow::datatypes::i256;
use davy_error::Result;

use super::{divisor, fast, remainder};
use crate::numbers::{Rounding, overflow, scale, ten, widen};
use crate::rows::Args;
use crate::{MAX_DIGITS, Type};

pub fn add<const SUBTRACT: bool>(args: &Args) -> Result<ArrayRef> {
    fast_add::<SUBTRACT>(args).unwrap_or_else(|| {
        aligned(args, |a, b| Ok(if SUBTRACT { a.wrapping_sub(b) } else { a.wrapping_add(b) }))
    })
}

fn fast_add<const SUBTRACT: bool>(args: &Args) -> Option<Result<ArrayRef>> {
    let [(left, left_scale), (right, right_scale), (precision, scale)] = digits(args)?;
    let (left_shift, right_shift) =
        (scale.checked_sub(left_scale)?, scale.checked_sub(right_scale)?);
    let (left_unit, right_unit) = (ten(left_shift), ten(right_shift));
    let sum = |a: i128, b: i128| if SUBTRACT { a.wrapping_sub(b) } else { a.wrapping_add(b) };
    if (left + left_shift).max(right + right_shift) < precision {
        return match (left_shift, right_shift) {
            (0, 0) => fast::binary(args, |a, b| (sum(a, b), false)),
            (0, _) => fast::binary(args, |a, b: i128| (sum(a, b.wrapping_mul(right_unit)), false)),
            (_, 0) => fast::binary(args, |a: i128, b| (sum(a.wrapping_mul(left_unit), b), false)),
            _ => None,
        };
    }
    // Two terms of less than 2^63 * 10^18 have a sum of at most 38 digits.
    if precision < MAX_DIGITS || left_shift.max(right_shift) > 18 {
        return None;
    }
    fast::binary(args, |a, b| {
        (sum(short_product(a, left_unit), short_product(b, right_unit)), is_long(a) | is_long(b))
    })
}

pub fn multiply(args: &Args) -> Result<ArrayRef> {
    fast_multiply(args).unwrap_or_else(|| {
        let exact_scale = scale(args.arg_type(0)) + scale(args.arg_type(1));
        args.try_map(|(a, b): (i128, i128)| {
            rescale(i256::from(a).wrapping_mul(b.into()), exact_scale, args.returns())
        })
    })
}

fn fast_multiply(args: &Args) -> Option<Result<ArrayRef>> {
    let [(left, left_scale), (right, right_scale), (precision, scale)] = digits(args)?;
    match (left, right) {
        _ if scale != left_scale + right_scale || precision < MAX_DIGITS.min(left + right) => None,
        (..=18, ..=18) => fast::binary(args, |a, b| (short_product(a, b), false)),
        _ if left + right <= precision => {
            fast::binary(args, |a: i128, b| (a.wrapping_mul(b), false))
        }
        // A product of 64-bit factors has at most 38 digits.
        _ => fast::binary(args, |a, b| (short_product(a, b), is_long(a) | is_long(b))),
    }
}

pub fn divide(args: &Args) -> Result<ArrayRef> {
    let [left, right, result] =
        [args.arg_type(0), args.arg_type(1), args.returns()].map(scale).map(i32::from);
    args.try_map(|(a, b): (i128, i128)| {
        let quotient = Rounding::HalfUp.quotient(a, result + right - left, divisor(b)?);
        quotient.ok_or_else(|| overflow(args.returns()))
    })
}

/// Divides to a bigint. Like Spark, it keeps the low 64 bits of a quotient that is too large.
pub fn div(args: &Args) -> Result<ArrayRef> {
    args.try_map(|pair: (i128, i128)| {
        let (a, b) = align(args, pair)?;
        let quotient = a.wrapping_div(divisor(b)?).to_i128();
        let quotient = quotient.filter(|value| value.unsigned_abs() < ten(MAX_DIGITS) as u128);
        Ok(quotient.ok_or_else(|| overflow(args.returns()))? as i64)
    })
}

pub fn modulo(args: &Args, positive: bool) -> Result<ArrayRef> {
    aligned(args, |a, b| remainder(a, b, positive, i256::wrapping_rem, i256::wrapping_add))
}

/// Rounds to 34 digits, as Spark does when it negates a decimal in Java's DECIMAL128 context.
pub fn to_34_digits(value: i128) -> i128 {
    if value.unsigned_abs() < ten(34) as u128 {
        return value;
    }
    let unit = ten(value.unsigned_abs().ilog10() as u8 - 33);
    Rounding::HalfEven.quotient(value, 0, unit).map_or(value, |units| units.saturating_mul(unit))
}

/// Applies `operator` to the operands at the larger of their scales.
fn aligned(args: &Args, operator: impl Fn(i256, i256) -> Result<i256>) -> Result<ArrayRef> {
    let common = scale(args.arg_type(0)).max(scale(args.arg_type(1)));
    args.try_map(|pair: (i128, i128)| {
        let (a, b) = align(args, pair)?;
        rescale(operator(a, b)?, common, args.returns())
    })
}

/// Brings both operands to the larger of their scales. Each then has at most 76 digits, so their
/// sum also fits in 256 bits.
fn align(args: &Args, (a, b): (i128, i128)) -> Result<(i256, i256)> {
    let (left, right) = (scale(args.arg_type(0)), scale(args.arg_type(1)));
    let a = widen(a, right.saturating_sub(left).into());
    a.zip(widen(b, left.saturating_sub(right).into())).ok_or_else(|| overflow(args.returns()))
}

fn rescale(value: i256, from: u8, to: &Type) -> Result<i128> {
    let shift = i32::from(scale(to)) - i32::from(from);
    Rounding::HalfUp.quotient(value, shift, 1).ok_or_else(|| overflow(to))
}

/// Returns the precision and scale of the two operands and of the result.
fn digits(args: &Args) -> Option<[(u8, u8); 3]> {
    Some([args.arg_type(0).digits()?, args.arg_type(1).digits()?, args.returns().digits()?])
}

/// Multiplies the low 64 bits of each factor. The product is exact unless a factor [`is_long`].
#[inline]
fn short_product(a: i128, b: i128) -> i128 {
    i128::from(a as i64).wrapping_mul(i128::from(b as i64))
}

#[inline]
fn is_long(value: i128) -> bool {
    i128::from(value as i64) != value
}
