//! From a guest's bytes to arrays. Nothing in them is believed: Arrow validates every buffer.

use arrow::array::{ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type};

use crate::{Error, Result};

/// The number of rows, and the columns.
pub fn decode(mut bytes: &[u8], types: &[DataType]) -> Result<(usize, Vec<ArrayRef>)> {
    let rows = length(&mut bytes)?;
    let columns = types.iter().map(|of| column(&mut bytes, rows, of));
    Ok((rows, columns.collect::<Result<_>>()?))
}

/// A batch that must have one column of `rows` rows.
pub fn decode_column(mut bytes: &[u8], rows: usize, of: &DataType) -> Result<ArrayRef> {
    match length(&mut bytes)? {
        found if found == rows => column(&mut bytes, rows, of),
        found => Err(Error::Malformed(format!("{found} rows for {rows}"))),
    }
}

fn column(bytes: &mut &[u8], rows: usize, of: &DataType) -> Result<ArrayRef> {
    let nulls = match buffer(bytes)? {
        [] => None,
        valid => Some(NullBuffer::new(flags(valid, rows)?)),
    };
    let data = |of: &DataType| ArrayData::builder(of.clone()).len(rows).nulls(nulls.clone());
    let data = match of {
        DataType::Null => ArrayData::builder(DataType::Null).len(rows),
        DataType::Boolean => data(of).add_buffer(flags(buffer(bytes)?, rows)?.into_inner()),
        DataType::Utf8View | DataType::Binary => {
            let layout = if *of == DataType::Binary { of } else { &DataType::Utf8 };
            let (offsets, _) = offsets(bytes, rows)?;
            data(layout).add_buffer(offsets).add_buffer(Buffer::from_slice_ref(buffer(bytes)?))
        }
        DataType::List(element) => {
            let (offsets, len) = offsets(bytes, rows)?;
            let elements = column(bytes, len, element.data_type())?;
            data(of).add_buffer(offsets).add_child_data(elements.to_data())
        }
        DataType::Map(entry, _) => {
            let (offsets, len) = offsets(bytes, rows)?;
            let pairs = ArrayData::builder(entry.data_type().clone()).len(len);
            let pairs = pairs.child_data(members(bytes, len, entry.data_type())?);
            data(of).add_buffer(offsets).add_child_data(pairs.build()?)
        }
        DataType::Struct(_) => data(of).child_data(members(bytes, rows, of)?),
        _ => data(of).add_buffer(Buffer::from_slice_ref(buffer(bytes)?)),
    };
    let array = make_array(data.align_buffers(true).build()?);
    if let DataType::Decimal128(precision, _) = of {
        array.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision)?;
    }
    Ok(cast(&array, of)?)
}

fn members(bytes: &mut &[u8], rows: usize, of: &DataType) -> Result<Vec<ArrayData>> {
    let DataType::Struct(fields) = of else { return Ok(vec![]) };
    fields.iter().map(|field| Ok(column(bytes, rows, field.data_type())?.to_data())).collect()
}

/// The offsets, and the last of them.
fn offsets(bytes: &mut &[u8], rows: usize) -> Result<(Buffer, usize)> {
    let offsets = buffer(bytes)?;
    let last = offsets.last_chunk().filter(|_| offsets.len() == 4 * (rows + 1));
    let last = last.and_then(|last| usize::try_from(i32::from_le_bytes(*last)).ok());
    Ok((Buffer::from_slice_ref(offsets), last.ok_or_else(wrong_length)?))
}

fn flags(flags: &[u8], rows: usize) -> Result<BooleanBuffer> {
    let whole = flags.len() == rows;
    whole.then(|| BooleanBuffer::collect_bool(rows, |row| flags[row] != 0)).ok_or_else(wrong_length)
}

fn buffer<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len = length(bytes)?;
    Ok(&bytes.split_off(..len.next_multiple_of(8)).ok_or_else(wrong_length)?[..len])
}

fn length(bytes: &mut &[u8]) -> Result<usize> {
    let number = bytes.split_off(..8).and_then(<[u8]>::first_chunk).map(|n| u64::from_le_bytes(*n));
    number.filter(|n| *n <= i32::MAX as u64).map(|n| n as usize).ok_or_else(wrong_length)
}

fn wrong_length() -> Error {
    Error::Malformed("a buffer of the wrong length".to_owned())
}
