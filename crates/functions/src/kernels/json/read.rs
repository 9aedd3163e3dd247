//! `from_json`. A member of a struct that cannot be converted is NULL, but such a part of an array
//! or a map spoils all of it.

use super::tree::{Extra, Json, NON_FINITE};
use crate::kernels::cast::strings::parse;
use crate::kernels::strings::encodings::unbase64;
use crate::time::SECOND;
use crate::value::Value;
use crate::{Member, Type, Zone};

pub fn document(text: &str, of: &Type, zone: Zone) -> Option<Value<'static>> {
    if text.trim_ascii().is_empty() {
        return None;
    }
    match (Json::parse(text, Extra::NonFinite), of) {
        (Some(Json::Object(members)), Type::Struct(wanted)) => Some(record(&members, wanted, zone)),
        (_, Type::Struct(wanted)) => Some(record(&[], wanted, zone)),
        (Some(Json::Object(members)), Type::Array(element)) => {
            Some(Value::List(vec![record(&members, element.members()?, zone)]))
        }
        (json, _) => convert(&json?, of, zone),
    }
}

fn convert(json: &Json, of: &Type, zone: Zone) -> Option<Value<'static>> {
    match (json, of) {
        (Json::Null, _) => Some(Value::Null),
        (_, Type::String) => Some(Value::text(json.unquoted())),
        (Json::Boolean(value), Type::Boolean) => Some(Value::Boolean(*value)),
        (Json::Integer(seconds), Type::Timestamp) => {
            Some(Value::Whole(seconds.parse::<i64>().ok()?.wrapping_mul(SECOND).into()))
        }
        (Json::Integer(number) | Json::Real(number), _) if of.is_numeric() => {
            parse(number, of, zone).ok()
        }
        (Json::Text(text), _) => string(text, of, zone),
        (Json::Array(items), Type::Array(element)) => items
            .iter()
            .map(|item| convert(item, element, zone))
            .collect::<Option<_>>()
            .map(Value::List),
        (Json::Object(members), Type::Struct(wanted)) => Some(record(members, wanted, zone)),
        (Json::Object(members), Type::Map(key, value)) if **key == Type::String => {
            let entry = |(key, json): &(String, Json)| {
                Some(Value::List(vec![Value::text(key.clone()), convert(json, value, zone)?]))
            };
            members.iter().map(entry).collect::<Option<_>>().map(Value::List)
        }
        _ => None,
    }
}

fn string(text: &str, of: &Type, zone: Zone) -> Option<Value<'static>> {
    match of {
        Type::Binary => Some(Value::Bytes(unbase64(text)?.into())),
        Type::Decimal(..) => parse(&text.replace(',', ""), of, zone).ok(),
        Type::Float | Type::Double if NON_FINITE.contains(&text) => parse(text, of, zone).ok(),
        Type::Date => parse(text, of, zone)
            .ok()
            .or(text.parse::<i32>().ok().map(|days| Value::Whole(days.into()))),
        _ if of.is_datetime() || of.is_interval() => parse(text, of, zone).ok(),
        _ => None,
    }
}

fn record(members: &[(String, Json)], wanted: &[Member], zone: Zone) -> Value<'static> {
    let find = |member: &Member| {
        let mut named = members.iter().rev().filter(|(name, _)| *name == member.name);
        named.find_map(|(_, json)| convert(json, &member.of, zone)).unwrap_or(Value::Null)
    };
    Value::List(wanted.iter().map(find).collect())
}
