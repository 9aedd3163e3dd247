//! The arithmetic operators. Overflow and division by zero are errors.

mod decimals;
pub mod fast;
mod intervals;
pub mod sums;

use std::ops::{Add, Mul, Rem, Sub};

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::rows::{Args, Kernels};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("add", add),
    ("subtract", subtract),
    ("multiply", multiply),
    ("divide", divide),
    ("div", div),
    ("remainder", |args| modulo(args, false)),
    ("pmod", |args| modulo(args, true)),
    ("negative", |args| signed(args, |x| -x, negate)),
    ("abs", |args| signed(args, f64::abs, |x| if x < 0 { negate(x) } else { x })),
];

/// Applies an operator to two values of one type that is not a decimal. The exact answer of two
/// 64-bit operands always fits in 128 bits.
macro_rules! same_type {
    ($args:ident, $exact:ident, $overflowing:ident) => {{
        let answer = match $args.returns() {
            Type::Float => fast::binary($args, |a: f32, b| (a.$exact(b), false)),
            Type::Double => fast::binary($args, |a: f64, b| (a.$exact(b), false)),
            Type::Int => fast::binary($args, i32::$overflowing),
            Type::Long => fast::binary($args, i64::$overflowing),
            _ => None,
        };
        answer.unwrap_or_else(|| $args.map(|(a, b): (i64, i64)| i128::from(a).$exact(b as i128)))
    }};
}

fn add(args: &Args) -> Result<ArrayRef> {
    match args.returns() {
        Type::Decimal(..) => decimals::add::<false>(args),
        _ => same_type!(args, add, overflowing_add),
    }
}

fn subtract(args: &Args) -> Result<ArrayRef> {
    match args.returns() {
        Type::Decimal(..) => decimals::add::<true>(args),
        _ => same_type!(args, sub, overflowing_sub),
    }
}

fn multiply(args: &Args) -> Result<ArrayRef> {
    match args.returns() {
        Type::Decimal(..) => decimals::multiply(args),
        ty if ty.is_interval() => intervals::multiply(args),
        _ => same_type!(args, mul, overflowing_mul),
    }
}

fn divide(args: &Args) -> Result<ArrayRef> {
    match args.returns() {
        Type::Decimal(..) => decimals::divide(args),
        ty if ty.is_interval() => intervals::divide(args),
        _ if args.arg_type(0).is_interval() => {
            args.try_map(|(a, b): (i64, i64)| Ok(a as f64 / divisor(b)? as f64))
        }
        _ => fast::binary(args, |a: f64, b| (a / b, b == 0.0))
            .unwrap_or_else(|| args.try_map(|(a, b): (f64, f64)| Ok(a / divisor(b)?))),
    }
}

fn div(args: &Args) -> Result<ArrayRef> {
    match args.arg_type(0) {
        Type::Decimal(..) => decimals::div(args),
        _ => args.try_map(|(a, b): (i64, i64)| {
            Ok(a.checked_div(divisor(b)?).map_or(-i128::from(a), i128::from))
        }),
    }
}

/// Computes remainders. With `positive`, the divisor is added to a negative one, as `pmod` does.
fn modulo(args: &Args, positive: bool) -> Result<ArrayRef> {
    match args.returns() {
        Type::Decimal(..) => decimals::modulo(args, positive),
        Type::Float => args.try_map(|(a, b): (f32, f32)| {
            remainder(a, b, positive, Rem::rem, Add::add).map(f64::from)
        }),
        Type::Double => {
            args.try_map(|(a, b): (f64, f64)| remainder(a, b, positive, Rem::rem, Add::add))
        }
        // Java's sum wraps at the width of an int.
        Type::Int => args.try_map(|(a, b): (i64, i64)| {
            let (a, b) = (a as i32, b as i32);
            remainder(a, b, positive, i32::wrapping_rem, i32::wrapping_add).map(i64::from)
        }),
        _ => args.try_map(|(a, b): (i64, i64)| {
            remainder(a, b, positive, i64::wrapping_rem, i64::wrapping_add)
        }),
    }
}

fn remainder<T: Copy + Default + PartialOrd>(
    a: T,
    b: T,
    positive: bool,
    rem: impl Fn(T, T) -> T,
    add: impl Fn(T, T) -> T,
) -> Result<T> {
    if b == T::default() {
        let message = "Remainder by zero. Use try_mod to get NULL instead";
        return Err(error::bad_value("REMAINDER_BY_ZERO", message));
    }
    let left = rem(a, b);
    Ok(if positive && left < T::default() { rem(add(left, b), b) } else { left })
}

fn divisor<T: Default + PartialEq>(value: T) -> Result<T> {
    if value == T::default() {
        let message = "Division by zero. Use try_divide to get NULL instead";
        return Err(error::bad_value("DIVIDE_BY_ZERO", message));
    }
    Ok(value)
}

fn signed(args: &Args, real: impl Fn(f64) -> f64, exact: fn(i128) -> i128) -> Result<ArrayRef> {
    if *args.returns() == Type::Double {
        return fast::real(args, real);
    }
    if args.returns().is_floating() {
        return args.map(|x: Value| x.as_real().map(&real));
    }
    args.map(exact)
}

fn negate(x: i128) -> i128 {
    decimals::to_34_digits(x).wrapping_neg()
}
