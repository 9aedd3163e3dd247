//! Functions of JSON text. Text that is not JSON gives NULL.

mod path;
mod read;
pub mod tree;
pub mod write;

use arrow::array::ArrayRef;
use davy_error::Result;

use self::tree::{Extra, Json};
use crate::rows::{Args, Kernels, Memo};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("get_json_object", get_json_object),
    ("json_member", |args| args.map(member)),
    ("json_array_length", |args| {
        args.map(|text| match Json::parse(text, Extra::Controls)? {
            Json::Array(items) => Some(items.len()),
            _ => None,
        })
    }),
    ("json_object_keys", |args| {
        args.map(|text| Some(Vec::from_iter(members(text)?.into_iter().map(|(key, _)| key))))
    }),
    ("from_json", |args| {
        let ty = nested(args.returns())?;
        args.map(|text| read::document(text, ty, args.zone()))
    }),
    ("to_json", |args| {
        let ty = nested(args.arg_type(0))?;
        args.try_map(|value: Value| {
            value.present().map(|value| write::value(&value, ty, args.zone())).transpose()
        })
    }),
];

fn get_json_object(args: &Args) -> Result<ArrayRef> {
    let mut paths = Memo::new();
    args.try_map(|(text, path): (&str, &str)| {
        let steps = paths.get(path, |path| Ok(path::parse(path)))?.as_ref();
        Ok(steps.and_then(|steps| path::follow(&Json::parse(text, Extra::Controls)?, steps)))
    })
}

fn members(text: &str) -> Option<Vec<(String, Json<'_>)>> {
    match Json::parse(text, Extra::Controls)? {
        Json::Object(members) => Some(members),
        _ => None,
    }
}

/// Returns the key's last value that is not null.
fn member((text, key): (&str, &str)) -> Option<String> {
    let is_wanted = |(name, value): &&(String, Json)| name == key && !matches!(value, Json::Null);
    Some(members(text)?.iter().rfind(is_wanted)?.1.unquoted())
}

fn nested(ty: &Type) -> Result<&Type> {
    let message = format!("JSON converts a struct, an array or a map, not {}", ty.sql());
    ty.is_nested()
        .then_some(ty)
        .ok_or_else(|| error::bad_call("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", message))
}
