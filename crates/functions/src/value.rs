//! One value of any type, for the kernels that work on all of them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use davy_error::Result;

use crate::error;
use crate::integers::Integers;

/// One value. Values of one type compare as they do inside Spark's arrays: NULL is the smallest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    /// An integer, a decimal's digits, or the count that holds a date, a time or an interval.
    Whole(i128),
    Real(Real),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// An array's elements, a struct's members, or a map's entries as structs.
    List(Vec<Value<'a>>),
}

/// A float in Spark's order: the zeros are equal, and so are the NaNs, which are the largest.
#[derive(Debug, Clone, Copy)]
pub struct Real(pub f64);

type Reader<'a> = Box<dyn Fn(usize) -> Value<'a> + 'a>;

impl<'a> Value<'a> {
    pub fn real(value: f64) -> Self {
        Self::Real(Real(value))
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn at(array: &'a dyn Array, row: usize) -> Result<Self> {
        Ok(Self::reader(array).ok_or_else(error::mistyped)?(row))
    }

    /// Reads an array that is laid out as `Type::arrow` or `Type::exported` says.
    pub fn reader(array: &'a dyn Array) -> Option<Reader<'a>> {
        match array.data_type() {
            DataType::Null => Some(Box::new(|_| Self::Null)),
            DataType::Boolean => each(array.as_boolean(), |a, row| Self::Boolean(a.value(row))),
            DataType::Float32 => {
                each(array.as_primitive::<Float32Type>(), |a, row| Self::real(a.value(row).into()))
            }
            DataType::Float64 => {
                each(array.as_primitive::<Float64Type>(), |a, row| Self::real(a.value(row)))
            }
            DataType::Utf8View => each(array.as_string_view(), |a, row| Self::text(a.value(row))),
            DataType::Utf8 => each(array.as_string::<i32>(), |a, row| Self::text(a.value(row))),
            DataType::Binary => {
                each(array.as_binary::<i32>(), |a, row| Self::Bytes(a.value(row).into()))
            }
            DataType::List(_) => {
                lists(array, array.as_list().value_offsets(), array.as_list::<i32>().values())
            }
            DataType::Map(..) => {
                lists(array, array.as_map().value_offsets(), array.as_map().entries())
            }
            DataType::Struct(_) => {
                let members = array.as_struct().columns().iter().map(|member| Self::reader(member));
                let members: Vec<_> = members.collect::<Option<_>>()?;
                each(array, move |_, row| Self::List(members.iter().map(|m| m(row)).collect()))
            }
            _ => {
                let values = Integers::from_array(array)?;
                each(array, move |_, row| Self::Whole(values.get(row)))
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn present(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    /// Returns the parts of a nested value, or an empty slice for any other value.
    pub fn parts(&self) -> &[Self] {
        if let Self::List(parts) = self { parts } else { &[] }
    }

    pub fn into_list(self) -> Vec<Self> {
        if let Self::List(parts) = self { parts } else { Vec::new() }
    }

    pub fn as_real(&self) -> Option<f64> {
        if let Self::Real(real) = self { Some(real.0) } else { None }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Estimates the bytes that a copy takes.
    pub fn size(&self) -> usize {
        let parts: usize = self.parts().iter().map(Self::size).sum();
        size_of::<Self>() + parts + self.as_bytes().map_or(0, <[u8]>::len)
    }

    /// Normalises every float inside the value: see [`Real::normal`].
    pub fn normal(self) -> Self {
        match self {
            Self::Real(real) => Self::real(real.normal()),
            Self::List(parts) => Self::List(parts.into_iter().map(Self::normal).collect()),
            other => other,
        }
    }
}

fn each<'a, A: Array + ?Sized>(
    array: &'a A,
    get: impl Fn(&'a A, usize) -> Value<'a> + 'a,
) -> Option<Reader<'a>> {
    let nulls = array.nulls();
    Some(Box::new(move |row| match nulls {
        Some(nulls) if nulls.is_null(row) => Value::Null,
        _ => get(array, row),
    }))
}

fn lists<'a>(array: &'a dyn Array, offsets: &'a [i32], parts: &'a dyn Array) -> Option<Reader<'a>> {
    let part = Value::reader(parts)?;
    each(array, move |_, row| {
        Value::List((offsets[row] as usize..offsets[row + 1] as usize).map(&part).collect())
    })
}

impl Real {
    /// Returns the canonical form of the float: one NaN, and a zero without a sign.
    pub fn normal(self) -> f64 {
        const POSITIVE_NAN: f64 = f64::from_bits(0x7ff8 << 48);
        if self.0.is_nan() { POSITIVE_NAN } else { self.0 + 0.0 }
    }
}

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.normal().total_cmp(&other.normal())
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.normal().to_bits().hash(state);
    }
}
