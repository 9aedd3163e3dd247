//! Reads JSON and JSON Lines: cuts a file between its rows, and splits those into cells.

mod cells;
mod document;
mod objects;
mod records;

use davy_error::Result;

pub use self::cells::Parser;
pub use self::objects::{Place, blocks};
pub use self::records::add_record;
use super::bad_rows::Policy;
use super::chunk::Body;
use super::lines;
use super::reader::{Piece, Reader};
use crate::format::{Format, extension};
use crate::read::Reading;
use crate::read::producer::Emit;

const SECOND_VALUE: &str = "more follows the first JSON value, and Spark would drop it";

pub fn split(mut reader: Reader, reading: &Reading, emit: Emit<Body>) -> Result<()> {
    let (source, options) = (reader.source, reader.options);
    let is_document = match &options.spark {
        Some(spark) if spark.multi_line != Some(true) => {
            return lines::split(reader, spark, false, emit);
        }
        // To Spark, a file with one malformed row is malformed as a whole. So it can be read in
        // pieces only if such a row ends the reading.
        Some(spark) if reader.has_ended || !Policy::of(reading).stops() => {
            return lines::split(reader, spark, true, emit);
        }
        Some(_) => false,
        None => {
            let named = options.format.or_else(|| extension(source.name())?.parse().ok());
            (named != Some(Format::JsonLines) || options.records.is_some())
                && document::enter(&mut reader)?
        }
    };
    let start =
        if is_document || options.spark.is_some() { Place::single() } else { Place::default() };
    // Where the piece that is being cut starts, and where it ends.
    let mut places = (start, start);
    let find_end = |(_, end): &mut (Place, Place), text: &[u8]| {
        Ok((!end.has_ended()).then(|| end.advance(text)))
    };
    let each = |(start, end): &mut (Place, Place), mut piece: Piece| {
        if is_document && piece.is_last {
            let rest = piece.bytes.split_off(end.advance(&piece.bytes));
            document::check_rest(&rest).map_err(|cause| source.error(cause))?;
        }
        emit(Body::Objects(piece, std::mem::replace(start, *end)))
    };
    reader.pieces(&mut places, "; if it holds the rows, give --records", find_end, each)
}
