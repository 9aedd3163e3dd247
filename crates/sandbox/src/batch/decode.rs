//! Decodes a guest's bytes into arrays. The bytes are untrusted, so Arrow validates every buffer.

use arrow::array::{ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type};

use crate::{Error, Result};

/// Decodes a batch, and returns its number of rows and its columns.
pub fn decode(mut bytes: &[u8], types: &[DataType]) -> Result<(usize, Vec<ArrayRef>)> {
    let rows = length(&mut bytes)?;
    let columns = types.iter().map(|ty| column(&mut bytes, rows, ty));
    Ok((rows, columns.collect::<Result<_>>()?))
}

/// Decodes a batch that must have one column of `rows` rows.
pub fn decode_column(mut bytes: &[u8], rows: usize, ty: &DataType) -> Result<ArrayRef> {
    match length(&mut bytes)? {
        found if found == rows => column(&mut bytes, rows, ty),
        found => Err(Error::Malformed(format!("{found} rows for {rows}"))),
    }
}

fn column(bytes: &mut &[u8], rows: usize, ty: &DataType) -> Result<ArrayRef> {
    let nulls = match buffer(bytes)? {
        [] => None,
        valid => Some(NullBuffer::new(flags(valid, rows)?)),
    };
    let data = |ty: &DataType| ArrayData::builder(ty.clone()).len(rows).nulls(nulls.clone());
    let data = match ty {
        DataType::Null => ArrayData::builder(DataType::Null).len(rows),
        DataType::Boolean => data(ty).add_buffer(flags(buffer(bytes)?, rows)?.into_inner()),
        DataType::Utf8View | DataType::Binary => {
            let layout = if *ty == DataType::Binary { ty } else { &DataType::Utf8 };
            let (offsets, _) = offsets(bytes, rows)?;
            data(layout).add_buffer(offsets).add_buffer(Buffer::from_slice_ref(buffer(bytes)?))
        }
        DataType::List(element) => {
            let (offsets, len) = offsets(bytes, rows)?;
            let elements = column(bytes, len, element.data_type())?;
            data(ty).add_buffer(offsets).add_child_data(elements.to_data())
        }
        DataType::Map(entry, _) => {
            let (offsets, len) = offsets(bytes, rows)?;
            let pairs = ArrayData::builder(entry.data_type().clone()).len(len);
            let pairs = pairs.child_data(members(bytes, len, entry.data_type())?);
            data(ty).add_buffer(offsets).add_child_data(pairs.build()?)
        }
        DataType::Struct(_) => data(ty).child_data(members(bytes, rows, ty)?),
        _ => data(ty).add_buffer(Buffer::from_slice_ref(buffer(bytes)?)),
    };
    let array = make_array(data.align_buffers(true).build()?);
    if let DataType::Decimal128(precision, _) = ty {
        array.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision)?;
    }
    Ok(cast(&array, ty)?)
}

fn members(bytes: &mut &[u8], rows: usize, ty: &DataType) -> Result<Vec<ArrayData>> {
    let DataType::Struct(fields) = ty else { return Ok(vec![]) };
    fields.iter().map(|field| Ok(column(bytes, rows, field.data_type())?.to_data())).collect()
}

/// Takes a buffer of offsets, and returns it with the last offset.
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

/// Takes a length. It is at most `i32::MAX`, so no arithmetic on it here can overflow.
fn length(bytes: &mut &[u8]) -> Result<usize> {
    let number = bytes.split_off(..8).and_then(<[u8]>::first_chunk).map(|n| u64::from_le_bytes(*n));
    number.filter(|n| *n <= i32::MAX as u64).map(|n| n as usize).ok_or_else(wrong_length)
}

fn wrong_length() -> Error {
    Error::Malformed("a buffer of the wrong length".to_owned())
}
