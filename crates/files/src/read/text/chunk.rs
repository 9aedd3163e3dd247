//! Parts of files that can be parsed on their own, and the row groups that they are gathered into.

use std::sync::Arc;

use davy_error::Result;
use futures::Stream;

use super::block::{Block, Visit};
use super::lines::{self, LineEnd};
use super::reader::{Piece, Reader};
use super::table::{Layout, Positions};
use super::{csv, json, sheet};
use crate::format::Format;
use crate::read::Reading;
use crate::read::producer::{Emit, produce};

/// A row group ends with the chunk that takes it past either size.
const GROUP_ROWS: usize = 112 << 10;
const GROUP_LEN: usize = 20 << 20;
/// What a chunk counts for at least, so that a group of tiny files stays small too.
const LEAST_LEN: usize = 4 << 10;

/// Whole rows of one file.
pub struct Chunk {
    /// The file's index in the reading.
    pub file: usize,
    /// Where the columns are in each row. JSON has none, as it names them.
    pub positions: Option<Arc<Positions>>,
    body: Body,
}

pub enum Body {
    Csv(Piece, csv::Dialect),
    /// JSON objects, in sequences or in arrays.
    Objects(Piece, json::Place),
    /// Spark's JSON or text, with a record on each line or in the whole file.
    Records {
        piece: Piece,
        whole: bool,
    },
    Sheet(Box<Block<'static>>),
}

/// Takes the parts of a table's file, each with the positions of the table's columns.
pub type EmitTable<'a> = Emit<'a, (Body, Arc<Positions>)>;

/// Reads all the files from their start, on a thread of their own.
pub fn groups(reading: &Arc<Reading>) -> impl Stream<Item = Result<Vec<Chunk>>> + Unpin + use<> {
    let reading = reading.clone();
    produce(move |emit| {
        let (mut group, mut rows, mut len) = (Vec::new(), 0, 0);
        split(&reading, &mut |chunk| {
            let (more_rows, more_len) = chunk.body.size();
            (rows, len) = (rows + more_rows, len + more_len.max(LEAST_LEN));
            group.push(chunk);
            if rows < GROUP_ROWS && len < GROUP_LEN {
                return Ok(());
            }
            (rows, len) = (0, 0);
            emit(std::mem::take(&mut group))
        })?;
        if group.is_empty() { Ok(()) } else { emit(group) }
    })
}

fn split(reading: &Reading, emit: Emit<Chunk>) -> Result<()> {
    let (options, mut layout) = (&reading.options, Layout::new(reading));
    if reading.format == Format::Csv {
        csv::name_columns_as_spark(reading, &mut layout)?;
    }
    for (file, listed) in reading.files.iter().enumerate() {
        let reader = || Reader::open(&listed.source, options);
        let mut emit = |body, positions| emit(Chunk { file, positions, body });
        let mut table = |(body, positions)| emit(body, Some(positions));
        match (reading.format, &options.spark) {
            (Format::Csv, _) => csv::split(reader()?, &mut layout, &mut table)?,
            (Format::Xlsx, _) => sheet::split(&listed.source, options, &mut layout, &mut table)?,
            (Format::Text, Some(spark)) => {
                let positions = layout.in_order();
                let mut each = |body| table((body, positions.clone()));
                lines::split(reader()?, spark, spark.whole_text, &mut each)?;
            }
            _ => json::split(reader()?, reading, &mut |body| emit(body, None))?,
        }
    }
    Ok(())
}

impl Chunk {
    /// Splits the rows into cells, up to about `max_rows` at a time. Returns whether `visit` wants
    /// more.
    pub fn blocks(&self, reading: &Reading, max_rows: usize, visit: Visit) -> Result<bool> {
        let (source, options) = (&reading.files[self.file].source, &reading.options);
        let piece = match &self.body {
            Body::Sheet(block) => return visit(block),
            Body::Csv(piece, _) | Body::Objects(piece, _) | Body::Records { piece, .. } => piece,
        };
        let text = piece.text(source, options)?;
        let start = (text, Block::new(text, piece.first_line));
        match &self.body {
            Body::Csv(_, dialect) => {
                let width = self.positions.as_ref().map_or(0, |positions| positions.width);
                dialect.blocks(start, width, max_rows, visit)
            }
            Body::Objects(_, place) => json::blocks(start, *place, piece.is_last, max_rows, visit),
            body => {
                let given = options.spark.as_ref().and_then(|spark| spark.line_end.as_deref());
                let is_whole = matches!(body, Body::Records { whole: true, .. });
                let (line_end, mut parser) =
                    ((!is_whole).then_some(LineEnd(given)), json::Parser::new(text, 0));
                lines::each_record(start, line_end, max_rows, visit, |block, record| match reading
                    .format
                {
                    Format::Text => lines::add_text(block, record),
                    _ => json::add_record(block, &mut parser, record, is_whole),
                })
            }
        }
    }

    /// Returns the first byte of CSV's separator, or a comma for any other format.
    pub fn separator(&self) -> u8 {
        if let Body::Csv(_, dialect) = &self.body { dialect.separator.as_bytes()[0] } else { b',' }
    }
}

impl Body {
    /// Returns about how many rows and bytes there are.
    fn size(&self) -> (usize, usize) {
        match self {
            Self::Csv(piece, _) | Self::Records { piece, whole: false } => {
                (piece.lines, piece.bytes.len())
            }
            // One object may take many lines.
            Self::Objects(piece, _) | Self::Records { piece, .. } => (0, piece.bytes.len()),
            Self::Sheet(block) => (block.rows.len(), block.size()),
        }
    }
}
