//! `to_json`. A member of a struct that is NULL is left out.

use super::tree::{array, object, quote, real};
use crate::numbers::scale;
use crate::rows::Value;
use crate::strings::encodings::base64;
use crate::text::{self, Style};
use crate::time::{SECOND, iso};
use crate::{Error, Result, Type};

pub fn value(value: &Value, of: &Type) -> Result<String> {
    Ok(match (value, of) {
        (Value::Null | Value::Boolean(_), _) => text::write(value, of, Style::Cast),
        (Value::Real(number), _) => real(number.0, of),
        (Value::Whole(digits), _) if of.is_numeric() => text::big_decimal(*digits, scale(of)),
        (Value::Whole(time), Type::Timestamp) => quote(&(to_millisecond(*time as i64) + "Z")),
        (Value::Whole(time), Type::TimestampNtz) => quote(&to_millisecond(*time as i64)),
        (Value::Bytes(bytes), _) => quote(&base64(bytes)),
        (Value::List(parts), _) => nested(parts, of)?,
        _ => quote(&text::write(value, of, Style::Cast)),
    })
}

fn nested(parts: &[Value], of: &Type) -> Result<String> {
    let members: Result<Vec<_>> = match of {
        Type::Array(element) => {
            return parts
                .iter()
                .map(|part| value(part, element))
                .collect::<Result<Vec<_>>>()
                .map(array);
        }
        Type::Map(key_type, value_type) => {
            let member = |entry: &Value| match entry.parts() {
                [name, content] => Ok((key(name, key_type)?, value(content, value_type)?)),
                _ => Err(Error::mistyped()),
            };
            parts.iter().map(member).collect()
        }
        _ => {
            let present =
                parts.iter().zip(of.members().unwrap_or_default()).filter(|(x, _)| !x.is_null());
            present
                .map(|(part, member)| Ok((member.name.clone(), value(part, &member.of)?)))
                .collect()
        }
    };
    Ok(object(members?.into_iter()))
}

/// Spark writes a key that is a date, a time or an interval as the count that holds it.
fn key(key: &Value, of: &Type) -> Result<String> {
    match key {
        Value::Whole(count) => Ok(text::big_decimal(*count, scale(of))),
        Value::Bytes(_) | Value::List(_) => {
            Err(Error::unsupported(format!("A JSON key of {}", of.sql())))
        }
        _ => Ok(text::write(key, of, Style::Cast)),
    }
}

fn to_millisecond(time: i64) -> String {
    format!("{}.{:03}", iso::write_to_second(time, 'T'), time.rem_euclid(SECOND) / 1000)
}
