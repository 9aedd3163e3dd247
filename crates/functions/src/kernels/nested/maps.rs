//! Functions of maps. A map keeps the order of its entries, and its keys are distinct.

use std::collections::HashSet;

use arrow::array::ArrayRef;
use davy_error::Result;

use super::arrays::List;
use crate::rows::{Args, Kernels, Rest};
use crate::text::{self, Style};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("map", |args| args.try_map(|Rest(parts): Rest<Value>| build(args, parts))),
    ("map_from_arrays", from_arrays),
    ("map_from_entries", |args| {
        args.try_map(|entries: List| {
            (!entries.contains(&Value::Null)).then(|| from_entries(args, entries)).transpose()
        })
    }),
    ("map_concat", |args| args.try_map(|Rest(maps): Rest<List>| from_entries(args, maps.concat()))),
    ("map_entries", |args| args.map(|entries: List| entries)),
    ("map_keys", |args| args.map(|entries| parts(entries, 0))),
    ("map_values", |args| args.map(|entries| parts(entries, 1))),
];

/// Builds the entries of a map of the call's result type, from alternating keys and values.
pub fn build<'a>(args: &Args, parts: impl IntoIterator<Item = Value<'a>>) -> Result<List<'a>> {
    let Type::Map(key_type, _) = args.returns() else { return Err(error::mistyped()) };
    if key_type.holds(&|ty| matches!(ty, Type::Map(..))) {
        let class = "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE";
        return Err(error::bad_call(class, "The key of a map cannot hold a map"));
    }
    let (mut parts, mut seen, mut entries) = (parts.into_iter(), HashSet::new(), Vec::new());
    while let Some((key, value)) = parts.next().zip(parts.next()) {
        if !seen.insert(key.clone()) {
            let key = text::write(&key, key_type, Style::Cast, args.zone());
            let message = format!("The key {key:.100} is in the map twice");
            return Err(error::bad_value("DUPLICATED_MAP_KEY", message));
        }
        entries.push(entry(key.normal(), value)?);
    }
    Ok(entries)
}

pub fn entry<'a>(key: Value<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let key =
        key.present().ok_or_else(|| error::bad_value("NULL_MAP_KEY", "A key cannot be NULL"))?;
    Ok(Value::List(vec![key, value]))
}

fn from_entries<'a>(args: &Args, entries: List<'a>) -> Result<List<'a>> {
    build(args, entries.into_iter().flat_map(Value::into_list))
}

fn from_arrays(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(keys, values): (List, List)| {
        if keys.len() != values.len() {
            let message = "The arrays of keys and of values must be as long as each other";
            return Err(error::bad_value("MAP_KEY_VALUE_DIFF_SIZES", message));
        }
        build(args, keys.into_iter().zip(values).flat_map(<[Value; 2]>::from))
    })
}

fn parts(entries: List, place: usize) -> List {
    entries.into_iter().filter_map(|entry| entry.into_list().into_iter().nth(place)).collect()
}
