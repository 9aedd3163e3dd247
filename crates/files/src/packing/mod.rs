//! The compression around a whole file.

mod hadoop;

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

pub use self::hadoop::BlockCodec;

/// The most memory that the header of an xz file may ask for.
const MAX_XZ_MEMORY: u64 = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Packing {
    Gzip,
    Bzip2,
    Zstd,
    Xz,
    /// Hadoop's `.deflate`.
    Zlib,
    Lz4Frames,
    SnappyFrames,
    /// Hadoop's `.lz4` and `.snappy`, which have no mark of their own.
    Hadoop(BlockCodec),
}

impl Packing {
    /// The values of the option `compression` in Spark's writers of text.
    pub const SPARK_NAMES: &[(&str, Option<Self>)] = &[
        ("none", None),
        ("uncompressed", None),
        ("gzip", Some(Self::Gzip)),
        ("bzip2", Some(Self::Bzip2)),
        ("zstd", Some(Self::Zstd)),
        ("deflate", Some(Self::Zlib)),
        ("lz4", Some(Self::Hadoop(BlockCodec::Lz4))),
        ("snappy", Some(Self::Hadoop(BlockCodec::Snappy))),
    ];

    /// The first extension of each packing is the one that is written.
    const EXTENSIONS: &[(&str, Self)] = &[
        ("gz", Self::Gzip),
        ("gzip", Self::Gzip),
        ("bz2", Self::Bzip2),
        ("zst", Self::Zstd),
        ("zstd", Self::Zstd),
        ("xz", Self::Xz),
        ("deflate", Self::Zlib),
        ("lz4", Self::Lz4Frames),
        ("lz4", Self::Hadoop(BlockCodec::Lz4)),
        ("snappy", Self::Hadoop(BlockCodec::Snappy)),
        ("sz", Self::SnappyFrames),
    ];

    pub fn by_name(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let found = Self::EXTENSIONS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name));
        found.map(|(_, packing)| *packing)
    }

    /// Finds a file's packing by its first bytes, or by its name if the packing has no mark.
    pub fn of_file(path: &Path, head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => {
                Some(Self::Bzip2)
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4Frames),
            [0xff, 6, 0, 0, b's', b'N', ..] => Some(Self::SnappyFrames),
            // Some programs name Parquet and ORC files after the compression inside them.
            [b'P', b'A', b'R', b'1', ..] | [b'O', b'R', b'C', ..] | [] => None,
            _ => match Self::by_name(path)? {
                Self::Lz4Frames => Some(Self::Hadoop(BlockCodec::Lz4)),
                unmarked @ (Self::Zlib | Self::Hadoop(_)) => Some(unmarked),
                _ => None,
            },
        }
    }

    pub fn extension(self) -> &'static str {
        Self::EXTENSIONS.iter().find(|(_, packing)| *packing == self).map_or("", |(name, _)| name)
    }

    pub fn unpack(self, packed: impl BufRead + 'static) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Self::Xz => {
                use liblzma::stream::{CONCATENATED, Stream};
                let stream = Stream::new_stream_decoder(MAX_XZ_MEMORY, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream))
            }
            Self::Zlib => Box::new(OnlyZlib(flate2::bufread::ZlibDecoder::new(packed))),
            Self::Lz4Frames => Box::new(Lz4Frames {
                decoder: lz4_flex::frame::FrameDecoder::new(Endless(packed)),
                is_between_frames: true,
            }),
            Self::SnappyFrames => Box::new(snap::read::FrameDecoder::new(packed)),
            Self::Hadoop(codec) => Box::new(hadoop::Unpacker::new(codec, packed)),
        })
    }

    /// Packs what `fill` writes into `to`.
    pub fn pack(
        self,
        to: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        macro_rules! through {
            ($packer:expr, $finish:ident) => {{
                let mut packer = $packer;
                fill(&mut packer)?;
                packer.$finish()?;
            }};
        }
        match self {
            Self::Gzip => through!(flate2::write::GzEncoder::new(to, Default::default()), finish),
            Self::Bzip2 => through!(bzip2::write::BzEncoder::new(to, Default::default()), finish),
            Self::Zstd => through!(zstd::Encoder::new(to, 0)?, finish),
            Self::Xz => through!(liblzma::write::XzEncoder::new(to, 6), finish),
            Self::Zlib => through!(flate2::write::ZlibEncoder::new(to, Default::default()), finish),
            Self::Lz4Frames => through!(lz4_flex::frame::FrameEncoder::new(to), finish),
            Self::SnappyFrames => through!(snap::write::FrameEncoder::new(to), flush),
            Self::Hadoop(codec) => through!(hadoop::Packer(codec, to), flush),
        }
        Ok(())
    }
}

/// Reads every frame of a file. The library's decoder reports an end after each, and also if the
/// file ends between two blocks of one.
struct Lz4Frames<R: Read> {
    decoder: lz4_flex::frame::FrameDecoder<Endless<R>>,
    is_between_frames: bool,
}

/// Fails at the end of its source.
struct Endless<R>(R);

/// Reads one stream of zlib, and fails if more follows.
struct OnlyZlib<R>(flate2::bufread::ZlibDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !(buffer.is_empty()
            || self.is_between_frames && self.decoder.get_mut().0.fill_buf()?.is_empty())
        {
            let len = self.decoder.read(buffer)?;
            self.is_between_frames = len == 0;
            if len > 0 {
                return Ok(len);
            }
        }
        Ok(0)
    }
}

impl<R: Read> Read for Endless<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it is cut short")),
            len => Ok(len),
        }
    }
}

impl<R: BufRead> Read for OnlyZlib<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && !self.0.get_mut().fill_buf()?.is_empty() => {
                Err(io::Error::other("more follows its compressed data"))
            }
            len => Ok(len),
        }
    }
}
