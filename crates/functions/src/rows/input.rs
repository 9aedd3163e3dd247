//! The Rust types in which a kernel can receive each row's arguments.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringViewArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use davy_error::Result;

use crate::error;
use crate::integers::Integers;
use crate::value::Value;

/// A type that can be read from a kernel's arguments. A tuple reads one argument for each of its
/// parts.
pub trait Input<'a>: Sized {
    /// Returns a function that reads a row of the first of `arrays`. It gives `None` for a NULL
    /// that `Self` cannot hold.
    fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>>;
}

/// All the remaining arguments.
pub struct Rest<T>(pub Vec<T>);

/// Makes a reader of the first of `arrays`. `open` downcasts the array, and `get` reads a value
/// that is not NULL.
fn column<'a, V, T>(
    arrays: &'a [ArrayRef],
    open: impl FnOnce(&'a dyn Array) -> Option<V>,
    get: impl Fn(&V, usize) -> T,
) -> Result<impl Fn(usize) -> Option<T>> {
    let array = arrays.first().ok_or_else(error::mistyped)?.as_ref();
    let values = match array.data_type() {
        DataType::Null => None,
        _ => Some(open(array).ok_or_else(error::mistyped)?),
    };
    // An array of one value stands for every row, so its mask sends each row to index zero.
    let (nulls, mask) = (array.nulls(), if array.len() == 1 { 0 } else { usize::MAX });
    Ok(move |row: usize| {
        let (values, row) = (values.as_ref()?, row & mask);
        nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| get(values, row))
    })
}

macro_rules! inputs {
    ($($(#[$note:meta])* $input:ty: $open:expr, $get:expr;)*) => {$(
        $(#[$note])*
        impl<'a> Input<'a> for $input {
            fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>> {
                column(arrays, $open, $get)
            }
        }
    )*};
}

inputs! {
    bool: |array| array.as_boolean_opt(), |values, row| values.value(row);
    f32: |array| array.as_primitive_opt::<Float32Type>(), |values, row| values.value(row);
    f64: |array| array.as_primitive_opt::<Float64Type>(), |values, row| values.value(row);
    /// Any type that is held as an integer of at most 64 bits.
    i64: narrow_integers, |values, row| values.get(row) as i64;
    /// Any type that is held as an integer, including a decimal's unscaled value.
    i128: Integers::from_array, Integers::get;
    &'a str: |array| array.as_string_view_opt(), |&values, row| values.value(row);
    /// A binary value, or a string's bytes.
    &'a [u8]: Bytes::from_array, Bytes::get;
    /// The range that a row's elements or entries take in the array's child.
    Range<usize>: offsets, |offsets, row| offsets[row] as usize..offsets[row + 1] as usize;
    /// An array's elements, or a map's entries.
    Vec<Value<'a>>: Value::reader, |read, row| read(row).into_list();
}

fn narrow_integers(array: &dyn Array) -> Option<Integers> {
    Integers::from_array(array).filter(|values| !matches!(values, Integers::Bits128(_)))
}

fn offsets(array: &dyn Array) -> Option<&[i32]> {
    let map_offsets = || Some(array.as_map_opt()?.value_offsets());
    array.as_list_opt().map(|list| list.value_offsets()).or_else(map_offsets)
}

enum Bytes<'a> {
    Text(&'a StringViewArray),
    Binary(&'a BinaryArray),
}

impl<'a> Bytes<'a> {
    fn from_array(array: &'a dyn Array) -> Option<Self> {
        array.as_string_view_opt().map(Self::Text).or(array.as_binary_opt().map(Self::Binary))
    }

    fn get(&self, row: usize) -> &'a [u8] {
        match self {
            Self::Text(values) => values.value(row).as_bytes(),
            Self::Binary(values) => values.value(row),
        }
    }
}

/// Reads a value of any type, including NULL.
impl<'a> Input<'a> for Value<'a> {
    fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>> {
        let read = column(arrays, Value::reader, |read, row| read(row))?;
        Ok(move |row| Some(read(row).unwrap_or(Value::Null)))
    }
}

impl<'a, T: Input<'a>> Input<'a> for Option<T> {
    fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>> {
        let read = T::reader(arrays)?;
        Ok(move |row| Some(read(row)))
    }
}

impl<'a, T: Input<'a>> Input<'a> for Rest<T> {
    fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>> {
        let readers = arrays.chunks(1).map(T::reader).collect::<Result<Vec<_>>>()?;
        Ok(move |row| readers.iter().map(|read| read(row)).collect::<Option<_>>().map(Rest))
    }
}

macro_rules! tuples {
    ($(($($part:ident $place:tt),*))*) => {$(
        impl<'a, $($part: Input<'a>),*> Input<'a> for ($($part,)*) {
            fn reader(arrays: &'a [ArrayRef]) -> Result<impl Fn(usize) -> Option<Self>> {
                let readers = ($($part::reader(arrays.get($place..).unwrap_or_default())?,)*);
                Ok(move |row| Some(($(readers.$place(row)?,)*)))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
