//! The last step of an exact sum or mean. The sum is a decimal of 128 bits, in which the smallest
//! value marks an overflow, or of 256 bits.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Decimal128Type, Decimal256Type};
use davy_error::Result;

use crate::numbers::{Rounding, fit, overflow, scale};
use crate::rows::{Args, Kernels};
use crate::{Type, error};

pub const KERNELS: Kernels = &[("decimal_check", check), ("decimal_mean", mean)];

fn check(args: &Args) -> Result<ArrayRef> {
    let arrays = narrowed(args);
    Args::new(args.call, &arrays, args.rows).try_map(|sum: i128| within(sum, args.returns()))
}

fn mean(args: &Args) -> Result<ArrayRef> {
    let shift = i32::from(scale(args.returns())) - i32::from(scale(args.arg_type(0)));
    let arrays = narrowed(args);
    Args::new(args.call, &arrays, args.rows).try_map(|(sum, count): (i128, i128)| {
        if count == 0 {
            return Ok(None);
        }
        // Spark holds the sum of intervals in an interval.
        let holder = if args.returns().is_interval() { args.returns() } else { args.arg_type(0) };
        let mean = Rounding::HalfUp.quotient(within(sum, holder)?, shift, count);
        mean.map(Some).ok_or_else(|| overflow(args.returns()))
    })
}

/// Returns the arguments with the sum narrowed to 128 bits. A sum that does not fit becomes the
/// overflow mark.
fn narrowed(args: &Args) -> Vec<ArrayRef> {
    let narrow = |array: &ArrayRef| match array.as_primitive_opt::<Decimal256Type>() {
        Some(wide) => {
            Arc::new(wide.unary::<_, Decimal128Type>(|sum| sum.to_i128().unwrap_or(i128::MIN)))
        }
        None => array.clone(),
    };
    args.arrays.iter().map(narrow).collect()
}

fn within(sum: i128, ty: &Type) -> Result<i128> {
    fit(sum, ty).map_err(|_| {
        let remedy = "Use try_sum or try_avg to get NULL instead";
        error::bad_value("ARITHMETIC_OVERFLOW", format!("The sum overflows {}. {remedy}", ty.sql()))
    })
}
