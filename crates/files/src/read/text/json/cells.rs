//! Parses one JSON value into cells. Numbers keep their text, so that no digit is lost.

use std::ops::Range;

use davy_tables::schema::MAX_NESTING;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::limits::too_deep;
use crate::read::text::block::{Block, Fault, Kind, Span};

/// Room for the row's own object, and for an array around it.
const MAX_DEPTH: usize = MAX_NESTING + 2;

pub struct Parser<'t> {
    pub json: Jiter<'t>,
    pub text: &'t str,
    /// Where `text` starts in the block.
    base: usize,
    /// The part of `text` that `json` was given.
    part: Range<usize>,
    /// The keys of earlier rows. Most rows repeat them, and comparing is quicker than parsing.
    keys: Vec<Key<'t>>,
}

struct Key<'t> {
    /// All the text between the value before and its own, such as `, "name":`.
    written: &'t [u8],
    name: Span,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t str, base: usize) -> Self {
        Self { json: parser(text.as_bytes()), text, base, part: 0..text.len(), keys: Vec::new() }
    }

    /// Goes on with a part of the text.
    #[inline]
    pub fn seek(&mut self, part: Range<usize>) {
        (self.json, self.part) = (parser(&self.text.as_bytes()[part.clone()]), part);
    }

    /// Returns how far into the block the parser is.
    #[inline]
    pub fn offset(&self) -> usize {
        self.base + self.part.start + self.json.current_index()
    }

    /// Returns where in the block the parser has found an error.
    pub fn offset_of(&self, error: &JiterError) -> usize {
        self.base + self.part.start + error.index
    }

    /// Adds the next value, which starts with `first`, and all that is inside it.
    #[inline(always)]
    pub fn value(
        &mut self,
        block: &mut Block,
        first: Peek,
        depth: usize,
    ) -> Result<(), JiterError> {
        let start = self.offset();
        let kind = match first {
            Peek::String => {
                let string = self.json.known_str()?;
                let span = span_in(self.text, self.base, string);
                let span = span.unwrap_or_else(|| block.spell(string));
                block.push(Kind::String, span);
                return Ok(());
            }
            Peek::Array | Peek::Object => return self.nested(block, first, depth),
            Peek::Null => self.json.known_null().map(|()| Kind::Null)?,
            Peek::True | Peek::False => self.json.known_bool(first).map(|_| Kind::Boolean)?,
            _ => self.json.known_number_bytes(first).map(|_| Kind::Number)?,
        };
        block.push(kind, Span::new(start..self.offset()));
        Ok(())
    }

    fn nested(&mut self, block: &mut Block, first: Peek, depth: usize) -> Result<(), JiterError> {
        if depth >= MAX_DEPTH {
            let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
            return Err(JiterError { error_type, index: self.json.current_index() });
        }
        let (cell, opening) = (block.next_cell(), Span::new(self.offset()..self.offset()));
        if first == Peek::Array {
            block.push(Kind::Array, opening);
            let mut next = self.json.known_array()?;
            while let Some(first) = next {
                self.value(block, first, depth + 1)?;
                next = self.json.array_step()?;
            }
        } else {
            block.push(Kind::Object, opening);
            for member in 0.. {
                let Some(key) = self.key(block, member, depth == 0)? else { break };
                block.push(Kind::String, key);
                let first = self.json.peek()?;
                self.value(block, first, depth + 1)?;
            }
        }
        block.close(cell, self.offset());
        Ok(())
    }

    /// Reads up to the value of an object's member, by its index, or else past the object's end.
    #[inline]
    fn key(
        &mut self,
        block: &mut Block,
        member: usize,
        is_row: bool,
    ) -> Result<Option<Span>, JiterError> {
        let start = self.offset() - self.base;
        let rest = &self.text.as_bytes()[start..self.part.end];
        if let Some(&Key { written, name }) = self.keys.get(member).filter(|_| is_row)
            && rest.starts_with(written)
        {
            self.seek(start + written.len()..self.part.end);
            return Ok(Some(name));
        }
        let key = if member == 0 { self.json.known_object()? } else { self.json.next_key()? };
        let Some(key) = key else { return Ok(None) };
        let Some(name) = span_in(self.text, self.base, key) else {
            return Ok(Some(block.spell(key)));
        };
        if is_row && member <= self.keys.len() {
            let key = Key { written: &rest[..self.offset() - self.base - start], name };
            match self.keys.get_mut(member) {
                Some(earlier) => *earlier = key,
                None => self.keys.push(key),
            }
        }
        Ok(Some(name))
    }
}

/// Makes a parser that takes `NaN` and `Infinity`, as Python and Spark write them.
pub fn parser(text: &[u8]) -> Jiter<'_> {
    Jiter::new(text).with_allow_inf_nan()
}

/// Returns whether the text has ended within a value.
pub fn is_cut(error: &JiterError) -> bool {
    use JsonErrorType::*;
    matches!(
        error.error_type,
        JiterErrorType::JsonError(
            EofWhileParsingList
                | EofWhileParsingObject
                | EofWhileParsingString
                | EofWhileParsingValue
        )
    )
}

/// Describes an error. `hint` follows one of syntax.
pub fn fault(error: &JiterError, hint: &str) -> Fault {
    match &error.error_type {
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
            Fault::Fatal(too_deep().into())
        }
        _ if is_cut(error) => {
            Fault::Syntax(format!("an object or an array is never closed{hint}").into())
        }
        cause => Fault::Syntax(format!("it is not valid JSON: {cause}{hint}").into()),
    }
}

/// Returns where a string is in the block, unless it has had escapes and so is no part of `text`.
#[inline]
fn span_in(text: &str, base: usize, string: &str) -> Option<Span> {
    let at = string.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
    (at < text.len()).then(|| Span::new(base + at..base + at + string.len()))
}
