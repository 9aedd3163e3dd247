//! Opens one input: decompresses it, decodes its text, and detects its format.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use davy_error::{Error, Result};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use parquet::file::reader::Length;

use super::charset::Charset;
use super::contents::Contents;
use super::limits::{Allowance, Bounded};
use super::{Format, ReadOptions};

pub const STDIN: &str = "-";
const GZIP: &[u8] = b"\x1f\x8b";
const BOM: &[u8] = "\u{feff}".as_bytes();

/// An input that can be read any number of times, even if it came from a pipe.
#[derive(Clone)]
pub struct Source {
    pub path: Arc<Path>,
    /// The encrypted copy of a pipe or a sheet, or `None` for a regular file.
    copy: Option<Contents>,
    /// Whether this is a workbook's sheet, written out as UTF-8 with commas.
    pub is_sheet: bool,
}

impl Source {
    /// Opens `path`. Anything but a regular file is first read to its end, into an encrypted copy.
    pub async fn new(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new(STDIN);
        let path: Arc<Path> = if is_stdin { Path::new("standard input") } else { path }.into();
        let source = Self { path: path.clone(), copy: None, is_sheet: false };
        if !is_stdin && path.metadata().map_err(|cause| source.error(cause))?.is_file() {
            return Ok(source);
        }
        let copy = tokio::task::spawn_blocking(move || {
            if is_stdin { Contents::spool(io::stdin()) } else { Contents::spool(File::open(path)?) }
        });
        let copy = copy.await.map_err(|cause| source.error(cause))?;
        Ok(Self { copy: Some(copy.map_err(|cause| source.error(cause))?), ..source })
    }

    /// Returns a source that holds `csv`, a sheet of this workbook, under the workbook's path.
    pub fn sheet(&self, csv: &[u8]) -> Result<Self> {
        let copy = Contents::spool(csv).map_err(|cause| self.error(cause))?;
        Ok(Self { path: self.path.clone(), copy: Some(copy), is_sheet: true })
    }

    /// Returns an error that names this file.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::unreadable(&self.path, cause)
    }

    /// Runs a library's parser on this file, and reports a panic as damage to the file.
    ///
    /// The libraries for Arrow, Parquet and xlsx do not check every length and index that they read.
    pub fn catch_panic<T>(&self, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| Err(self.error("it is damaged")))
    }

    /// Detects the format: by magic bytes, or else by the extension, or else by the first
    /// characters.
    pub fn format(&self, options: &ReadOptions) -> Result<Format> {
        let named = extension(&self.path).and_then(|extension| extension.parse().ok());
        Ok(match &self.head(10)?[..] {
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Format::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Format::Arrow
            }
            [b'P', b'K', 3, 4, ..] => Format::Xlsx,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(self.error(
                    "it is an old .xls workbook, or has a password; save it as xlsx without one",
                ));
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
                return Err(
                    self.error("it is packed, but not with gzip; unpack it into `davy seal -`")
                );
            }
            _ => match named {
                Some(format) => format,
                None if self.starts_like_json(options)? => Format::Json,
                None => Format::Csv,
            },
        })
    }

    /// Returns the decompressed bytes, for a reader that seeks.
    pub fn contents(&self) -> Result<Contents> {
        match self.raw()? {
            (contents, false) => Ok(contents),
            (_, true) => Contents::spool(self.stream()?).map_err(|cause| self.error(cause)),
        }
    }

    /// Returns the text without a byte order mark, and what is known of its encoding. The caller
    /// must pass what it reads through [`Charset::transcode`].
    pub fn text(&self, options: &ReadOptions) -> Result<(Box<dyn Read>, Charset)> {
        let (head, mut stream) = (self.head(4)?, self.stream()?);
        let encoding = match (Encoding::for_bom(&head), &head[..]) {
            _ if options.spark_rules || self.is_sheet => Some(UTF_8),
            (Some((marked, _)), _) => Some(marked),
            _ if options.encoding.is_some() => options.named_encoding()?,
            (_, [1..=255, 0, 1..=255, 0]) => Some(UTF_16LE),
            (_, [0, 1..=255, 0, 1..=255]) => Some(UTF_16BE),
            _ => None,
        };
        if let Some(encoding) = encoding.filter(|encoding| *encoding != UTF_8) {
            let mut decoder = DecodeReaderBytesBuilder::new();
            let text = decoder.encoding(Some(encoding)).strip_bom(true).build(stream);
            return Ok((Box::new(text), Charset::Decoded(encoding)));
        }
        if head.starts_with(BOM) {
            stream.read_exact(&mut [0; BOM.len()]).map_err(|cause| self.error(cause))?;
        }
        Ok((stream, if encoding.is_some() { Charset::Utf8 } else { Charset::Ascii }))
    }

    /// Returns up to `len` bytes from the start of the decompressed input.
    pub fn head(&self, len: u64) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.stream()?.take(len).read_to_end(&mut head).map_err(|cause| self.error(cause))?;
        Ok(head)
    }

    fn starts_like_json(&self, options: &ReadOptions) -> Result<bool> {
        let mut head = Vec::new();
        let read = self.text(options)?.0.take(4096).read_to_end(&mut head);
        read.map_err(|cause| self.error(cause))?;
        head.retain(|byte| !byte.is_ascii_whitespace());
        Ok(matches!(head[..], [b'{', b'"' | b'}', ..] | [b'[', b'{' | b'[' | b']', ..]))
    }

    fn stream(&self) -> Result<Box<dyn Read>> {
        Ok(match self.raw()? {
            (contents, false) => Box::new(contents),
            (packed, true) => {
                let allowance = Allowance::new(packed.len());
                Box::new(Bounded(MultiGzDecoder::new(packed), allowance))
            }
        })
    }

    /// Returns the bytes as they are stored, and whether they are gzip.
    fn raw(&self) -> Result<(Contents, bool)> {
        let open = || {
            let contents = match &self.copy {
                Some(copy) => copy.clone(),
                None => Contents::from_file(File::open(&self.path)?)?,
            };
            let mut magic = Vec::new();
            contents.clone().take(GZIP.len() as u64).read_to_end(&mut magic)?;
            io::Result::Ok((contents, magic == GZIP))
        };
        open().map_err(|cause| self.error(cause))
    }
}

/// Returns a file's extension in lower case, ignoring a final `.gz`.
pub fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
    Some(extension.to_owned())
}
