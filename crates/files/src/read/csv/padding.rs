//! Drops the spaces that some files put after each separator, so that a quote can still open there.

use std::io::{self, Read};

use super::scan::is_line_end;

pub struct Unpadded<R> {
    source: R,
    separator: u8,
    state: Quoting,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    FieldStart,
    Unquoted,
    Quoted,
    AfterQuote,
}

impl<R> Unpadded<R> {
    pub fn new(source: R, separator: u8) -> Self {
        Self { source, separator, state: Quoting::FieldStart }
    }

    /// Advances the state by `byte`, and returns whether to keep that byte.
    fn keeps(&mut self, byte: u8) -> bool {
        self.state = match (self.state, byte) {
            (Quoting::FieldStart, b' ') => return false,
            (Quoting::Quoted, b'"') => Quoting::AfterQuote,
            (Quoting::Quoted, _) | (Quoting::FieldStart | Quoting::AfterQuote, b'"') => {
                Quoting::Quoted
            }
            _ if byte == self.separator || is_line_end(byte) => Quoting::FieldStart,
            _ => Quoting::Unquoted,
        };
        true
    }
}

impl<R: Read> Read for Unpadded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (len, mut kept) = (self.source.read(buffer)?, 0);
            for at in 0..len {
                buffer[kept] = buffer[at];
                kept += usize::from(self.keeps(buffer[at]));
            }
            if kept > 0 || len == 0 {
                return Ok(kept);
            }
        }
    }
}
