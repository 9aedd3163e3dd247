//! Writes values as text, as Spark does.

use arrow::array::Array;
use davy_error::Result;

use crate::numbers::Digits;
use crate::time::{intervals, iso};
use crate::value::Value;
use crate::{Type, Zone, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As `CAST(… AS STRING)` gives a value.
    Cast,
    /// As `show()` prints one.
    Show,
    /// As `Show`, but outside UTC a timestamp has its offset, so that it reads back the same.
    Exact,
}

/// Writes one value of a column that is laid out as `ty.arrow()` or `ty.exported()`. Returns `None`
/// for NULL.
pub fn text(column: &dyn Array, ty: &Type, row: usize, style: Style, zone: Zone) -> Option<String> {
    Value::at(column, row).ok()?.present().map(|value| write(&value, ty, style, zone))
}

/// Writes a value. Bytes that are not UTF-8 become replacement characters.
pub fn write(value: &Value, ty: &Type, style: Style, zone: Zone) -> String {
    match value {
        Value::Null if style != Style::Cast => "NULL".into(),
        Value::Null => "null".into(),
        Value::Boolean(value) => value.to_string(),
        Value::Whole(time) if *ty == Type::Timestamp => match style {
            Style::Exact if zone != Zone::UTC => iso::write_with_offset(*time as i64, zone),
            _ => iso::write_timestamp(*time as i64, zone),
        },
        Value::Whole(value) => whole(*value, ty),
        Value::Real(value) => real(value.0, ty),
        Value::Text(text) => text.to_string(),
        Value::Bytes(bytes) if style == Style::Cast => String::from_utf8_lossy(bytes).into(),
        Value::Bytes(bytes) => {
            format!("[{}]", join(bytes.iter().map(|byte| format!("{byte:02X}")), " "))
        }
        Value::List(parts) => nested(parts, ty, style, zone),
    }
}

pub fn real(value: f64, ty: &Type) -> String {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ if *ty == Type::Float => Digits::from_float(value as f32).java(),
        // Here Java's digits and layout are also Rust's.
        _ if (1e-3..1e7).contains(&value.abs()) => format!("{value:?}"),
        _ => Digits::from_double(value).java(),
    }
}

/// Writes a decimal as Java's `BigDecimal` does: with an exponent if it is very small.
pub fn big_decimal(value: i128, scale: u8) -> String {
    let length = value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8;
    match i32::from(length) - i32::from(scale) {
        -6.. => decimal(value, scale),
        exponent => format!("{}E{exponent}", decimal(value, length)),
    }
}

/// Checks that bytes are UTF-8. Spark's strings may hold any bytes, but Arrow's may not.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| error::unsupported("A string that is not valid UTF-8"))
}

pub fn join(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}

fn whole(value: i128, ty: &Type) -> String {
    match *ty {
        Type::Decimal(_, scale) => decimal(value, scale),
        Type::Date => iso::write_date(value as i64),
        Type::TimestampNtz => iso::write_timestamp(value as i64, Zone::UTC),
        Type::Months(from, to) | Type::Duration(from, to) => intervals::write(value, from, to),
        _ => value.to_string(),
    }
}

fn decimal(value: i128, scale: u8) -> String {
    let (sign, scale) = (if value < 0 { "-" } else { "" }, usize::from(scale));
    let mut text = format!("{sign}{:01$}", value.unsigned_abs(), scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    text
}

fn nested(parts: &[Value], ty: &Type, style: Style, zone: Zone) -> String {
    let write = |(value, ty)| write(value, ty, style, zone);
    match ty {
        Type::Array(element) => {
            format!("[{}]", join(parts.iter().map(|part| write((part, element))), ", "))
        }
        Type::Map(key, value) => {
            let pairs = parts.iter().map(|entry| entry.parts().iter().zip([&**key, &**value]));
            format!("{{{}}}", join(pairs.map(|pair| join(pair.map(write), " -> ")), ", "))
        }
        _ => {
            let types = ty.members().unwrap_or_default().iter().map(|member| &member.ty);
            format!("{{{}}}", join(parts.iter().zip(types).map(write), ", "))
        }
    }
}
