//! Spark's records of JSON: a line, or a whole file, that has an object or an array of objects.

use std::ops::Range;

use davy_functions::scalar::standard_json;
use jiter::{JiterError, Peek};

use super::SECOND_VALUE;
use super::cells::{Parser, fault};
use crate::read::text::block::{Block, Fault, Span, Start};

/// Adds the rows of one record of the parser's text. A malformed record is one row, with no cells.
pub fn add_record(
    block: &mut Block,
    parser: &mut Parser,
    record: Range<usize>,
    is_whole_file: bool,
) {
    let (span, written) = (Span::new(record.clone()), &parser.text[record.clone()]);
    if written.trim_ascii().is_empty() {
        return;
    }
    let (first_cell, first_row) = (block.next_cell(), block.rows.len());
    let add = |block: &mut Block, parser: &mut Parser| {
        add_rows(block, parser, span).inspect_err(|_| {
            block.truncate(first_cell);
            block.rows.truncate(first_row);
        })
    };
    parser.seek(record.clone());
    let Err(error) = add(block, parser) else { return };
    // The library knows none of the extensions that Spark takes, such as single quotes.
    if let Some(standard) = standard_json(written) {
        let base = block.spell(&standard).start();
        if add(block, &mut Parser::new(&standard, base)).is_ok() {
            return;
        }
    }
    let (at, hint) = match &error {
        Malformed::Syntax(error) if is_whole_file => (parser.offset_of(error), ""),
        _ => (record.start, "; if objects span lines, set the option multiLine"),
    };
    let fault = match &error {
        Malformed::Syntax(error) => fault(error, hint),
        Malformed::NoObject => Fault::Syntax("each row must be a JSON object".into()),
    };
    block.end_row(first_cell, span, Start::Offset(at), Some(fault));
}

enum Malformed {
    Syntax(JiterError),
    NoObject,
}

impl From<JiterError> for Malformed {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

fn add_rows(block: &mut Block, parser: &mut Parser, record: Span) -> Result<(), Malformed> {
    let (first, first_row) = (parser.json.peek()?, block.rows.len());
    let mut next = if first == Peek::Array { parser.json.known_array()? } else { Some(first) };
    while let Some(element) = next {
        let (cell, start) = (block.next_cell(), parser.offset().min(record.end()));
        if element != Peek::Object {
            return Err(Malformed::NoObject);
        }
        parser.value(block, element, 0)?;
        block.end_row(cell, record, Start::Offset(start), None);
        next = if first == Peek::Array { parser.json.array_step()? } else { None };
    }
    if parser.json.finish().is_err()
        && let Some(row) = block.rows[first_row..].last_mut()
    {
        row.fault = Some(Fault::Lossy(SECOND_VALUE));
    }
    Ok(())
}
