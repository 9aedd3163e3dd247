//! Reads a text file a piece at a time, and cuts it between rows, so that the pieces can be parsed in
//! parallel.

use std::io::Read;
use std::sync::mpsc::{Receiver, Sender, channel};

use davy_error::Result;

use super::block::count_lines;
use crate::encoding::{Decoded, Encoding};
use crate::input::Source;
use crate::limits::{LONG_ROW, MAX_ROW_LEN};
use crate::read::ReadOptions;

const PIECE_LEN: usize = 4 << 20;
/// The least that is kept for the last piece, whose last row may have to be compared with others.
const TAIL_LEN: usize = 128 << 10;

pub struct Reader<'a> {
    pub source: &'a Source,
    pub options: &'a ReadOptions,
    decoded: Decoded,
    /// What has been read and not yet taken. It starts with a row.
    pub buffer: Vec<u8>,
    /// Whether the buffer has all the rest of the file.
    pub has_ended: bool,
    /// The line on which the buffer starts.
    pub line: usize,
    /// The buffers of pieces that are done with. New memory would have to be cleared by the system.
    spare: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
}

/// Whole rows of a file, not yet checked to be UTF-8.
pub struct Piece {
    pub bytes: Vec<u8>,
    pub first_line: usize,
    pub lines: usize,
    pub is_last: bool,
    encoding: Option<Encoding>,
    spare: Sender<Vec<u8>>,
}

impl<'a> Reader<'a> {
    pub fn open(source: &'a Source, options: &'a ReadOptions) -> Result<Self> {
        let decoded = source.text(options.named_encoding()?)?;
        let mut reader = Self {
            source,
            options,
            decoded,
            buffer: vec![],
            has_ended: false,
            line: 1,
            spare: channel(),
        };
        reader.fill().map(|()| reader)
    }

    /// Reads more of a row that does not end within the buffer. `hint` follows the error if the row
    /// is too long.
    pub fn grow(&mut self, hint: &str) -> Result<()> {
        if self.buffer.len() > MAX_ROW_LEN + TAIL_LEN {
            return Err(self.source.error_at(self.line, format_args!("{LONG_ROW}{hint}")));
        }
        self.fill()
    }

    /// Hands on the rest of the file in pieces. `find_end` finds the end of the last whole row in
    /// the start of the buffer. There is always a last piece, even if it is empty.
    pub fn pieces<S>(
        &mut self,
        state: &mut S,
        hint: &str,
        mut find_end: impl FnMut(&mut S, &[u8]) -> Result<Option<usize>>,
        mut each: impl FnMut(&mut S, Piece) -> Result<()>,
    ) -> Result<()> {
        while !self.has_ended {
            let start = &self.buffer[..self.buffer.len().saturating_sub(TAIL_LEN)];
            match find_end(state, start)?.filter(|end| *end > 0) {
                Some(end) => {
                    let splits_line_end = self.buffer[end - 1..].starts_with(b"\r\n");
                    each(state, self.take(end + usize::from(splits_line_end)))?;
                    self.fill()?;
                }
                None => self.grow(hint)?,
            }
        }
        each(state, self.take(self.buffer.len()))
    }

    pub fn take(&mut self, len: usize) -> Piece {
        let mut rest = self.spare.1.try_recv().unwrap_or_default();
        rest.clear();
        rest.reserve_exact(if self.has_ended { 0 } else { PIECE_LEN + 2 * TAIL_LEN });
        rest.extend_from_slice(&self.buffer[len..]);
        let mut bytes = std::mem::replace(&mut self.buffer, rest);
        bytes.truncate(len);
        if self.has_ended {
            bytes.shrink_to_fit();
        }
        let (first_line, lines, encoding) =
            (self.line, count_lines(&bytes), self.decoded.encoding());
        self.line += lines;
        if encoding == Some(Encoding::WINDOWS_1252) && self.options.encoding.is_none() {
            self.options.notices.add(format!(
                "{}: read as Windows-1252; if its accents are wrong, give --encoding",
                self.source.path().display()
            ));
        }
        let is_last = self.has_ended && self.buffer.is_empty();
        Piece { bytes, first_line, lines, is_last, encoding, spare: self.spare.0.clone() }
    }

    /// Puts back a byte order mark of UTF-8, before anything has been taken.
    pub fn keep_mark(&mut self) {
        if self.decoded.had_utf8_mark {
            self.buffer.splice(..0, "\u{feff}".bytes());
        }
    }

    /// Drops the first `len` bytes, which must be valid text.
    pub fn skip(&mut self, len: usize) -> Result<()> {
        self.take(len).text(self.source, self.options).map(drop)
    }

    fn fill(&mut self) -> Result<()> {
        self.buffer.reserve(PIECE_LEN);
        let read = self.decoded.by_ref().take(PIECE_LEN as u64).read_to_end(&mut self.buffer);
        self.has_ended = read.map_err(|cause| self.source.error(cause))? < PIECE_LEN;
        Ok(())
    }
}

impl Piece {
    pub fn text(&self, source: &Source, options: &ReadOptions) -> Result<&str> {
        simdutf8::compat::from_utf8(&self.bytes).map_err(|error| {
            let line = self.first_line + count_lines(&self.bytes[..error.valid_up_to()]);
            let name = self.encoding.unwrap_or(Encoding::UTF_8).name();
            let option = if options.spark.is_some() { "the option encoding" } else { "--encoding" };
            source.error_at(
                line,
                format_args!("the text is not {name}; name its encoding with {option}"),
            )
        })
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        // The reader may be gone, and then the buffer is freed.
        drop(self.spare.send(std::mem::take(&mut self.bytes)));
    }
}
