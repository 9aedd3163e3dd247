//! Hadoop's framing of LZ4 and Snappy. Each block has its unpacked length, and then parts that each
//! have their packed length.

use std::io::{self, BufRead, Cursor, Read, Write};

/// The longest block that is read. Hadoop writes 256 KB unless it is told otherwise.
const MAX_BLOCK_LEN: usize = 64 << 20;
/// Short enough for Hadoop's buffer, even if packing makes it longer.
const WRITTEN_BLOCK_LEN: usize = 128 << 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BlockCodec {
    Lz4,
    Snappy,
}

pub struct Unpacker<R> {
    codec: BlockCodec,
    packed: R,
    block: Cursor<Vec<u8>>,
}

pub struct Packer<'a>(pub BlockCodec, pub &'a mut dyn Write);

impl BlockCodec {
    /// Unpacks into `to`, and returns how much of it was filled. Fails if it is too short.
    pub fn unpack(self, packed: &[u8], to: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Lz4 => lz4_flex::block::decompress_into(packed, to).map_err(io::Error::other),
            Self::Snappy => Ok(snap::raw::Decoder::new().decompress(packed, to)?),
        }
    }
}

impl<R: BufRead> Unpacker<R> {
    pub fn new(codec: BlockCodec, packed: R) -> Self {
        Self { codec, packed, block: Cursor::default() }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.packed.read_exact(&mut bytes)?;
        match u32::from_be_bytes(bytes) as usize {
            len @ ..=MAX_BLOCK_LEN => Ok(len),
            _ => Err(io::Error::other("it is not packed as its name says, or is damaged")),
        }
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let (mut block, mut filled) = (vec![0; self.length()?], 0);
        while filled < block.len() {
            let mut part = vec![0; self.length()?];
            self.packed.read_exact(&mut part)?;
            filled += self.codec.unpack(&part, &mut block[filled..])?;
        }
        Ok(block)
    }
}

impl<R: BufRead> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.packed.fill_buf()?.is_empty() {
            self.block = Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}

impl Write for Packer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let block = &bytes[..bytes.len().min(WRITTEN_BLOCK_LEN)];
        let packed = match self.0 {
            _ if block.is_empty() => return Ok(0),
            BlockCodec::Lz4 => lz4_flex::block::compress(block),
            BlockCodec::Snappy => snap::raw::Encoder::new().compress_vec(block)?,
        };
        for len in [block.len(), packed.len()] {
            self.1.write_all(&(len as u32).to_be_bytes())?;
        }
        self.1.write_all(&packed).map(|()| block.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
