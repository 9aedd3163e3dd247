//! Makes arrays and structs, and reaches into them without reading the parts that are not wanted.

pub mod arrays;
pub mod groups;
pub mod maps;
mod quantiles;
pub mod sets;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field};
use davy_error::{Error, Result};

use crate::kernels::conditional::masked;
use crate::rows::{Args, Kernels, Rest};
use crate::value::Value;
use crate::{Type, conform, error};

pub const KERNELS: Kernels = &[
    ("array", |args| args.map(|Rest(elements): Rest<Value>| elements)),
    ("struct", make_struct),
    ("member", member),
    ("size", |args| args.map(|places: Range<usize>| places.len())),
    ("array_indexes", |args| args.map(|places: Range<usize>| Vec::from_iter(0..places.len()))),
    ("subscript", subscript),
    ("get", |args| element(args, |index, length| Ok(from_zero(index, length)))),
    ("try_element_at", |args| element(args, from_one)),
    ("element_at", |args| {
        element(args, |index, length| {
            let class = "INVALID_ARRAY_INDEX_IN_ELEMENT_AT";
            required(from_one(index, length)?, class, index, length, "try_element_at")
        })
    }),
];

/// Converts an index that counts from 1, or from -1 at the end, to one that counts from 0. Returns
/// `None` if it is out of bounds.
pub fn from_one(index: i64, length: usize) -> Result<Option<usize>> {
    match index {
        0 => Err(index_of_zero()),
        1.. => Ok(from_zero(index - 1, length)),
        _ => Ok(from_zero(length as i64 + index, length)),
    }
}

fn index_of_zero() -> Error {
    error::bad_call(
        "INVALID_INDEX_OF_ZERO",
        "The index 0 is invalid. The first element has index 1",
    )
}

fn from_zero(index: i64, length: usize) -> Option<usize> {
    usize::try_from(index).ok().filter(|&place| place < length)
}

fn required(
    place: Option<usize>,
    class: &'static str,
    index: i64,
    length: usize,
    lenient: &str,
) -> Result<Option<usize>> {
    place.map(Some).ok_or_else(|| {
        let problem = format!("The index {index} is outside an array of {length} elements");
        error::bad_value(class, format!("{problem}. Use {lenient} to get NULL instead"))
    })
}

fn make_struct(args: &Args) -> Result<ArrayRef> {
    let DataType::Struct(fields) = args.returns().arrow() else { return Err(error::mistyped()) };
    let members = args.arrays.iter().zip(&fields);
    let members = members.map(|(array, field)| args.spread(&conform(array, field.data_type())?));
    let members = members.collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields, members, None, args.rows)?))
}

fn member(args: &Args) -> Result<ArrayRef> {
    let Value::Whole(place) = Value::at(args.array(1)?, 0)? else { return Err(error::mistyped()) };
    member_of(args.array(0)?, place as usize)
}

fn member_of(array: &ArrayRef, place: usize) -> Result<ArrayRef> {
    if let Some(list) = array.as_list_opt::<i32>() {
        let members = member_of(list.values(), place)?;
        let field = Arc::new(Field::new_list_field(members.data_type().clone(), true));
        let (offsets, nulls) = (list.offsets().clone(), list.nulls().cloned());
        return Ok(Arc::new(ListArray::try_new(field, offsets, members, nulls)?));
    }
    let members = array.as_struct_opt().and_then(|structs| structs.columns().get(place));
    let members = members.ok_or_else(error::mistyped)?;
    match array.nulls() {
        Some(nulls) => masked(members, |row| nulls.is_valid(row)),
        None => Ok(members.clone()),
    }
}

fn subscript(args: &Args) -> Result<ArrayRef> {
    let Some(maps) = args.array(0)?.as_map_opt() else {
        return element(args, |index, length| {
            required(from_zero(index, length), "INVALID_ARRAY_INDEX", index, length, "get")
        });
    };
    let key_at = Value::reader(maps.keys()).ok_or_else(error::mistyped)?;
    let places = args.answers(|(mut places, key): (Range<usize>, Value)| {
        Ok(places.find(|&place| key_at(place) == key))
    })?;
    gather(args, maps.values(), places)
}

/// Takes from each array the element that `find` chooses, given an index and the array's length.
fn element(args: &Args, find: fn(i64, usize) -> Result<Option<usize>>) -> Result<ArrayRef> {
    let elements = args.array(0)?.as_list_opt::<i32>().ok_or_else(error::mistyped)?.values();
    let places = args.answers(|(places, index): (Range<usize>, i64)| {
        Ok(find(index, places.len())?.map(|place| places.start + place))
    })?;
    gather(args, elements, places)
}

fn gather(args: &Args, values: &ArrayRef, places: Vec<Option<Option<usize>>>) -> Result<ArrayRef> {
    // Every row may copy the same large element of a constant, so the growth must be counted.
    if args.array(0)?.len() < args.rows
        && args.returns().holds(&|ty| ty.is_nested() || *ty == Type::Binary)
    {
        let value_at = Value::reader(values).ok_or_else(error::mistyped)?;
        places
            .iter()
            .flatten()
            .flatten()
            .try_for_each(|&at| args.reserve(1, value_at(at).size()))?;
    }
    let places: UInt32Array = places.into_iter().map(|place| Some(place?? as u32)).collect();
    Ok(take(values, &places, None)?)
}
