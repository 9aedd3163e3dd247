//! Finds the outermost objects of JSON text, which may be in a sequence or in arrays.

use davy_error::Result;
use jiter::Peek;
use memchr::memmem;

use super::SECOND_VALUE;
use super::cells::{Parser, fault, is_cut, parser};
use crate::read::text::block::{Block, Fault, Span, Start, Visit};

/// Where some text stands in its file.
#[derive(Clone, Copy, Default)]
pub struct Place {
    in_array: bool,
    /// Whether one outermost value has ended.
    has_root: bool,
    /// Whether the rows end with that value, as in Spark or in the member of a document.
    is_single: bool,
}

/// What comes after the last object.
enum Next {
    Object,
    /// The end of the text.
    End,
    /// Text after the only outermost value.
    Rest,
    Other(u8),
}

impl Place {
    pub fn single() -> Self {
        Self { is_single: true, ..Self::default() }
    }

    /// Returns where the last object of `text` ends that is known to be whole, and moves there. If
    /// the rows have ended, that is where they did.
    pub fn advance(&mut self, text: &[u8]) -> usize {
        // In valid JSON, only outermost objects can follow one another without a comma.
        if !self.in_array
            && !self.is_single
            && let Some(at) = memmem::rfind(text, b"\n{")
            && text[..at].trim_ascii_end().ends_with(b"}")
        {
            return at + 1;
        }
        let mut at = 0;
        loop {
            let mut place = *self;
            let (start, next) = place.next(text, at);
            let mut json = parser(&text[start..]);
            at = match (next, json.next_skip()) {
                (Next::End | Next::Rest, _) => {
                    *self = place;
                    return start;
                }
                (Next::Object, Ok(())) => start + json.current_index(),
                (Next::Object, Err(error)) if is_cut(&error) => return at,
                // The row's parser will find the same fault, and go on from the same place.
                _ if place.in_array => text.len(),
                _ => match resume(text, start) {
                    Some(next) => next,
                    None => return at,
                },
            };
            *self = Self { has_root: place.has_root || !place.in_array, ..place };
        }
    }

    pub fn has_ended(self) -> bool {
        self.is_single && self.has_root
    }

    /// Skips white space, commas and the brackets of outermost arrays.
    #[inline]
    fn next(&mut self, text: &[u8], mut at: usize) -> (usize, Next) {
        loop {
            match text.get(at) {
                None => return (at, Next::End),
                Some(b' ' | b'\t' | b'\r' | b'\n') => {}
                Some(_) if self.has_ended() => return (at, Next::Rest),
                Some(b'{') => return (at, Next::Object),
                Some(b',') => {}
                Some(b'[') if !self.in_array && may_hold_rows(&text[at + 1..]) => {
                    self.in_array = true
                }
                Some(b']') if self.in_array => (self.in_array, self.has_root) = (false, true),
                Some(other) => return (at, Next::Other(*other)),
            }
            at += 1;
        }
    }
}

/// Splits a chunk into blocks. A broken object spoils the text up to the next line that is not
/// indented. In an array it spoils the file, as no such line need start a row.
pub fn blocks(
    (text, mut block): (&str, Block),
    mut place: Place,
    is_last: bool,
    max_rows: usize,
    visit: Visit,
) -> Result<bool> {
    let (mut at, mut parser) = (0, Parser::new(text, 0));
    loop {
        let ((start, next), first) = (place.next(text.as_bytes(), at), block.next_cell());
        parser.seek(start..text.len());
        let outcome = match next {
            Next::Object => {
                parser.value(&mut block, Peek::Object, 0).map_err(|error| fault(&error, ""))
            }
            Next::End if is_last && place.in_array => {
                Err(Fault::Syntax("an array is never closed".into()))
            }
            Next::End => return block.flush(visit),
            Next::Rest => Err(Fault::Fatal(SECOND_VALUE.into())),
            Next::Other(byte) => Err(Fault::Syntax(
                format!(
                    "each row must be a JSON object, but this starts with `{}`",
                    byte.escape_ascii()
                )
                .into(),
            )),
        };
        place.has_root |= !place.in_array;
        let fault = match outcome {
            Err(Fault::Syntax(cause)) if place.in_array => Some(Fault::Fatal(cause)),
            outcome => outcome.err(),
        };
        at = match fault {
            None => parser.offset(),
            Some(_) => {
                block.truncate(first);
                resume(text.as_bytes(), start).filter(|_| !place.in_array).unwrap_or(text.len())
            }
        };
        place.in_array &= fault.is_none();
        let end = start + text[start..at].trim_ascii_end().len();
        block.end_row(first, Span::new(start..end), Start::Offset(start), fault);
        if block.is_full(max_rows) && !block.flush(visit)? {
            return Ok(false);
        }
    }
}

fn may_hold_rows(array: &[u8]) -> bool {
    matches!(array.trim_ascii_start(), [] | [b'{' | b']', ..])
}

/// Returns where the next line starts that is not indented, and closes nothing.
fn resume(text: &[u8], broken: usize) -> Option<usize> {
    let mut starts = memchr::memchr_iter(b'\n', &text[broken..]).map(|len| broken + len + 1);
    starts.find(|at| text.get(*at).is_some_and(|byte| !b" \t\r\n}]".contains(byte)))
}
