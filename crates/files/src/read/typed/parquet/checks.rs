//! Holds a Parquet file to the limits before the library reads it. The library follows a schema to
//! any depth, and allocates whatever a page's header claims.

use std::io::{self, BufReader, Read, Seek};

use davy_tables::schema::{MAX_COLUMNS, MAX_NESTING};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use super::thrift::{unsigned, walk_struct};
use crate::input::Contents;
use crate::limits::{Allowance, too_deep};

/// A list or a map takes two levels of Parquet's schema, and the row one.
const MAX_LEVELS: usize = 2 * MAX_NESTING + 1;

/// What a page's header says.
#[derive(Default)]
struct Header {
    unpacked: u64,
    packed: u64,
    values: u64,
}

pub fn footer(footer: &[u8]) -> io::Result<()> {
    // For each group that is open, how many of its children are still to come.
    let (mut open, mut children, mut deepest, mut leaves) = (Vec::new(), 0, 0, 0);
    let walked = walk_struct(&mut &footer[..], &mut Vec::new(), &mut |path, value| match path {
        [2, 5] => children = value as i32,
        [2, 0] => {
            open.last_mut().into_iter().for_each(|left: &mut i32| *left -= 1);
            match std::mem::take(&mut children) {
                0 => leaves += 1,
                count => open.push(count.max(1)),
            }
            deepest = deepest.max(open.len());
            while open.pop_if(|left| *left == 0).is_some() {}
        }
        _ => {}
    });
    match walked {
        _ if deepest > MAX_LEVELS => Err(io::Error::other(too_deep())),
        _ if leaves > MAX_COLUMNS => {
            Err(io::Error::other(format!("there are more columns than the limit of {MAX_COLUMNS}")))
        }
        walked => walked.map_err(|_| io::Error::other("its footer is damaged")),
    }
}

/// Spends what the pages of a column unpack to, if that `is_as_claimed` by their headers. Each value
/// in a list counts as a byte too, since a few bytes can stand for any number of them in one row.
pub fn pages(
    contents: &Contents,
    column: &ColumnChunkMetaData,
    is_as_claimed: bool,
    allowance: &mut Allowance,
) -> io::Result<()> {
    let (start, len) = column.byte_range();
    let mut bytes = BufReader::with_capacity(1 << 10, contents.from(start));
    while bytes.stream_position()? < start.saturating_add(len) {
        let page =
            header(&mut bytes).map_err(|_| io::Error::other("the header of a page is damaged"))?;
        allowance.spend(if column.column_descr().max_rep_level() > 0 { page.values } else { 0 })?;
        allowance.spend(if is_as_claimed { page.unpacked } else { 0 })?;
        bytes.seek_relative(page.packed as i64)?;
    }
    Ok(())
}

fn header(bytes: &mut impl Read) -> io::Result<Header> {
    let mut page = Header::default();
    walk_struct(bytes, &mut Vec::new(), &mut |path, value| {
        let count = u64::from(value as u32);
        match path {
            [2] => page.unpacked = count,
            [3] => page.packed = count,
            [5 | 7 | 8, 1] => page.values = page.values.max(count),
            _ => {}
        }
    })?;
    Ok(page)
}

/// Checks the counts for which the library makes room before it reads a value: that of a dictionary,
/// and those of the lengths of strings that are stored as differences.
pub fn counts(page: &Page, column: &ColumnDescriptor, allowance: &mut Allowance) -> io::Result<()> {
    let (mut bytes, damaged) = (&page.buffer()[..], || io::Error::other("a page is damaged"));
    let lists = match page.encoding() {
        _ if page.is_dictionary_page() && page.num_values() as usize > bytes.len() => {
            return Err(damaged());
        }
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Ok(()),
    };
    for _ in [column.max_rep_level(), column.max_def_level()]
        .into_iter()
        .filter(|most| *most > 0 && matches!(page, Page::DataPage { .. }))
    {
        let (len, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        bytes = rest.get(u32::from_le_bytes(*len) as usize..).ok_or_else(damaged)?;
    }
    if let Page::DataPageV2 {
        def_levels_byte_len: defined, rep_levels_byte_len: repeated, ..
    } = page
    {
        bytes = bytes.get(*defined as usize + *repeated as usize..).ok_or_else(damaged)?;
    }
    // A page of NULLs may have no lengths at all.
    (0..lists).try_for_each(|_| {
        if bytes.is_empty() { Ok(()) } else { skip_differences(&mut bytes, allowance) }
    })
}

fn skip_differences(bytes: &mut &[u8], allowance: &mut Allowance) -> io::Result<()> {
    let (block, parts, count) = (unsigned(bytes)?, unsigned(bytes)?, unsigned(bytes)?);
    allowance.spend(count)?;
    let in_part =
        block.checked_div(parts).filter(|len| *len > 0).ok_or(io::ErrorKind::InvalidData)?;
    // The first value stands alone. Each block has its least difference, and the width of each part.
    let mut left = unsigned(bytes).map(|_| count.saturating_sub(1))?;
    while left > 0 {
        unsigned(bytes)?;
        for width in bytes.split_off(..parts as usize).ok_or(io::ErrorKind::UnexpectedEof)? {
            let len = if left > 0 { in_part.saturating_mul((*width).into()) / 8 } else { 0 };
            *bytes = bytes.get(len as usize..).unwrap_or_default();
            left = left.saturating_sub(in_part);
        }
    }
    Ok(())
}
