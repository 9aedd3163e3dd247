//! Parses one level of a JSON value. Numbers keep their text, so that no digit is lost.

use std::borrow::Cow;
use std::fmt;

use davy_error::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub enum Value<'a> {
    Null,
    /// A number or a Boolean.
    Literal(&'a str),
    String(Cow<'a, str>),
    Array(Vec<&'a str>),
    /// The entries in order, including any repeated keys.
    Object(Vec<(Cow<'a, str>, &'a str)>),
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Entries;

impl<'a> Value<'a> {
    /// Parses `text`, which must be an object, or an item or entry that this function has returned.
    pub fn parse(text: &'a str) -> Result<Self> {
        let parse = || {
            Ok(match text.as_bytes().first() {
                Some(b'n') => Self::Null,
                Some(b'"') => Self::String(serde_json::from_str::<Text>(text)?.0),
                Some(b'[') => {
                    let items = serde_json::from_str::<Vec<&RawValue>>(text)?;
                    Self::Array(items.into_iter().map(RawValue::get).collect())
                }
                Some(b'{') => serde_json::Deserializer::from_str(text).deserialize_map(Entries)?,
                _ => Self::Literal(text),
            })
        };
        parse().map_err(|error: serde_json::Error| {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            Error::query(format!("it is not valid JSON: {cause}"))
        })
    }
}

impl<'a> Visitor<'a> for Entries {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Value<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some((Text(key), value)) = map.next_entry::<Text, &RawValue>()? {
            entries.push((key, value.get()));
        }
        Ok(Value::Object(entries))
    }
}
