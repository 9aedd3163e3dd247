//! Rounding to a number of places.

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::Type;
use crate::numbers::{Digits, Rounding, overflow, scale, ten, whole};
use crate::rows::{Args, Kernels};
use crate::value::Value;

pub const KERNELS: Kernels = &[
    ("round", |args| to_places(args, Rounding::HalfUp)),
    ("bround", |args| to_places(args, Rounding::HalfEven)),
    ("ceil_to", |args| to_places(args, Rounding::Ceiling)),
    ("floor_to", |args| to_places(args, Rounding::Floor)),
    ("ceil", |args| to_whole(args, Rounding::Ceiling, f64::ceil)),
    ("floor", |args| to_whole(args, Rounding::Floor, f64::floor)),
];

fn to_places(args: &Args, rounding: Rounding) -> Result<ArrayRef> {
    if args.arg_type(0).is_floating() {
        return args.map(|(x, places): (Value, i64)| Some(real(x.as_real()?, places, rounding)));
    }
    args.try_map(|(x, places): (i128, i64)| {
        exact(x, places, rounding, args.arg_type(0), args.returns())
    })
}

fn to_whole(args: &Args, rounding: Rounding, round: fn(f64) -> f64) -> Result<ArrayRef> {
    if !args.arg_type(0).is_floating() {
        return args.try_map(|x: i128| exact(x, 0, rounding, args.arg_type(0), args.returns()));
    }
    args.try_map(|x: Value| match x.as_real() {
        Some(x) if x.is_nan() => Ok(Some(0)),
        Some(x) => whole(round(x)).map(Some).ok_or_else(|| overflow(&Type::Long)),
        None => Ok(None),
    })
}

fn exact(x: i128, places: i64, rounding: Rounding, from: &Type, to: &Type) -> Result<i128> {
    let (from_scale, to_scale) = (i64::from(scale(from)), i64::from(scale(to)));
    // A unit of 10^39 is more than twice any value, so that any larger unit acts as it does.
    let places = places.clamp(-39, from_scale);
    rounding
        .quotient(x, (places - from_scale).max(-39) as i32, 1)
        .and_then(|units| rounding.quotient(units, (to_scale - places) as i32, 1))
        .ok_or_else(|| overflow(to))
}

/// Rounds the digits that `x` is printed with, so that 1.005 is a tie. A zero has no sign.
fn real(x: f64, places: i64, rounding: Rounding) -> f64 {
    if !x.is_finite() {
        return x;
    }
    if let (0..=15, Rounding::HalfUp | Rounding::HalfEven) = (places, rounding) {
        // Far from a tie, the error of this product cannot change the nearest integer.
        let unit = ten(places as u8) as f64;
        let scaled = x * unit;
        if scaled.abs() < 1e11 && (scaled - scaled.round()).abs() < 0.499 {
            return scaled.round() / unit + 0.0;
        }
    }
    Digits::from_double(x).rounded(places, rounding).to_float::<f64>() + 0.0
}
