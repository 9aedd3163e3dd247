//! Encodes arrays as bytes for a guest.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;

use crate::{Error, Result};

/// Encodes a batch into `out`, replacing its contents.
pub fn encode(columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    out.extend((rows as u64).to_le_bytes());
    columns.iter().try_for_each(|array| column(array, out))?;
    // If the whole batch fits in an `i32`, then so did every offset.
    match i32::try_from(out.len()) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::Stopped("one batch of its arguments exceeds 2 GB".to_owned())),
    }
}

fn column(array: &dyn Array, out: &mut Vec<u8>) -> Result<()> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    buffer(out, |out| nulls.into_iter().for_each(|nulls| flags(nulls.inner(), out)));
    match array.data_type() {
        DataType::Null => {}
        DataType::Boolean => buffer(out, |out| flags(array.as_boolean().values(), out)),
        DataType::Utf8View => {
            let strings = array.as_string_view();
            let ends = strings.lengths().scan(0_u32, |end, len| {
                *end = end.wrapping_add(len);
                Some(*end)
            });
            buffer(out, |out| {
                [0].into_iter().chain(ends).for_each(|end| out.extend(end.to_le_bytes()))
            });
            buffer(out, |out| strings.bytes_iter().for_each(|text| out.extend_from_slice(text)));
        }
        DataType::Binary => {
            let values = array.as_binary::<i32>();
            let used = offsets(values.offsets(), out);
            buffer(out, |out| out.extend_from_slice(&values.value_data()[used]));
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let used = offsets(lists.offsets(), out);
            column(&lists.values().slice(used.start, used.len()), out)?;
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            let used = offsets(maps.offsets(), out);
            for part in [maps.keys(), maps.values()] {
                column(&part.slice(used.start, used.len()), out)?;
            }
        }
        DataType::Struct(_) => {
            array.as_struct().columns().iter().try_for_each(|member| column(member, out))?
        }
        other => {
            let unknown = || Error::Stopped(format!("it cannot be given values of {other}"));
            let (width, data) = (other.primitive_width().ok_or_else(unknown)?, array.to_data());
            let values = &data.buffers()[0][data.offset() * width..][..data.len() * width];
            buffer(out, |out| out.extend_from_slice(values));
        }
    }
    Ok(())
}

/// Writes the offsets rebased to zero, and returns the range that they index.
fn offsets(offsets: &[i32], out: &mut Vec<u8>) -> Range<usize> {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    buffer(out, |out| out.extend(offsets.iter().flat_map(|at| (at - first).to_le_bytes())));
    first as usize..last as usize
}

fn flags(bits: &BooleanBuffer, out: &mut Vec<u8>) {
    out.extend(bits.iter().map(u8::from));
}

fn buffer(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let head = out.len();
    out.extend([0; 8]);
    fill(out);
    let len = (out.len() - head - 8) as u64;
    out[head..head + 8].copy_from_slice(&len.to_le_bytes());
    out.resize(out.len().next_multiple_of(8), 0);
}
