//! The layout of the streams in a task's output.
//!
//! ```text
//! magic | blocks, as they were made | a section for each stream | a slot for each stream
//! ```
//!
//! A consumer finds its slot by counting back from the end, so what it reads does not grow with the
//! number of other consumers. None of this is authenticated: it is bounded here, and a lie in it
//! leads to a header or block that does not open.

use std::ops::Range;

use bytes::{Buf, BufMut, Bytes};
use davy_sealed::stream::{BLOCK_OVERHEAD, MAX_BLOCK};
use davy_wire::Malformed;

pub const MAGIC: &[u8; 8] = b"DAVYOUT1";
pub const SLOT_LEN: u64 = 12;
/// The most bytes in a section: room for an inline block, a long header, and the ranges of 80,000
/// blocks.
pub const MAX_SECTION: usize = 1 << 20;
/// A stream of at most this many bytes is stored in its section, and costs its consumer no further
/// request.
pub const MAX_INLINE: usize = 32 << 10;
const MALFORMED: Malformed = Malformed("task output");

/// One stream's header, the ranges of all its blocks but the last, and the last block itself.
pub struct Section {
    pub header: Bytes,
    pub blocks: Vec<Range<u64>>,
    pub last: Bytes,
}

impl Section {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_u32_le(self.header.len() as u32);
        bytes.put_slice(&self.header);
        bytes.put_u32_le(self.blocks.len() as u32);
        self.blocks.iter().for_each(|block| put_place(&mut bytes, block));
        bytes.put_slice(&self.last);
        bytes
    }

    pub fn decode(mut bytes: Bytes) -> Result<Self, Malformed> {
        let len = bytes.try_get_u32_le().map_err(|_| MALFORMED)? as usize;
        if len > bytes.len() {
            return Err(MALFORMED);
        }
        let header = bytes.split_to(len);
        let count = bytes.try_get_u32_le().map_err(|_| MALFORMED)?;
        let blocks = (0..count).map(|_| take_place(&mut bytes, MAX_BLOCK + BLOCK_OVERHEAD));
        Ok(Self { header, blocks: blocks.collect::<Result<_, _>>()?, last: bytes })
    }
}

/// Returns the range of slot `at` of `count`, in an object whose untrusted length is `size`.
pub fn slot(size: u64, at: usize, count: usize) -> Result<Range<u64>, Malformed> {
    let start = size.checked_sub((count - at) as u64 * SLOT_LEN).ok_or(MALFORMED)?;
    Ok(start..start + SLOT_LEN)
}

pub fn put_place(bytes: &mut Vec<u8>, place: &Range<u64>) {
    bytes.put_u64_le(place.start);
    bytes.put_u32_le((place.end - place.start) as u32);
}

pub fn take_place(bytes: &mut Bytes, max_len: usize) -> Result<Range<u64>, Malformed> {
    let (Ok(start), Ok(len)) = (bytes.try_get_u64_le(), bytes.try_get_u32_le()) else {
        return Err(MALFORMED);
    };
    let end = start.checked_add(len.into()).filter(|_| len as usize <= max_len);
    Ok(start..end.ok_or(MALFORMED)?)
}
