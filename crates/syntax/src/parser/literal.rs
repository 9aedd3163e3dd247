//! Literals, with the types that Spark gives them.

use arrow::array::BinaryArray;
use arrow::datatypes::{Decimal128Type, Float32Type, Int8Type, Int16Type};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{MAX_DIGITS, NamedZone, Type};
use sqlparser::ast::Value;

use super::{parse_interval, parse_type};
use crate::{Literal, Node};

pub fn value(value: &Value) -> Result<Node> {
    Ok(match value {
        Value::Null => Literal::null(Type::Void).into(),
        Value::Boolean(value) => Node::boolean(*value),
        Value::SingleQuotedString(text) => Node::string(text),
        Value::Placeholder(marker) => Node::Parameter(marker[1..].to_owned()),
        Value::Number(text, _) => match number(&text.to_uppercase()) {
            Some(number) => number.into(),
            None => invalid!(
                class = "INVALID_NUMERIC_LITERAL_RANGE",
                "{text} is not a number of its type."
            ),
        },
        Value::HexStringLiteral(digits) => match hex::decode("0".repeat(digits.len() % 2) + digits)
        {
            Ok(bytes) => {
                Literal::from_array(&BinaryArray::from_vec(vec![&bytes]), 0, Type::Binary)?.into()
            }
            Err(_) => invalid!(class = "INVALID_TYPED_LITERAL", "X'{digits}' is not hexadecimal."),
        },
        other => unsupported!("the literal {other}"),
    })
}

/// Converts a literal such as `DATE '2020-01-02'`.
pub fn typed(ty: &str, text: &str) -> Result<Node> {
    if ty == "interval" {
        return parse_interval(text).map(Node::from);
    }
    let value = Literal::parse(text, parse_type(ty)?, &NamedZone::default())?;
    Ok(if *value.ty() == Type::Timestamp { Node::Timestamp(text.to_owned()) } else { value.into() })
}

/// Returns `None` if the number is outside the range of the type that its suffix names.
fn number(text: &str) -> Option<Literal> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let long = || digits.parse().ok().map(Literal::long);
    let double = || digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Literal::double);
    match &text[digits.len()..] {
        "Y" => Some(Literal::primitive::<Int8Type>(digits.parse().ok()?, Type::Byte)),
        "S" => Some(Literal::primitive::<Int16Type>(digits.parse().ok()?, Type::Short)),
        "L" => long(),
        "F" => {
            let value = digits.parse().ok().filter(|x: &f32| x.is_finite())?;
            Some(Literal::primitive::<Float32Type>(value, Type::Float))
        }
        "D" => double(),
        "BD" => decimal(digits),
        "" if digits.contains('E') => double(),
        "" => digits.parse().ok().map(Literal::int).or_else(long).or_else(|| decimal(digits)),
        _ => None,
    }
}

fn decimal(text: &str) -> Option<Literal> {
    let (digits, exponent) = text.split_once('E').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let shift = 10_i128.checked_pow((-scale).max(0) as u32)?;
    let unscaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(shift)?;
    let scale = u8::try_from(scale.max(0)).ok()?;
    let precision = scale.max(unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1);
    let ty = Type::Decimal(precision, scale);
    (precision <= MAX_DIGITS).then(|| Literal::primitive::<Decimal128Type>(unscaled, ty))
}
