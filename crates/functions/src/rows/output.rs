//! The Rust types in which a kernel can return each row's result.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, NullArray,
    StringViewArray, StructArray, make_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use davy_error::Result;

use crate::numbers::fit;
use crate::value::Value;
use crate::{Type, error};

/// A type from whose values a kernel's result can be built.
pub trait Output: Sized {
    /// Fails if the value is outside the range of the type.
    fn checked(self, _ty: &Type) -> Result<Self> {
        Ok(self)
    }

    fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef>;
}

/// Builds an array of type `ty`, whose values must be as wide as `T`.
pub fn primitives<T: ArrowNativeType>(
    values: Vec<T>,
    nulls: Option<NullBuffer>,
    ty: &Type,
) -> Result<ArrayRef> {
    let arrow = ty.arrow();
    if arrow.primitive_width() != Some(size_of::<T>()) {
        return Err(error::mistyped());
    }
    let data = ArrayData::builder(arrow).len(values.len()).add_buffer(values.into());
    Ok(make_array(data.nulls(nulls).build()?))
}

impl Output for bool {
    fn build(items: Vec<Option<Self>>, _: &Type) -> Result<ArrayRef> {
        let values = BooleanBuffer::collect_bool(items.len(), |row| items[row] == Some(true));
        Ok(Arc::new(BooleanArray::new(values, nulls(&items))))
    }
}

/// Lets a Rust integer stand for any type that is held as an integer. A value outside that type's
/// range is an error.
macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Output for $integer {
            #[inline]
            fn checked(self, ty: &Type) -> Result<Self> {
                fit(self as i128, ty).map(|_| self)
            }

            fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
                match ty.arrow().primitive_width() {
                    Some(1) => converted(&items, ty, |value| value as i8),
                    Some(2) => converted(&items, ty, |value| value as i16),
                    Some(4) => converted(&items, ty, |value| value as i32),
                    Some(8) => converted(&items, ty, |value| value as i64),
                    _ => converted(&items, ty, |value| value as i128),
                }
            }
        }
    )*};
}

integers!(i64, i128, usize);

impl Output for f64 {
    fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
        match ty {
            Type::Float => converted(&items, ty, |value| value as f32),
            _ => converted(&items, ty, |value| value),
        }
    }
}

macro_rules! sequences {
    ($build:ident: $($sequence:ty),*) => {$(
        impl Output for $sequence {
            fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
                $build(&items, ty)
            }
        }
    )*};
}

sequences!(strings: &str, String, Cow<'_, str>);
sequences!(bytes: &[u8], Vec<u8>, Cow<'_, [u8]>);

impl<T: Output> Output for Option<T> {
    fn checked(self, ty: &Type) -> Result<Self> {
        self.map(|value| value.checked(ty)).transpose()
    }

    fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
        T::build(items.into_iter().map(Option::flatten).collect(), ty)
    }
}

/// An array's elements, or a map's entries.
impl<T: Output> Output for Vec<T> {
    fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
        let lengths = || items.iter().map(|item| item.as_ref().map_or(0, Vec::len));
        check_offsets(lengths().sum())?;
        let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths()), nulls(&items));
        let parts = items.into_iter().flatten().flatten().map(Some).collect();
        match (ty, ty.arrow()) {
            (Type::Array(element), DataType::List(field)) => {
                Ok(Arc::new(ListArray::try_new(field, offsets, T::build(parts, element)?, nulls)?))
            }
            (Type::Map(..), DataType::Map(field, _)) => {
                let entry = Type::from_arrow(field.data_type()).ok_or_else(error::mistyped)?;
                let entries = crate::conform(&T::build(parts, &entry)?, field.data_type())?;
                let entries = StructArray::from(entries.to_data());
                Ok(Arc::new(MapArray::try_new(field, offsets, entries, nulls, false)?))
            }
            _ => Err(error::mistyped()),
        }
    }
}

impl<'a> Output for Value<'a> {
    fn build(items: Vec<Option<Self>>, ty: &Type) -> Result<ArrayRef> {
        macro_rules! build {
            ($variant:pat => $inner:expr) => {{
                let inner = |item| if let Some($variant) = item { Some($inner) } else { None };
                Output::build(items.into_iter().map(inner).collect(), ty)
            }};
        }
        match ty {
            Type::Void => Ok(Arc::new(NullArray::new(items.len()))),
            Type::Boolean => build!(Value::Boolean(value) => value),
            Type::Float | Type::Double => build!(Value::Real(value) => value.0),
            Type::String => build!(Value::Text(value) => value),
            Type::Binary => build!(Value::Bytes(value) => value),
            Type::Array(_) | Type::Map(..) => build!(Value::List(values) => values),
            Type::Struct(_) => structs(items, ty),
            _ => build!(Value::Whole(value) => value),
        }
    }
}

fn structs(items: Vec<Option<Value>>, ty: &Type) -> Result<ArrayRef> {
    let (Some(members), DataType::Struct(fields)) = (ty.members(), ty.arrow()) else {
        return Err(error::mistyped());
    };
    let items: Vec<_> = items.into_iter().map(|item| item?.present()).collect();
    let (length, nulls) = (items.len(), nulls(&items));
    let mut rows: Vec<_> =
        items.into_iter().map(|item| item.unwrap_or(Value::Null).into_list().into_iter()).collect();
    let columns = members
        .iter()
        .map(|member| Value::build(rows.iter_mut().map(Iterator::next).collect(), &member.ty))
        .collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields, columns, nulls, length)?))
}

fn strings(items: &[Option<impl AsRef<str>>], _: &Type) -> Result<ArrayRef> {
    check_offsets(items.iter().flatten().map(|item| item.as_ref().len()).max().unwrap_or(0))?;
    Ok(Arc::new(items.iter().map(Option::as_ref).collect::<StringViewArray>()))
}

/// Builds an array of binary values, or of strings from their bytes.
fn bytes(items: &[Option<impl AsRef<[u8]>>], ty: &Type) -> Result<ArrayRef> {
    if *ty == Type::String {
        let texts = items.iter().map(|item| item.as_ref().map(|b| crate::text::utf8(b.as_ref())));
        return strings(&texts.map(Option::transpose).collect::<Result<Vec<_>>>()?, ty);
    }
    check_offsets(items.iter().flatten().map(|item| item.as_ref().len()).sum())?;
    Ok(Arc::new(items.iter().map(Option::as_ref).collect::<BinaryArray>()))
}

fn converted<T: Copy + Default, N: ArrowNativeType>(
    items: &[Option<T>],
    ty: &Type,
    convert: impl Fn(T) -> N,
) -> Result<ArrayRef> {
    let values = items.iter().map(|item| convert(item.unwrap_or_default()));
    primitives(values.collect(), nulls(items), ty)
}

fn nulls<T>(items: &[Option<T>]) -> Option<NullBuffer> {
    let valid = BooleanBuffer::collect_bool(items.len(), |row| items[row].is_some());
    Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0)
}

fn check_offsets(last: usize) -> Result<()> {
    i32::try_from(last).map(drop).map_err(|_| error::too_large())
}
