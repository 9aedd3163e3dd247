//! Relational operators over tables whose lengths are public.
//!
//! A [`Table`] is lazy: its columns are wires over the rows of some earlier step. Filters and
//! projections only add gates, and a step is made when rows have to move.

mod aggregate;
mod ending;
mod graph;
mod join;
mod order;
mod running;

use davy_oblivious::circuit::Leaf;
use davy_oblivious::program::Action;

pub use self::aggregate::Aggregate;
pub use self::ending::Ending;
pub use self::graph::{Edge, Flow, Stage};
use self::graph::{Id, MAX_ROWS};
pub use self::join::Lookup;
pub use self::order::Key;
use crate::bits::Bits;
use crate::fault::Fault;
use crate::values::{Data, Int, Shape, Value};
use crate::word::Word;

#[derive(Debug, Clone)]
pub struct Table {
    source: Id,
    /// A secret mask of the rows that are real, and not dummies.
    pub live: Word,
    /// The faults to raise when the table is next stored.
    faults: Word,
    pub columns: Vec<Value>,
    /// A public bound on the live rows.
    pub most: usize,
    sorted: Option<Sorted>,
}

/// The row order that a lookup leaves. Rows with equal `key`, live or dead, are adjacent and have
/// the same `found` values.
#[derive(Debug, Clone)]
struct Sorted {
    key: Vec<Value>,
    found: Vec<Value>,
}

impl Table {
    pub fn raise(&mut self, fault: Fault, mask: Word) {
        self.faults = self.faults | mask & self.live & fault.bit();
    }

    /// Returns a number that is unique to each row, and increases with the rows' order.
    pub fn position() -> Value {
        let [task, index] = [Leaf::Task, Leaf::Index].map(Word::leaf);
        Value::new(Data::Int(Int::small(task << 36 | index, (1 << 46) - 1)))
    }

    /// Returns whether all rows between two live rows with equal `keys` have those keys too.
    fn is_grouped_by(&self, keys: &[Value]) -> bool {
        self.sorted.as_ref().is_some_and(|Sorted { key, found }| {
            key.iter().all(|part| keys.contains(part))
                && keys.iter().all(|part| key.contains(part) || found.contains(part))
        })
    }

    fn new(source: Id, live: Word, columns: Vec<Value>, most: usize) -> Self {
        Self { source, live, faults: Word::FALSE, columns, most: most.min(MAX_ROWS), sorted: None }
    }
}

impl Flow {
    /// Scans stored cells. `column` is given each column's number and words, and decodes them.
    pub fn scan(
        &mut self,
        files: Vec<(usize, usize)>,
        cells: Vec<usize>,
        mut column: impl FnMut(usize, &[Word]) -> Value,
    ) -> Table {
        let words = |at: usize, bytes: usize| {
            (0..bytes.div_ceil(8)).map(|word| graph::cell_word(at, word)).collect::<Vec<_>>()
        };
        let columns =
            cells.iter().enumerate().map(|(at, bytes)| column(at, &words(at, *bytes))).collect();
        let source = self.stored(files, cells);
        Table::new(source, Word::TRUE, columns, self.len(source))
    }

    /// Makes a table whose one column counts its rows from zero.
    pub fn count_to(&mut self, rows: usize) -> Table {
        let (source, index) = self.numbers(rows, 1);
        Table::new(
            source,
            Word::TRUE,
            vec![Value::new(Data::Int(Int::small(index, rows.saturating_sub(1))))],
            rows,
        )
    }

    /// Returns the public length of a table, dead rows included.
    pub fn rows(&self, table: &Table) -> usize {
        self.len(table.source)
    }

    pub fn union(&mut self, tables: &[Table]) -> Table {
        let shape = |at: usize| Shape::new(tables.iter().map(|table| &table.columns[at]));
        let shapes: Vec<_> = (0..tables[0].columns.len()).map(shape).collect();
        let row = |table: &Table| {
            Bits::join([&Bits::flag(!table.live), &packed(&shapes, &table.columns)])
        };
        let parts = tables.iter().map(|table| self.store(table, &row(table))).collect();
        let mut row = loaded(0, row(&tables[0]).len());
        let live = !row.take_flag();
        Table::new(
            self.concat(parts),
            live,
            unpacked(&shapes, &mut row),
            tables.iter().map(|table| table.most).fold(0, usize::saturating_add),
        )
    }

    /// Returns the one value of a table of at most one row, for use in any other table.
    pub fn scalar(&mut self, mut table: Table) -> Value {
        table = self.bounded(table, 1, Fault::SeveralRows);
        let found = self.constants(&table, &Bits::default()).pop();
        found.map_or(Value::NULL, |(live, mut row)| {
            Shape::new(&table.columns).take(&mut row).only_if(live)
        })
    }

    /// Returns each row of a short table as wires that any table may use: whether it is live, and
    /// `key` followed by its columns.
    fn constants(&mut self, table: &Table, key: &Bits) -> Vec<(Word, Bits)> {
        let row = Bits::join([key, &packed(&shapes(&table.columns), &table.columns)]);
        let source = self.map(table, &[row.words(), &[table.live]].concat(), None);
        let source = self.gather(source);
        let word = |row, word| Word::leaf(Leaf::Scalar { table: source, row, word });
        let each = |at| {
            (
                word(at, row.words().len()),
                Bits::new((0..).map(|number| word(at, number)), row.len()),
            )
        };
        (0..self.len(source)).map(each).collect()
    }

    /// Adds a step that stores `row`, starting at the top bit of each row's first word. The first
    /// bit of `row` must be set in dead rows. A row of all ones must count as dead, because filler
    /// rows read as all ones.
    fn store(&mut self, table: &Table, row: &Bits) -> Id {
        self.map(table, &stored(row), None)
    }

    fn apply(&mut self, action: Action, source: Id) -> Id {
        self.step(action, vec![source])
    }
}

/// Returns the words of a row, with their top bits flipped because the kernels compare as signed.
fn stored(row: &Bits) -> Vec<Word> {
    row.padded(row.len().next_multiple_of(64))
        .words()
        .iter()
        .rev()
        .map(|word| *word ^ 1 << 63)
        .collect()
}

/// Reads back `len` bits that [`stored`] laid out, starting at word `first` of each row.
fn loaded(first: usize, len: usize) -> Bits {
    let words = (first..first + len.div_ceil(64)).rev().map(|at| input(at) ^ 1 << 63);
    Bits::new(words, len.next_multiple_of(64)).take(len)
}

fn input(word: usize) -> Word {
    Word::leaf(Leaf::Input(word))
}

fn shapes(values: &[Value]) -> Vec<Shape> {
    values.iter().map(|value| Shape::new([value])).collect()
}

fn packed(shapes: &[Shape], values: &[Value]) -> Bits {
    Bits::join(
        &shapes.iter().zip(values).map(|(shape, value)| shape.bits(value)).collect::<Vec<_>>(),
    )
}

fn unpacked(shapes: &[Shape], bits: &mut Bits) -> Vec<Value> {
    shapes.iter().map(|shape| shape.take(bits)).collect()
}

/// The columns that move with a sort key. A column that is part of the key is not stored twice.
struct PayloadColumns {
    bits: Bits,
    /// For each column, its index in the key, or else its shape.
    places: Vec<Result<usize, Shape>>,
}

impl PayloadColumns {
    fn new(columns: &[Value], key: &[Value]) -> Self {
        let place = |column: &Value| {
            key.iter().position(|part| part == column).ok_or_else(|| Shape::new([column]))
        };
        let places: Vec<_> = columns.iter().map(place).collect();
        let own = places
            .iter()
            .zip(columns)
            .filter_map(|(place, column)| Some(place.as_ref().err()?.bits(column)));
        Self { bits: Bits::join(&own.collect::<Vec<_>>()), places }
    }

    fn read(&self, bits: &mut Bits, key: &[Value]) -> Vec<Value> {
        self.places
            .iter()
            .map(|place| {
                place.as_ref().map_or_else(|shape| shape.take(bits), |at| key[*at].clone())
            })
            .collect()
    }
}
