//! Literals.

use datafusion::common::ScalarValue;
use davy_error::{Result, invalid, unsupported};
use davy_functions::{Call, MAX_DIGITS, NamedZone, Type};

use super::{Node, from_units, parse_type};
use crate::sqlparser::ast::Value;

pub fn value(value: &Value) -> Result<Node> {
    Ok(match value {
        Value::Null => Node::Literal(ScalarValue::Null, Type::Void),
        Value::Boolean(value) => Node::Literal((*value).into(), Type::Boolean),
        Value::SingleQuotedString(text) => Node::string(text),
        Value::Placeholder(marker) => Node::Parameter(marker[1..].to_owned()),
        Value::Number(text, _) => match number(&text.to_uppercase()) {
            Some(number) => number,
            None => invalid!(
                class = "INVALID_NUMERIC_LITERAL_RANGE",
                "{text} is not a number of its type."
            ),
        },
        Value::HexStringLiteral(digits) => match hex::decode("0".repeat(digits.len() % 2) + digits)
        {
            Ok(bytes) => Node::Literal(ScalarValue::Binary(Some(bytes)), Type::Binary),
            Err(_) => invalid!(class = "INVALID_TYPED_LITERAL", "X'{digits}' is not hexadecimal."),
        },
        other => unsupported!("the literal {other}"),
    })
}

/// A literal such as `DATE '2020-01-02'`.
pub fn typed(of: &str, text: &str) -> Result<Node> {
    if of == "interval" {
        return from_units(text);
    }
    let of = parse_type(of)?;
    let value = typed_value(&of, text, &NamedZone::default())?;
    Ok(if of == Type::Timestamp {
        Node::Timestamp(text.to_owned())
    } else {
        Node::Literal(value, of)
    })
}

/// The value of such a literal is what a cast of its text gives.
pub fn typed_value(of: &Type, text: &str, zone: &NamedZone) -> Result<ScalarValue> {
    let cast = Call::new("cast", vec![Type::String], of.clone()).in_zone(zone);
    match cast.run(&[ScalarValue::Utf8View(Some(text.to_owned())).to_array()?], 1) {
        Ok(value) => Ok(ScalarValue::try_from_array(&value, 0)?),
        Err(_) => {
            invalid!(class = "INVALID_TYPED_LITERAL", "'{text}' is not a valid {}.", of.sql())
        }
    }
}

fn number(text: &str) -> Option<Node> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let long = || digits.parse().ok().map(Node::long);
    let double = || {
        Some(Node::Literal(
            digits.parse().ok().filter(|x: &f64| x.is_finite())?.into(),
            Type::Double,
        ))
    };
    match &text[digits.len()..] {
        "Y" => Some(Node::Literal(digits.parse::<i8>().ok()?.into(), Type::Byte)),
        "S" => Some(Node::Literal(digits.parse::<i16>().ok()?.into(), Type::Short)),
        "L" => long(),
        "F" => Some(Node::Literal(
            digits.parse().ok().filter(|x: &f32| x.is_finite())?.into(),
            Type::Float,
        )),
        "D" => double(),
        "BD" => decimal(digits),
        "" if digits.contains('E') => double(),
        "" => {
            let int = digits.parse::<i32>().ok().map(|int| Node::Literal(int.into(), Type::Int));
            int.or_else(long).or_else(|| decimal(digits))
        }
        _ => None,
    }
}

fn decimal(text: &str) -> Option<Node> {
    let (digits, exponent) = text.split_once('E').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let shift = 10_i128.checked_pow((-scale).max(0) as u32)?;
    let unscaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(shift)?;
    let scale = u8::try_from(scale.max(0)).ok()?;
    let precision = scale.max(unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1);
    let value = ScalarValue::Decimal128(Some(unscaled), precision, scale as i8);
    (precision <= MAX_DIGITS).then_some(Node::Literal(value, Type::Decimal(precision, scale)))
}
