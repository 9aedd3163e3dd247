//! Opens one input: unpacks it, and finds its format.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use zip::ZipArchive;

use super::contents::Contents;
use super::entry::Entry;
use crate::encoding::{Decoded, Encoding};
use crate::format::{Format, extension};
use crate::limits::Bounded;
use crate::packing::Packing;

pub const STDIN: &str = "-";

/// An input that can be read any number of times, even if it came from a pipe. Its methods block.
pub struct Source {
    entry: Entry,
    /// The encrypted copy of a pipe, or of the file in a zip archive.
    copy: Option<Contents>,
    /// The name of the file in a zip archive, which tells its format.
    member: Option<PathBuf>,
}

impl Source {
    /// Opens a file that the path `named` leads to. A pipe or a device is first read to its end, into
    /// an encrypted copy, but only if that path is its own.
    pub(super) fn new(mut entry: Entry, named: &Path) -> Result<Self> {
        let copy = if entry.path == Path::new(STDIN) {
            entry.path = "standard input".into();
            Some(Contents::spool(io::stdin()))
        } else {
            let is_stream = entry.remote.is_none() && !entry.path.is_file();
            if is_stream && entry.path != named {
                return Err(Error::unreadable(&entry.path, "it is not a regular file"));
            }
            is_stream.then(|| Contents::spool(File::open(&entry.path)?))
        };
        let copy = copy.transpose().map_err(|cause| Error::unreadable(&entry.path, cause))?;
        Ok(Self { entry, copy, member: None })
    }

    pub fn path(&self) -> &Path {
        &self.entry.path
    }

    /// Returns the name that tells the format.
    pub fn name(&self) -> &Path {
        self.member.as_deref().unwrap_or(self.path())
    }

    /// Returns the path with every link followed, or `None` if the file is not on this machine.
    pub fn resolved(&self) -> Option<PathBuf> {
        self.entry.remote.is_none().then(|| self.entry.identity())
    }

    pub fn url(&self) -> String {
        self.entry.url()
    }

    pub fn size(&self) -> Result<u64> {
        Ok(self.stored()?.size())
    }

    /// Returns an error that names this file.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::unreadable(self.path(), cause)
    }

    pub fn error_at(&self, line: usize, cause: impl Display) -> Error {
        self.error(format_args!("line {line}: {cause}"))
    }

    /// Runs a library's parser on this file. Its error, or its panic, becomes one that names the file.
    ///
    /// The libraries for Arrow, ORC, Parquet and xlsx do not check every length and index.
    pub fn parse<T, E: Display>(&self, parse: impl FnOnce() -> Result<T, E>) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(parse)) {
            Ok(outcome) => outcome.map_err(|cause| self.error(cause)),
            Err(_) => Err(self.error("it is damaged")),
        }
    }

    /// Finds the format: by magic bytes, or else by the extension, or else by the first characters.
    /// A zip archive that holds one file becomes that file.
    pub fn identify(
        &mut self,
        given: Option<Format>,
        encoding: Option<Encoding>,
    ) -> Result<Format> {
        let mut head = self.head()?;
        if head.starts_with(b"PK\x03\x04") && self.unzip()? {
            head = self.head()?;
        }
        let named = extension(self.name()).and_then(|extension| extension.parse().ok());
        Ok(match &head[..] {
            _ if let Some(given) = given => given,
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Format::Parquet,
            [b'O', b'R', b'C', ..] if self.ends_like_orc() => Format::Orc,
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Format::Arrow
            }
            [b'P', b'K', 3, 4, ..] => Format::Xlsx,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(self.error(
                    "it is an old .xls workbook, or has a password; save it as xlsx without one",
                ));
            }
            _ => match named {
                Some(format) => format,
                None if self.starts_like_json(encoding)? => Format::Json,
                None => Format::Csv,
            },
        })
    }

    /// Returns the unpacked bytes, for a reader that seeks.
    pub fn contents(&self) -> Result<Contents> {
        let stored = self.stored()?;
        let head = stored.range(0, stored.size().min(8)).map_err(|cause| self.error(cause))?;
        match Packing::of_file(self.name(), &head) {
            None => Ok(stored),
            Some(_) => Ok(Contents::spool(self.stream()?)
                .map_err(|cause| self.error(cause))?
                .unpacked_from(&stored)),
        }
    }

    /// Returns the unpacked text, as UTF-8 that has not been checked.
    pub fn text(&self, encoding: Option<Encoding>) -> Result<Decoded> {
        Decoded::new(self.stream()?, encoding).map_err(|cause| self.error(cause))
    }

    fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.stream()?.take(8).read_to_end(&mut head).map_err(|cause| self.error(cause))?;
        Ok(head)
    }

    fn ends_like_orc(&self) -> bool {
        self.contents().is_ok_and(|contents| contents.tail(3, 1).is_ok_and(|end| end == b"ORC"))
    }

    fn starts_like_json(&self, encoding: Option<Encoding>) -> Result<bool> {
        let mut head = Vec::new();
        let read = self.text(encoding)?.take(4096).read_to_end(&mut head);
        read.map_err(|cause| self.error(cause))?;
        head.retain(|byte| !byte.is_ascii_whitespace());
        Ok(matches!(head[..], [b'{', b'"' | b'}', ..] | [b'[', b'{' | b'[' | b']', ..]))
    }

    /// Replaces an archive by the one file in it. Returns `false` for a workbook or a damaged archive.
    fn unzip(&mut self) -> Result<bool> {
        let contents = self.contents()?;
        let allowance = contents.allowance();
        let Ok(mut archive) = ZipArchive::new(BufReader::new(contents.clone())) else {
            return Ok(false);
        };
        let mut names: Vec<_> =
            archive.file_names().flatten().map(|name| name.into_owned()).collect();
        names.retain(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/"));
        let name = match &names[..] {
            _ if names.iter().any(|name| name.starts_with("xl/")) => return Ok(false),
            [only] => only,
            _ => {
                return Err(
                    self.error("it is not an xlsx workbook, or an archive of one file; unpack it")
                );
            }
        };
        let copy = self.parse(|| Contents::spool(Bounded(archive.by_name(name)?, allowance)))?;
        (self.copy, self.member) = (Some(copy.unpacked_from(&contents)), Some(name.into()));
        Ok(true)
    }

    fn stream(&self) -> Result<Box<dyn Read>> {
        let stored = self.stored()?;
        let allowance = stored.allowance();
        let mut bytes = BufReader::with_capacity(64 << 10, stored);
        self.parse(|| match Packing::of_file(self.name(), bytes.fill_buf()?) {
            None => io::Result::Ok(Box::new(bytes) as Box<dyn Read>),
            Some(packing) => Ok(Box::new(Bounded(packing.unpack(bytes)?, allowance))),
        })
    }

    /// Returns the bytes as they are stored.
    fn stored(&self) -> Result<Contents> {
        match (&self.copy, &self.entry.remote) {
            (Some(copy), _) => Ok(copy.clone()),
            (_, Some((store, file))) => Ok(Contents::from_remote(store.clone(), file.clone())),
            _ => self.parse(|| Contents::from_file(File::open(self.path())?)),
        }
    }
}
