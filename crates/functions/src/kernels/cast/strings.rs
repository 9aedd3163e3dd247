//! Casts from strings.

use std::str::FromStr;

use davy_error::{Error, Result};

use super::numbers::within;
use crate::numbers::{Digits, fit};
use crate::scanner::Scanner;
use crate::time::{intervals, iso};
use crate::value::Value;
use crate::{Type, Zone, error};

pub fn parse(text: &str, to: &Type, zone: Zone) -> Result<Value<'static>> {
    let whole = |value: Option<i128>| fit(value?, to).ok().map(Value::Whole);
    // Java's parsers of fractions trim a little less than Spark's own parsers do.
    let number = text.trim_matches(|c| c <= ' ');
    let value = match *to {
        Type::String => Some(Value::text(text.to_owned())),
        Type::Binary => Some(Value::Bytes(text.as_bytes().to_vec().into())),
        Type::Boolean => boolean(Scanner::trimmed(text).rest).map(Value::Boolean),
        Type::Float => real::<f32>(number).map(Value::real),
        Type::Double => real::<f64>(number).map(Value::real),
        Type::Decimal(_, scale) => Digits::parse(number)
            .map(|digits| within(digits.into_decimal(scale), &Type::String, to))
            .transpose()?,
        Type::Date => whole(iso::parse_date(text).map(i128::from)),
        Type::Timestamp => whole(iso::parse_timestamp(text, Some(zone))?),
        Type::TimestampNtz => whole(iso::parse_timestamp(text, None)?),
        Type::Months(from, to) | Type::Duration(from, to) => {
            whole(intervals::parse(text, from, to))
        }
        _ => whole(Scanner::trimmed(text).rest.parse::<i64>().ok().map(i128::from)),
    };
    value.ok_or_else(|| malformed(text, to))
}

pub fn malformed(text: &str, to: &Type) -> Error {
    let remedy = "Correct it, or use try_cast to get NULL instead";
    let message = format!("The value '{text:.100}' cannot be cast to {}. {remedy}", to.sql());
    error::bad_value("CAST_INVALID_INPUT", message).with_target_type(to.sql())
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn real<T: FromStr + Into<f64>>(text: &str) -> Option<f64> {
    if let Ok(value) = text.parse::<T>() {
        let value: f64 = value.into();
        let signed_nan = value.is_nan() && text.starts_with(['+', '-']);
        return (!signed_nan || text.ends_with("NaN"))
            .then(|| if value.is_nan() { f64::NAN } else { value });
    }
    // Java also takes a suffix that names the type, and hexadecimal.
    let bare = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    let decimal = bare.parse::<T>().ok().filter(|_| !bare.ends_with(char::is_alphabetic));
    decimal.map(T::into).or_else(|| hexadecimal(bare))
}

/// Reads a number such as `0x1.8p3`.
fn hexadecimal(text: &str) -> Option<f64> {
    let mut text = Scanner::new(text);
    let sign = text.sign() as f64;
    text.eat_any_case("0x").then_some(())?;
    let whole = text.take_while(|c| c.is_ascii_hexdigit());
    let fraction = if text.eat(".") { text.take_while(|c| c.is_ascii_hexdigit()) } else { "" };
    text.eat_any_case("p").then_some(())?;
    let power = text.sign() * text.number(1, 9)? - 4 * fraction.len() as i64;
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    // Each half of the power is a finite double, though the whole may not be.
    let power = power.clamp(-2000, 2000) as i32;
    text.is_done().then(|| sign * mantissa * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2))
}
