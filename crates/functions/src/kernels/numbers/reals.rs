//! Functions of doubles, with Java's answers at the edges.

use std::f64::consts::LN_2;

use crate::kernels::arithmetic::fast::real;
use crate::rows::Kernels;

pub const KERNELS: Kernels = &[
    ("acos", |args| real(args, f64::acos)),
    ("acosh", |args| args.map(acosh)),
    ("asin", |args| real(args, f64::asin)),
    ("asinh", |args| real(args, f64::asinh)),
    ("atan", |args| real(args, f64::atan)),
    ("atan2", |args| args.map(|(y, x): (f64, f64)| (y + 0.0).atan2(x + 0.0))),
    ("atanh", |args| args.map(|x: f64| 0.5 * (x.ln_1p() - (-x).ln_1p()))),
    ("cbrt", |args| real(args, f64::cbrt)),
    ("cos", |args| real(args, f64::cos)),
    ("cosh", |args| real(args, f64::cosh)),
    ("cot", |args| args.map(|x: f64| 1.0 / x.tan())),
    ("csc", |args| args.map(|x: f64| 1.0 / x.sin())),
    ("degrees", |args| real(args, f64::to_degrees)),
    ("exp", |args| real(args, f64::exp)),
    ("expm1", |args| real(args, f64::exp_m1)),
    ("hypot", |args| args.map(|(x, y): (f64, f64)| x.hypot(y))),
    ("isnan", |args| args.map(|x: Option<f64>| x.is_some_and(f64::is_nan))),
    ("ln", |args| args.map(ln)),
    ("log", |args| args.map(|(base, x): (f64, f64)| Some(ln(x)? / ln(base)?))),
    ("log10", |args| args.map(|x: f64| above(x, 0.0).map(f64::log10))),
    ("log1p", |args| args.map(|x: f64| above(x, -1.0).map(f64::ln_1p))),
    ("log2", |args| args.map(|x: f64| Some(ln(x)? / LN_2))),
    ("pow", |args| args.map(pow)),
    ("radians", |args| real(args, f64::to_radians)),
    ("rint", |args| args.map(f64::round_ties_even)),
    ("sec", |args| args.map(|x: f64| 1.0 / x.cos())),
    ("sign", |args| args.map(|x: f64| if x == 0.0 { x } else { x.signum() })),
    ("sin", |args| real(args, f64::sin)),
    ("sinh", |args| real(args, f64::sinh)),
    ("sqrt", |args| real(args, f64::sqrt)),
    ("tan", |args| real(args, f64::tan)),
    ("tanh", |args| real(args, f64::tanh)),
    ("width_bucket", |args| args.map(width_bucket)),
];

/// Returns `x` if it is above `limit` or NaN. A logarithm outside its domain is NULL, but that of
/// NaN is NaN.
fn above(x: f64, limit: f64) -> Option<f64> {
    (x > limit || x.is_nan()).then_some(x)
}

fn ln(x: f64) -> Option<f64> {
    above(x, 0.0).map(f64::ln)
}

fn acosh(x: f64) -> f64 {
    if x > 1e150 { x.ln() + LN_2 } else { x.acosh() }
}

fn pow((base, power): (f64, f64)) -> f64 {
    if base.abs() == 1.0 && !power.is_finite() { f64::NAN } else { base.powf(power) }
}

fn width_bucket((x, from, to, buckets): (f64, f64, f64, i64)) -> Option<i64> {
    let bounded = from.is_finite() && to.is_finite() && from != to;
    if !bounded || x.is_nan() || !(1..i64::MAX).contains(&buckets) {
        return None;
    }
    let (x, from, to) = if from < to { (x, from, to) } else { (-x, -from, -to) };
    Some(match x {
        _ if x < from => 0,
        _ if x >= to => buckets + 1,
        _ => ((buckets as f64 * (x - from) / (to - from)) as i64).saturating_add(1),
    })
}
