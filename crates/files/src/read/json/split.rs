//! Cuts JSON text into its outermost objects, which may be in a sequence or in arrays. It holds
//! only one object in memory at a time.

use std::io::{self, BufRead, BufReader, Read};

use davy_tables::schema::MAX_NESTING;

use crate::read::limits::LONG_ROW;

/// Room for the row's own object, and for a document and an array around it.
const MAX_DEPTH: usize = MAX_NESTING + 3;

pub struct Splitter {
    text: BufReader<Box<dyn Read>>,
    max_len: usize,
    /// The line that has been reached.
    line: usize,
    /// The line on which the latest object starts.
    pub start_line: usize,
    in_array: bool,
    pub has_seen_array: bool,
}

/// The scanner's state within one object.
#[derive(Default)]
struct Progress {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Whether this is inside a bare `NaN` or `Infinity`, as Python writes them. They get quotes.
    in_word: bool,
}

impl Splitter {
    pub fn new(text: Box<dyn Read>, line: usize, max_len: usize) -> Self {
        let text = BufReader::with_capacity(1 << 16, text);
        Self { text, max_len, line, start_line: line, in_array: false, has_seen_array: false }
    }

    /// Returns the text of the next object, or `None` at the end. An error refers to `start_line`.
    pub fn object(&mut self) -> io::Result<Option<Vec<u8>>> {
        if !self.find_object()? {
            return Ok(None);
        }
        let (mut object, mut progress) = (Vec::with_capacity(256), Progress::default());
        loop {
            let bytes = self.text.fill_buf()?;
            if bytes.is_empty() {
                return Err(io::Error::other("an object is never closed"));
            }
            let end = bytes.iter().position(|byte| {
                self.line += usize::from(*byte == b'\n');
                progress.copy(*byte, &mut object);
                !(1..=MAX_DEPTH).contains(&progress.depth)
            });
            let len = end.map_or(bytes.len(), |end| end + 1);
            self.text.consume(len);
            match progress.depth {
                _ if object.len() > self.max_len => {
                    return Err(io::Error::other(format!(
                        "{LONG_ROW}; if it holds the rows, give --records"
                    )));
                }
                0 => return Ok(Some(object)),
                1..=MAX_DEPTH => {}
                _ => {
                    return Err(io::Error::other(format!(
                        "it is nested deeper than the limit of {MAX_NESTING} levels"
                    )));
                }
            }
        }
    }

    /// Skips to the next object's opening brace. Returns whether there is one.
    fn find_object(&mut self) -> io::Result<bool> {
        loop {
            self.start_line = self.line;
            match self.text.fill_buf()?.first() {
                None if self.in_array => return Err(io::Error::other("an array is never closed")),
                None => return Ok(false),
                Some(b'{') => return Ok(true),
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b'\r' | b',') => {}
                Some(b'[') if !self.in_array => (self.in_array, self.has_seen_array) = (true, true),
                Some(b']') if self.in_array => self.in_array = false,
                Some(other) => {
                    let found = other.escape_ascii();
                    return Err(io::Error::other(format!(
                        "each row must be a JSON object, but this starts with `{found}`"
                    )));
                }
            }
            self.text.consume(1);
        }
    }
}

impl Progress {
    fn copy(&mut self, byte: u8, to: &mut Vec<u8>) {
        if self.in_word && !byte.is_ascii_alphabetic() {
            self.in_word = false;
            let quote = to.iter().rposition(|byte| *byte == b'"').unwrap_or(0);
            // Any other word loses the added quote again, so that the parser reports it.
            if matches!(&to[quote + 1..], b"NaN" | b"Infinity" | b"-Infinity") {
                to.push(b'"');
            } else {
                to.remove(quote);
            }
        }
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth -= 1,
            b'N' | b'I' if !self.in_word => {
                self.in_word = true;
                to.insert(to.len() - usize::from(to.ends_with(b"-")), b'"');
            }
            _ => {}
        }
        to.push(byte);
    }
}
