//! Unpacks the parts of an ORC file for the library, which would put no limit on them.

use std::cell::RefCell;
use std::io;

use bytes::Bytes;
use orc_prost::Message;
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::{CompressionKind, StripeFooter, stream};
use orc_rust::reader::ChunkReader;
use orc_rust::stripe::StripeMetadata;

use super::lengths::Lengths;
use crate::input::Contents;
use crate::limits::Allowance;
use crate::packing::BlockCodec;

/// A block's header has 23 bits for its length, so no writer makes a longer one.
const MAX_BLOCK_LEN: u64 = 1 << 23;

/// Gives each range of a file that is asked for, unpacked.
pub struct Unpacker {
    contents: Contents,
    codec: CompressionKind,
    block_len: usize,
    allowance: RefCell<Allowance>,
}

impl Unpacker {
    pub fn new(contents: Contents, codec: CompressionKind, block_len: u64) -> Self {
        let (allowance, block_len) =
            (contents.allowance().into(), block_len.min(MAX_BLOCK_LEN) as usize);
        Self { contents, codec, block_len, allowance }
    }

    pub fn unpack(&self, stored: Vec<u8>) -> io::Result<Vec<u8>> {
        if self.codec == CompressionKind::None {
            return Ok(stored);
        }
        let (mut rest, mut unpacked) = (&stored[..], Vec::new());
        while let Some((&[a, b, c], after)) = rest.split_first_chunk() {
            let header = u32::from_le_bytes([a, b, c, 0]) as usize;
            let block;
            (block, rest) =
                after.split_at_checked(header >> 1).ok_or(io::ErrorKind::UnexpectedEof)?;
            match header & 1 {
                1 => unpacked.extend_from_slice(block),
                _ => self.unpack_block(block, &mut unpacked)?,
            }
        }
        if rest.is_empty() { Ok(unpacked) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// Holds the lengths of a stripe's strings, lists and dictionaries to the limits. Returns the
    /// length of its longest string or list.
    pub fn check_lengths(&self, stripe: &StripeMetadata) -> io::Result<u64> {
        let damaged = || io::Error::other("a stripe is damaged");
        let footer =
            StripeFooter::decode(self.get_bytes(stripe.footer_offset(), stripe.footer_length())?)?;
        let (mut allowance, mut at, mut longest) = (self.contents.allowance(), stripe.offset(), 0);
        footer
            .columns
            .iter()
            .try_for_each(|column| allowance.spend(column.dictionary_size().into()))?;
        for stream in &footer.streams {
            if stream.kind() == stream::Kind::Length {
                let encoding =
                    footer.columns.get(stream.column() as usize).ok_or_else(damaged)?.kind();
                let is_second_version =
                    matches!(encoding, Encoding::DirectV2 | Encoding::DictionaryV2);
                let lengths = Lengths::of(&self.get_bytes(at, stream.length())?, is_second_version)
                    .ok_or_else(damaged)?;
                allowance.spend(lengths.total)?;
                longest = lengths.longest.max(longest);
            }
            at = at.saturating_add(stream.length());
        }
        Ok(longest)
    }

    fn unpack_block(&self, block: &[u8], to: &mut Vec<u8>) -> io::Result<()> {
        let (allowance, start) = (&mut self.allowance.borrow_mut(), to.len());
        let codec = match self.codec {
            CompressionKind::Zlib => {
                return allowance.unpack(flate2::bufread::DeflateDecoder::new(block), to);
            }
            CompressionKind::Zstd => {
                return allowance.unpack(zstd::Decoder::with_buffer(block)?, to);
            }
            CompressionKind::Lzo => {
                let unpacked =
                    lzokay_native::decompress_all(block, None).map_err(io::Error::other)?;
                return allowance.unpack(&unpacked[..], to);
            }
            CompressionKind::Lz4 => BlockCodec::Lz4,
            _ => BlockCodec::Snappy,
        };
        // Neither codec makes more than 255 bytes of one.
        to.resize(start + self.block_len.min(block.len() * 255), 0);
        let len = codec.unpack(block, &mut to[start..])?;
        to.truncate(start + len);
        allowance.spend(len as u64)
    }
}

impl ChunkReader for Unpacker {
    type T = Contents;

    fn len(&self) -> u64 {
        self.contents.size()
    }

    fn get_read(&self, at: u64) -> io::Result<Contents> {
        Ok(self.contents.from(at))
    }

    fn get_bytes(&self, at: u64, len: u64) -> io::Result<Bytes> {
        self.unpack(self.contents.range(at, len)?).map(Bytes::from)
    }
}
