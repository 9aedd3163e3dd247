//! The cells of some rows: what every text format is split into before its values get types.

use std::ops::Range;

use davy_error::Result;

use crate::limits::{LONG_ROW, MAX_ROW_LEN};

/// A block ends with the row that takes it past this many cells, so that it stays in the cache.
const MAX_CELLS: usize = 32 << 10;
/// The index of a NULL in every block, which stands for any value that a row lacks.
pub const ABSENT: u32 = 0;

/// How a file has written a value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    /// A field of CSV, without quotes.
    Bare,
    Quoted,
    /// What JSON or a sheet marks as text.
    String,
    /// A number as JSON writes it, whatever the user's conventions.
    Number,
    Boolean,
    /// A sheet's date, with its time if it has one, in ISO 8601.
    Time,
    /// A sheet's duration, as hours, minutes and seconds.
    Duration,
    /// Its elements follow it.
    Array,
    /// Its keys and values follow it, in turn.
    Object,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub kind: Kind,
    /// The value without its quotes and escapes. For an array or an object, its JSON.
    pub text: &'a str,
}

/// A range of a block's text. Offsets past the end of that lead on into its spelled-out text.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Span(u32, u32);

#[derive(Clone, Copy)]
struct Cell {
    kind: Kind,
    span: Span,
    /// The index after this cell and all that are inside it.
    next: u32,
}

pub struct Row {
    /// The cells of its fields, or of its JSON object.
    pub cells: Range<u32>,
    /// The record as it was written. The rows of one JSON array may share it.
    pub record: Span,
    pub start: Start,
    pub fault: Option<Fault>,
}

/// Where a row is in its file.
#[derive(Clone, Copy)]
pub enum Start {
    Offset(usize),
    Line(usize),
}

/// Something that is wrong with a row, whatever the types of its columns.
#[derive(Clone, PartialEq)]
pub enum Fault {
    /// It could not be split into values.
    Syntax(Box<str>),
    /// Spark takes it for a good row, although it loses or garbles a value.
    Lossy(&'static str),
    /// No option lets the reading go on.
    Fatal(Box<str>),
}

pub struct Block<'a> {
    text: &'a str,
    /// Values that the text does not have as they are, such as those with escapes.
    spelled: String,
    cells: Vec<Cell>,
    pub rows: Vec<Row>,
    /// An offset in the text, and its line. Lines are counted only when one is asked for.
    counted: std::cell::Cell<(usize, usize)>,
    first_line: usize,
}

/// Takes each block of a chunk. Returns whether it wants more.
pub type Visit<'v> = &'v mut dyn FnMut(&Block) -> Result<bool>;

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    pub fn start(self) -> usize {
        self.0 as usize
    }

    pub fn end(self) -> usize {
        self.1 as usize
    }
}

impl<'a> Block<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        let cells = vec![Cell { kind: Kind::Null, span: Span::default(), next: 1 }];
        let (spelled, rows, counted) = (String::new(), Vec::new(), (0, first_line).into());
        Self { text, spelled, cells, rows, counted, first_line }
    }

    #[inline(always)]
    pub fn field(&self, cell: u32) -> Field<'_> {
        let Cell { kind, span, .. } = self.cells[cell as usize];
        Field { kind, text: self.slice(span) }
    }

    #[inline]
    pub fn span(&self, cell: u32) -> Span {
        self.cells[cell as usize].span
    }

    #[inline(always)]
    pub fn slice(&self, Span(start, end): Span) -> &str {
        let (start, end) = (start as usize, end as usize);
        match end <= self.text.len() {
            true => &self.text[start..end],
            false => &self.spelled[start - self.text.len()..end - self.text.len()],
        }
    }

    /// Returns the cells that are directly inside an array or an object.
    #[inline]
    pub fn inside(&self, cell: u32) -> impl Iterator<Item = u32> {
        let (mut at, end) = (cell + 1, self.cells[cell as usize].next);
        std::iter::from_fn(move || {
            (at < end).then(|| {
                let next = self.cells[at as usize].next;
                std::mem::replace(&mut at, next)
            })
        })
    }

    /// Returns the cells of each key of an object, and of its value.
    #[inline]
    pub fn entries(&self, object: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut inside = self.inside(object);
        std::iter::from_fn(move || inside.next().zip(inside.next()))
    }

    /// Returns the index of the row that has a cell.
    pub fn row_of(&self, cell: u32) -> usize {
        self.rows.partition_point(|row| row.cells.start <= cell).saturating_sub(1)
    }

    /// Returns a row's line. It is quickest to ask in order.
    pub fn line(&self, row: &Row) -> usize {
        let offset = match row.start {
            Start::Line(line) => return line,
            Start::Offset(offset) => offset.min(self.text.len()),
        };
        let (from, line) = Some(self.counted.get())
            .filter(|(from, _)| *from <= offset)
            .unwrap_or((0, self.first_line));
        let line = line + count_lines(&self.text.as_bytes()[from..offset]);
        self.counted.set((offset, line));
        line
    }

    /// Returns a row as it was written. A sheet's row becomes one of CSV.
    pub fn record(&self, row: &Row) -> String {
        let quoted = |cell| match self.field(cell).text {
            text if text.contains([',', '"', '\n', '\r']) => {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            text => text.to_owned(),
        };
        match row.start {
            Start::Offset(_) => self.slice(row.record).to_owned(),
            Start::Line(_) => row.cells.clone().map(quoted).collect::<Vec<_>>().join(","),
        }
    }

    /// Returns the index that the next cell will have.
    #[inline]
    pub fn next_cell(&self) -> u32 {
        self.cells.len() as u32
    }

    #[inline]
    pub fn push(&mut self, kind: Kind, span: Span) {
        self.cells.push(Cell { kind, span, next: self.next_cell() + 1 });
    }

    /// Ends an array or an object, whose text ends at `end`.
    pub fn close(&mut self, cell: u32, end: usize) {
        let next = self.next_cell();
        let cell = &mut self.cells[cell as usize];
        (cell.span.1, cell.next) = (end as u32, next);
    }

    /// Removes the cells from `cell` on.
    pub fn truncate(&mut self, cell: u32) {
        self.cells.truncate(cell as usize);
    }

    /// Keeps text that the block's own does not have.
    pub fn spell(&mut self, text: &str) -> Span {
        let start = self.text.len() + self.spelled.len();
        self.spelled.push_str(text);
        Span::new(start..start + text.len())
    }

    /// Makes a row of the cells from `first` on.
    #[inline]
    pub fn end_row(&mut self, first: u32, record: Span, start: Start, mut fault: Option<Fault>) {
        if (record.1 - record.0) as usize > MAX_ROW_LEN {
            fault = Some(Fault::Fatal(LONG_ROW.into()));
        }
        self.rows.push(Row { cells: first..self.next_cell(), record, start, fault });
    }

    /// Returns about how many bytes the block holds itself.
    pub fn size(&self) -> usize {
        self.spelled.len() + size_of_val(&self.cells[..])
    }

    pub fn is_full(&self, max_rows: usize) -> bool {
        self.rows.len() >= max_rows || self.cells.len() >= MAX_CELLS && self.rows.len() >= 64
    }

    /// Hands the rows on, and starts again. Returns whether more are wanted.
    pub fn flush(&mut self, visit: Visit) -> Result<bool> {
        let wants_more = self.rows.is_empty() || visit(self)?;
        self.cells.truncate(1);
        self.rows.clear();
        self.spelled.clear();
        Ok(wants_more)
    }
}

/// Counts line feeds, or carriage returns if there are none.
pub fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        lines => lines,
    }
}
