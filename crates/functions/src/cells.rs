//! Values in cells of one size, as oblivious tables store them.
//!
//! A cell is one little-endian number. Its lowest byte, or two for a wide string, is a tag: zero
//! for NULL, and otherwise one more than a string's length. Above that lies a whole number plus
//! half its range, a double's bits, or a string's bytes with the first the most significant.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, BooleanArray, FixedSizeBinaryArray,
    make_array, new_null_array,
};
use arrow::buffer::{MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;
use davy_error::Result;

use crate::numbers::ten;
use crate::{Type, conform, error};

/// The layout of a cell: the number of bytes in its tag, and in its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub tag: usize,
    pub bytes: usize,
}

impl Cell {
    /// Returns the cell layout for a type, or `None` for a nested type. `width` is the most bytes
    /// that a string may have.
    pub fn new(ty: &Type, width: usize) -> Option<Self> {
        let bytes = match (ty, Self::range(ty)) {
            (Type::String | Type::Binary, _) => {
                return Some(Self { tag: if width < 255 { 1 } else { 2 }, bytes: width });
            }
            (_, Some((_, most))) => (most.ilog2() as usize + 2).div_ceil(8),
            (Type::Float | Type::Double, _) => 8,
            (Type::Boolean, _) => 1,
            (Type::Void, _) => 0,
            _ => return None,
        };
        Some(Self { tag: 1, bytes })
    }

    /// Returns the least and the greatest value of a type that is held as an integer.
    pub fn range(ty: &Type) -> Option<(i128, i128)> {
        match ty {
            Type::Decimal(digits, _) => Some((1 - ten(*digits), ten(*digits) - 1)),
            _ if ty.is_floating() => None,
            _ => ty
                .arrow()
                .primitive_width()
                .map(|bytes| (-1 << (8 * bytes - 1), (1 << (8 * bytes - 1)) - 1)),
        }
    }

    pub fn size(self) -> usize {
        self.tag + self.bytes
    }

    /// Returns the length in bytes of the longest string in `values`, or zero for any other type.
    pub fn longest(values: &ArrayRef) -> usize {
        match values.data_type() {
            DataType::Utf8View => values.as_string_view().iter().flatten().map(str::len).max(),
            DataType::Binary => values.as_binary::<i32>().iter().flatten().map(<[u8]>::len).max(),
            _ => None,
        }
        .unwrap_or(0)
    }

    /// Encodes each value as a cell. No string may be longer than the cell's width.
    pub fn encode(self, values: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
        let held = conform(values, &held_as(ty))?;
        let (data, width) = (held.to_data(), held.data_type().primitive_width().unwrap_or(0));
        let mut cells = vec![0; values.len() * self.size()];
        let present = cells
            .chunks_exact_mut(self.size())
            .enumerate()
            .filter(|(row, _)| *ty != Type::Void && held.is_valid(*row));
        for (row, cell) in present {
            let (tag, bytes) = cell.split_at_mut(self.tag);
            tag[0] = 1;
            match ty {
                Type::String | Type::Binary => {
                    let text = held.as_binary::<i32>().value(row);
                    tag.copy_from_slice(&(text.len() + 1).to_le_bytes()[..self.tag]);
                    bytes.iter_mut().rev().zip(text).for_each(|(byte, value)| *byte = *value);
                }
                Type::Boolean => bytes[0] = held.as_boolean().value(row).into(),
                _ => {
                    bytes.copy_from_slice(
                        &data.buffers()[0][(data.offset() + row) * width..][..self.bytes],
                    );
                    bytes[self.bytes - 1] ^= offset(ty);
                }
            }
        }
        Ok(Arc::new(FixedSizeBinaryArray::try_new(self.size() as i32, cells.into(), None)?))
    }

    pub fn decode<'a>(cells: impl Iterator<Item = &'a [u8]>, ty: &Type) -> Result<ArrayRef> {
        let values: ArrayRef = match ty {
            Type::Void => new_null_array(&DataType::Null, cells.count()),
            Type::Boolean => Arc::new(
                cells.map(|cell| (cell[0] > 0).then_some(cell[1] > 0)).collect::<BooleanArray>(),
            ),
            Type::String | Type::Binary => {
                let text = |cell: &[u8]| {
                    let tag = usize::from(cell[0])
                        + if cell.len() > 255 { usize::from(cell[1]) << 8 } else { 0 };
                    Some(cell.iter().rev().take(tag.checked_sub(1)?).copied().collect::<Vec<_>>())
                };
                Arc::new(cells.map(text).collect::<BinaryArray>())
            }
            _ => {
                let width = held_as(ty).primitive_width().ok_or_else(error::mistyped)?;
                let (mut bytes, mut present, offset) =
                    (MutableBuffer::new(0), Vec::new(), offset(ty));
                for cell in cells {
                    let top = cell[cell.len() - 1] ^ offset;
                    let mut value = [(top as i8 >> 7) as u8; 16];
                    value[..cell.len() - 1].copy_from_slice(&cell[1..]);
                    value[cell.len() - 2] = top;
                    bytes.extend_from_slice(&value[..width]);
                    present.push(cell[0] > 0);
                }
                let data =
                    ArrayData::builder(held_as(ty)).len(present.len()).add_buffer(bytes.into());
                make_array(data.nulls(Some(NullBuffer::from(present))).build()?)
            }
        };
        conform(&values, &ty.arrow())
    }
}

fn held_as(ty: &Type) -> DataType {
    match ty {
        Type::String => DataType::Binary,
        Type::Float => DataType::Float64,
        _ => ty.arrow(),
    }
}

/// Returns the mask that turns the top byte from two's complement into offset binary.
fn offset(ty: &Type) -> u8 {
    if ty.is_floating() { 0 } else { 0x80 }
}
