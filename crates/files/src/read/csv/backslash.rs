//! Translates Spark's default quoting, in which `\"` is a quote and `\\` a backslash, to RFC
//! 4180's.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

pub struct Backslashes<R> {
    source: BufReader<R>,
    separator: u8,
    state: Quoting,
    translated: io::Cursor<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    FieldStart,
    Unquoted,
    Quoted,
    AfterBackslash,
    AfterQuote,
}

impl<R: Read> Backslashes<R> {
    pub fn new(source: R, separator: u8) -> Self {
        Self {
            source: BufReader::new(source),
            separator,
            state: Quoting::FieldStart,
            translated: Default::default(),
        }
    }

    /// Translates the next buffer of the source. Returns `false` at the end of the source.
    fn translate(&mut self) -> io::Result<bool> {
        let (bytes, mut out) = (self.source.fill_buf()?, Vec::new());
        for &byte in bytes {
            let ends_field = byte == self.separator || byte == b'\n' || byte == b'\r';
            self.state = match (self.state, byte) {
                (Quoting::Quoted, b'\\') => {
                    self.state = Quoting::AfterBackslash;
                    continue;
                }
                (Quoting::AfterBackslash, _) => {
                    out.extend((byte != b'\\').then_some(if byte == b'"' { b'"' } else { b'\\' }));
                    Quoting::Quoted
                }
                (Quoting::Quoted, b'"') => Quoting::AfterQuote,
                (Quoting::Quoted, _) | (Quoting::FieldStart, b'"') => Quoting::Quoted,
                _ if ends_field => Quoting::FieldStart,
                (Quoting::AfterQuote, _) => {
                    return Err(io::Error::new(ErrorKind::InvalidData, STRAY_QUOTE));
                }
                _ => Quoting::Unquoted,
            };
            out.push(byte);
        }
        let len = bytes.len();
        self.source.consume(len);
        self.translated = io::Cursor::new(out);
        Ok(len > 0)
    }
}

const STRAY_QUOTE: &str = "not supported: a quote inside a quoted field with no backslash before it. \
    If the file doubles its quotes, read it with escape='\"'";

impl<R: Read> Read for Backslashes<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.translated.fill_buf()?.is_empty() && self.translate()? {}
        self.translated.read(buffer)
    }
}
