//! `from_json`. A member of a struct that cannot be converted is NULL, but such a part of an array
//! or a map spoils all of it.

use super::tree::{Extra, Json, NON_FINITE};
use crate::kernels::cast::strings::parse;
use crate::kernels::strings::encodings::unbase64;
use crate::time::SECOND;
use crate::value::Value;
use crate::{Member, Type, Zone};

pub fn document(text: &str, ty: &Type, zone: Zone) -> Option<Value<'static>> {
    if text.trim_ascii().is_empty() {
        return None;
    }
    match (Json::parse(text, Extra::NonFinite), ty) {
        (Some(Json::Object(members)), Type::Struct(wanted)) => Some(record(&members, wanted, zone)),
        (_, Type::Struct(wanted)) => Some(record(&[], wanted, zone)),
        (Some(Json::Object(members)), Type::Array(element)) => {
            Some(Value::List(vec![record(&members, element.members()?, zone)]))
        }
        (json, _) => convert(&json?, ty, zone),
    }
}

fn convert(json: &Json, ty: &Type, zone: Zone) -> Option<Value<'static>> {
    match (json, ty) {
        (Json::Null, _) => Some(Value::Null),
        (_, Type::String) => Some(Value::text(json.unquoted())),
        (Json::Boolean(value), Type::Boolean) => Some(Value::Boolean(*value)),
        (Json::Integer(seconds), Type::Timestamp) => {
            Some(Value::Whole(seconds.parse::<i64>().ok()?.wrapping_mul(SECOND).into()))
        }
        (Json::Integer(number) | Json::Real(number), _) if ty.is_numeric() => {
            parse(number, ty, zone).ok()
        }
        (Json::Text(text), _) => string(text, ty, zone),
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

fn string(text: &str, ty: &Type, zone: Zone) -> Option<Value<'static>> {
    match ty {
        Type::Binary => Some(Value::Bytes(unbase64(text)?.into())),
        Type::Decimal(..) => parse(&text.replace(',', ""), ty, zone).ok(),
        Type::Float | Type::Double if NON_FINITE.contains(&text) => parse(text, ty, zone).ok(),
        Type::Date => parse(text, ty, zone)
            .ok()
            .or(text.parse::<i32>().ok().map(|days| Value::Whole(days.into()))),
        _ if ty.is_datetime() || ty.is_interval() => parse(text, ty, zone).ok(),
        _ => None,
    }
}

fn record(members: &[(String, Json)], wanted: &[Member], zone: Zone) -> Value<'static> {
    let find = |member: &Member| {
        let mut named = members.iter().rev().filter(|(name, _)| *name == member.name);
        named.find_map(|(_, json)| convert(json, &member.ty, zone)).unwrap_or(Value::Null)
    };
    Value::List(wanted.iter().map(find).collect())
}
