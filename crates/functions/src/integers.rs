//! Reads any Arrow array that is held as integers, whatever its type.

use arrow::array::Array;
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;

/// Returns the buffer of a primitive array whose values are as wide as `T`.
pub fn native<T: ArrowNativeType>(array: &dyn Array) -> Option<ScalarBuffer<T>> {
    (array.data_type().primitive_width() == Some(size_of::<T>())).then(|| {
        let data = array.to_data();
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
    })
}

/// The values of any type that is held as an integer.
pub enum Integers {
    Bits8(ScalarBuffer<i8>),
    Bits16(ScalarBuffer<i16>),
    Bits32(ScalarBuffer<i32>),
    Bits64(ScalarBuffer<i64>),
    Bits128(ScalarBuffer<i128>),
}

impl Integers {
    pub fn from_array(array: &dyn Array) -> Option<Self> {
        match array.data_type().primitive_width()? {
            _ if array.data_type().is_floating() => None,
            1 => native(array).map(Self::Bits8),
            2 => native(array).map(Self::Bits16),
            4 => native(array).map(Self::Bits32),
            8 => native(array).map(Self::Bits64),
            _ => native(array).map(Self::Bits128),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> i128 {
        match self {
            Self::Bits8(values) => values[row].into(),
            Self::Bits16(values) => values[row].into(),
            Self::Bits32(values) => values[row].into(),
            Self::Bits64(values) => values[row].into(),
            Self::Bits128(values) => values[row],
        }
    }
}
