//! Walks a value in Thrift's compact protocol, to see its integers before the Parquet library acts on
//! them. The library keeps its own decoder private.

use std::io::{self, Read};

/// Deeper than any of Parquet's structs.
const MAX_DEPTH: usize = 16;

/// Takes the numbers of the fields that lead to an integer or a Boolean, and its value. The end of a
/// struct comes as its field 0.
pub type Visit<'a> = &'a mut dyn FnMut(&[i64], i64);

pub fn walk_struct(bytes: &mut impl Read, path: &mut Vec<i64>, visit: Visit) -> io::Result<()> {
    let mut field = 0_i64;
    while path.len() < MAX_DEPTH {
        let header = byte(bytes)?;
        field = match header >> 4 {
            _ if header & 15 == 0 => 0,
            0 => signed(bytes)?,
            step => field.wrapping_add(step.into()),
        };
        path.push(field);
        match header & 15 {
            truth @ 0..=2 => visit(path, (truth == 1).into()),
            kind => walk(bytes, kind, path, visit, 0)?,
        }
        path.pop();
        if header & 15 == 0 {
            return Ok(());
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// `lists` counts the lists that directly hold the value, which add nothing to its path.
fn walk(
    bytes: &mut impl Read,
    kind: u8,
    path: &mut Vec<i64>,
    visit: Visit,
    lists: usize,
) -> io::Result<()> {
    match kind {
        0..=3 => skip(bytes, 1),
        4..=6 => signed(bytes).map(|value| visit(path, value)),
        7 => skip(bytes, 8),
        8 => unsigned(bytes).and_then(|len| skip(bytes, len)),
        9 | 10 if lists < MAX_DEPTH => {
            let header = byte(bytes)?;
            let len = if header >> 4 == 15 { unsigned(bytes)? } else { (header >> 4).into() };
            (0..len).try_for_each(|_| walk(bytes, header & 15, path, visit, lists + 1))
        }
        12 => walk_struct(bytes, path, visit),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

fn byte(bytes: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    bytes.read_exact(&mut byte).map(|()| byte[0])
}

pub fn unsigned(bytes: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(bytes)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

fn signed(bytes: &mut impl Read) -> io::Result<i64> {
    unsigned(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn skip(bytes: &mut impl Read, len: u64) -> io::Result<()> {
    match io::copy(&mut bytes.take(len), &mut io::sink())? == len {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
