//! `to_json`. A member of a struct that is NULL is left out.

use davy_error::Result;

use super::tree::{array, object, quote, real};
use crate::kernels::strings::encodings::base64;
use crate::numbers::scale;
use crate::text::{self, Style};
use crate::time::{SECOND, iso, pattern};
use crate::value::Value;
use crate::{Type, Zone, error};

pub fn value(value: &Value, ty: &Type, zone: Zone) -> Result<String> {
    Ok(match (value, ty) {
        (Value::Null | Value::Boolean(_), _) => text::write(value, ty, Style::Cast, zone),
        (Value::Real(number), _) => real(number.0, ty),
        (Value::Whole(digits), _) if ty.is_numeric() => text::big_decimal(*digits, scale(ty)),
        (Value::Whole(time), Type::Timestamp) => {
            let offset = pattern::write_offset('X', 5, zone.offset(*time));
            quote(&(to_millisecond(*time as i64, zone) + &offset))
        }
        (Value::Whole(time), Type::TimestampNtz) => quote(&to_millisecond(*time as i64, Zone::UTC)),
        (Value::Bytes(bytes), _) => quote(&base64(bytes)),
        (Value::List(parts), _) => nested(parts, ty, zone)?,
        _ => quote(&text::write(value, ty, Style::Cast, zone)),
    })
}

fn nested(parts: &[Value], ty: &Type, zone: Zone) -> Result<String> {
    let members: Result<Vec<_>> = match ty {
        Type::Array(element) => {
            return parts
                .iter()
                .map(|part| value(part, element, zone))
                .collect::<Result<Vec<_>>>()
                .map(array);
        }
        Type::Map(key_type, value_type) => {
            let member = |entry: &Value| match entry.parts() {
                [name, content] => {
                    Ok((key(name, key_type, zone)?, value(content, value_type, zone)?))
                }
                _ => Err(error::mistyped()),
            };
            parts.iter().map(member).collect()
        }
        _ => {
            let present =
                parts.iter().zip(ty.members().unwrap_or_default()).filter(|(x, _)| !x.is_null());
            present
                .map(|(part, member)| Ok((member.name.clone(), value(part, &member.ty, zone)?)))
                .collect()
        }
    };
    Ok(object(members?.into_iter()))
}

/// Writes a map's key. Spark writes a date, a time or an interval as the integer that holds it.
pub fn key(key: &Value, ty: &Type, zone: Zone) -> Result<String> {
    match key {
        Value::Whole(count) => Ok(text::big_decimal(*count, scale(ty))),
        Value::Bytes(_) | Value::List(_) => {
            Err(error::unsupported(format!("A JSON key of {}", ty.sql())))
        }
        _ => Ok(text::write(key, ty, Style::Cast, zone)),
    }
}

fn to_millisecond(time: i64, zone: Zone) -> String {
    format!("{}.{:03}", iso::write_to_second(time, zone, 'T'), time.rem_euclid(SECOND) / 1000)
}
