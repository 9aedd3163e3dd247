//! Functions of an integer's bits and digits.

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::numbers::overflow;
use crate::rows::{Args, Kernels};
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("bin", |args| args.map(|x: i64| format!("{x:b}"))),
    ("bit_count", |args| args.map(|x: i64| i64::from(x.count_ones()))),
    ("bit_get", bit_get),
    ("bit_not", |args| args.map(|x: i64| !x)),
    ("conv", |args| args.try_map(conv)),
    ("factorial", |args| {
        args.map(|n: i64| (0..=20).contains(&n).then(|| (1..=n).product::<i64>()))
    }),
    ("hex_of_integer", |args| args.map(|x: i64| format!("{x:X}"))),
    ("shiftleft", |args| shift(args, i32::wrapping_shl, i64::wrapping_shl)),
    ("shiftright", |args| shift(args, i32::wrapping_shr, i64::wrapping_shr)),
    ("shiftrightunsigned", |args| {
        let narrow = |x, by| (x as u32).wrapping_shr(by) as i32;
        shift(args, narrow, |x, by| (x as u64).wrapping_shr(by) as i64)
    }),
];

fn shift(args: &Args, narrow: fn(i32, u32) -> i32, wide: fn(i64, u32) -> i64) -> Result<ArrayRef> {
    args.map(|(x, by): (i64, i64)| match args.returns() {
        Type::Long => wide(x, by as u32),
        _ => narrow(x as i32, by as u32).into(),
    })
}

fn bit_get(args: &Args) -> Result<ArrayRef> {
    let bits = 8 * args.arg_type(0).arrow().primitive_width().unwrap_or(0) as i64;
    args.try_map(|(x, place): (i64, i64)| {
        if !(0..bits).contains(&place) {
            let message = format!("The position of a bit must be in [0, {bits}), not {place}");
            return Err(error::bad_value("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", message));
        }
        Ok(x >> place & 1)
    })
}

/// Converts digits between bases, in 64 unsigned bits. A negative target base prints them as
/// signed.
fn conv((text, from, to): (&str, i64, i64)) -> Result<Option<String>> {
    let text = text.trim_matches(' ');
    if !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) || text.is_empty() {
        return Ok(None);
    }
    let magnitude = text.strip_prefix('-');
    let mut digits = magnitude.unwrap_or(text).chars().map_while(|c| c.to_digit(from as u32));
    let value = digits
        .try_fold(0_u64, |value, digit| value.checked_mul(from as u64)?.checked_add(digit.into()))
        .ok_or_else(|| overflow(&Type::Long))?;
    let (minus, top_bit) = (magnitude.is_some(), (value as i64) < 0);
    let (sign, value) = match to > 0 {
        true if minus && top_bit => ("", u64::MAX),
        true if minus => ("", value.wrapping_neg()),
        false if top_bit => ("-", value.wrapping_neg()),
        false if minus => ("-", value),
        _ => ("", value),
    };
    Ok(Some(format!("{sign}{}", in_base(value, to.unsigned_abs()))))
}

fn in_base(value: u64, base: u64) -> String {
    let mut text = if value < base { String::new() } else { in_base(value / base, base) };
    text.extend(char::from_digit((value % base) as u32, 36).map(|c| c.to_ascii_uppercase()));
    text
}
