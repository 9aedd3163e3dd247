//! Constants, as Arrow scalars with their Spark types.

use std::fmt;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray, StringViewBuilder,
    UInt64Array, new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{DurationMicrosecondType, Float64Type, Int32Type, Int64Type};
use davy_error::{Result, invalid};
use davy_functions::{Call, NamedZone, Style, Type, Zone, text};

/// One value, which may be NULL.
#[derive(Debug, Clone)]
pub struct Literal {
    /// An array of length 1, whose Arrow type is `ty.arrow()`.
    value: ArrayRef,
    ty: Type,
}

impl Literal {
    /// Takes the value at `row` of `values`, in any Arrow layout that can be cast to that of `ty`.
    pub fn from_array(values: &dyn Array, row: usize, ty: Type) -> Result<Self> {
        // A slice of a nested array would carry the other rows' parts into every plan.
        let value = take(values, &UInt64Array::from_value(row as u64, 1), None)?;
        Ok(Self { value: cast(&value, &ty.arrow())?, ty })
    }

    /// Makes a value of a type whose Arrow layout is `T`.
    pub fn primitive<T: ArrowPrimitiveType>(value: T::Native, ty: Type) -> Self {
        let value = PrimitiveArray::<T>::from_value(value, 1).with_data_type(ty.arrow());
        Self { value: Arc::new(value), ty }
    }

    /// Reads `text` as a cast to `ty` does, which is how `DATE '2020-01-02'` gets its value.
    pub fn parse(text: &str, ty: Type, zone: &NamedZone) -> Result<Self> {
        let call = Call::new("cast", vec![Type::String], ty.clone()).in_zone(zone);
        match call.run(&[Self::string(text).value], 1) {
            Ok(value) => Ok(Self { value, ty }),
            Err(_) => {
                invalid!(class = "INVALID_TYPED_LITERAL", "'{text}' is not a valid {}.", ty.sql())
            }
        }
    }

    pub fn null(ty: Type) -> Self {
        Self { value: new_null_array(&ty.arrow(), 1), ty }
    }

    pub fn boolean(value: bool) -> Self {
        Self { value: Arc::new(BooleanArray::from(vec![value])), ty: Type::Boolean }
    }

    pub fn int(value: i32) -> Self {
        Self::primitive::<Int32Type>(value, Type::Int)
    }

    pub fn long(value: i64) -> Self {
        Self::primitive::<Int64Type>(value, Type::Long)
    }

    pub fn double(value: f64) -> Self {
        Self::primitive::<Float64Type>(value, Type::Double)
    }

    pub fn string(text: &str) -> Self {
        // The builder's own first block is several KiB, and a query may have many strings.
        let mut value = StringViewBuilder::with_capacity(1).with_fixed_block_size(1);
        value.append_value(text);
        Self { value: Arc::new(value.finish()), ty: Type::String }
    }

    /// Returns an array of length 1.
    pub fn array(&self) -> &ArrayRef {
        &self.value
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Returns the value of an INT, or `None` for NULL and for any other type.
    pub fn as_int(&self) -> Option<i32> {
        self.value.as_primitive_opt::<Int32Type>()?.iter().next()?
    }

    /// Returns the length of a day-time interval, or `None` for NULL and for any other type.
    pub fn as_microseconds(&self) -> Option<i64> {
        self.value.as_primitive_opt::<DurationMicrosecondType>()?.iter().next()?
    }
}

/// Writes the value as a cast to STRING does in UTC.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = text(&self.value, &self.ty, 0, Style::Cast, Zone::UTC);
        f.write_str(text.as_deref().unwrap_or("NULL"))
    }
}
