//! Parses one JSON value into cells. Numbers keep their text, so that no digit is lost.

use davy_tables::schema::MAX_NESTING;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::limits::too_deep;
use crate::read::text::block::{Block, Fault, Kind, Span};

/// Room for the row's own object, and for an array around it.
const MAX_DEPTH: usize = MAX_NESTING + 2;

pub struct Parser<'t> {
    pub json: Jiter<'t>,
    text: &'t str,
    /// Where `text` starts in the block.
    base: usize,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t str, base: usize) -> Self {
        Self { json: parser(text.as_bytes()), text, base }
    }

    /// Adds the next value, which starts with `first`, and all that is inside it.
    pub fn value(
        &mut self,
        block: &mut Block,
        first: Peek,
        depth: usize,
    ) -> Result<(), JiterError> {
        let start = self.base + self.json.current_index();
        let kind = match first {
            Peek::String => {
                let (text, base) = (self.text, self.base);
                add_string(block, self.json.known_str()?, text, base);
                return Ok(());
            }
            Peek::Array | Peek::Object => return self.nested(block, first, depth),
            Peek::Null => self.json.known_null().map(|()| Kind::Null)?,
            Peek::True | Peek::False => self.json.known_bool(first).map(|_| Kind::Boolean)?,
            _ => self.json.known_number_bytes(first).map(|_| Kind::Number)?,
        };
        block.push(kind, Span::new(start..self.base + self.json.current_index()));
        Ok(())
    }

    fn nested(&mut self, block: &mut Block, first: Peek, depth: usize) -> Result<(), JiterError> {
        let (cell, index) = (block.next_cell(), self.json.current_index());
        if depth >= MAX_DEPTH {
            let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
            return Err(JiterError { error_type, index });
        }
        let (text, base) = (self.text, self.base);
        let opening = Span::new(base + index..base + index);
        if first == Peek::Array {
            block.push(Kind::Array, opening);
            let mut next = self.json.known_array()?;
            while let Some(first) = next {
                self.value(block, first, depth + 1)?;
                next = self.json.array_step()?;
            }
        } else {
            block.push(Kind::Object, opening);
            let mut next = self.json.known_object()?;
            while let Some(key) = next {
                add_string(block, key, text, base);
                let first = self.json.peek()?;
                self.value(block, first, depth + 1)?;
                next = self.json.next_key()?;
            }
        }
        block.close(cell, base + self.json.current_index());
        Ok(())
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

/// Adds a string that is either a part of `text`, or has had escapes.
#[inline]
fn add_string(block: &mut Block, string: &str, text: &str, base: usize) {
    let span = match string
        .as_ptr()
        .addr()
        .checked_sub(text.as_ptr().addr())
        .filter(|at| *at < text.len())
    {
        Some(at) => Span::new(base + at..base + at + string.len()),
        None => block.spell(string),
    };
    block.push(Kind::String, span);
}
