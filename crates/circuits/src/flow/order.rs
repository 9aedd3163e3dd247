//! Sorting, limits, and dropping dead rows.

use davy_oblivious::circuit::Leaf;
use davy_oblivious::program::{Action, Route};

use super::{Flow, Id, PayloadColumns, Table, loaded};
use crate::bits::Bits;
use crate::fault::Fault;
use crate::values::{Shape, Value};
use crate::word::Word;

#[derive(Debug, Clone)]
pub struct Key {
    pub value: Value,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Key {
    pub(super) fn ascending(value: Value) -> Self {
        Self { value, descending: false, nulls_first: true }
    }

    pub(super) fn bits(&self) -> Bits {
        self.directed(Shape::new([&self.value]).bits(&self.value))
    }

    fn take(&self, row: &mut Bits) -> Value {
        let shape = Shape::new([&self.value]);
        shape.take(&mut self.directed(row.take(shape.len())))
    }

    /// Inverts the bits as the key's direction and NULL order require. This is its own inverse.
    fn directed(&self, mut bits: Bits) -> Bits {
        let flag = bits.take(Shape::new([&self.value]).is_nullable.into());
        let turn = |bits: Bits, does| if does { bits.inverted() } else { bits };
        Bits::join([&turn(flag, !self.nulls_first), &turn(bits, self.descending)])
    }
}

impl Flow {
    /// Sorts by `keys`, with the live rows first. With `fetch`, only that many rows are kept.
    pub fn sort(&mut self, table: Table, keys: &[Key], fetch: Option<usize>) -> Table {
        let Some(rows) = fetch.filter(|rows| self.tasks_for(*rows) == 1 || *rows <= 1024) else {
            let (table, values) =
                self.shrunk_with(table, keys.iter().map(|key| key.value.clone()).collect());
            let keys: Vec<_> =
                keys.iter().zip(values).map(|(key, value)| Key { value, ..*key }).collect();
            return self.rearranged(table, &keys, Self::sorted).0;
        };
        let most = table.most.min(rows);
        let smallest = |flow: &mut Self, id, key| {
            flow.each_then_all(id, |flow, id| flow.apply(Action::Smallest { key, rows }, id))
        };
        Table { most, ..self.rearranged(table, keys, smallest).0 }
    }

    pub fn limit(&mut self, mut table: Table, skip: usize, fetch: Option<usize>) -> Table {
        let rows = fetch.map_or(usize::MAX, |fetch| fetch.saturating_add(skip)).min(table.most);
        table = self.first(table, rows, 0);
        table.live = table.live.and_not(Word::leaf(Leaf::Index).below(skip as u64));
        Table { most: rows.saturating_sub(skip), ..table }
    }

    /// Moves the live rows, in order, into a table of at most `rows` rows. Raises `fault` if they
    /// do not fit.
    pub fn bounded(&mut self, table: Table, rows: usize, fault: Fault) -> Table {
        let most = table.most.min(rows);
        if self.rows(&table) <= rows {
            return table;
        }
        if self.tasks(table.source) == 1 || self.tasks_for(rows) == 1 || rows <= 64 {
            return Table { most, ..self.first(table, rows, fault.bit()) };
        }
        let keep = Action::Keep { rows, across: true, fault: fault.bit() };
        let sorted = |flow: &mut Self, id, key| {
            let id = flow.sorted(id, key);
            flow.apply(keep, id)
        };
        Table { most, ..self.rearranged(table, &[Key::ascending(Table::position())], sorted).0 }
    }

    /// Drops dead rows, if the public bound shows that enough are dead to pay for a compaction.
    pub fn shrunk(&mut self, table: Table) -> Table {
        let (most, tasks) = (table.most, self.tasks(table.source));
        let pays =
            most.saturating_mul(2 * tasks) <= self.rows(&table) && (tasks == 1 || most <= 1 << 16);
        if pays { self.first(table, most, Fault::RowBound.bit()) } else { table }
    }

    /// Shrinks like [`Self::shrunk`], and carries along values that are not among the columns.
    pub(super) fn shrunk_with(
        &mut self,
        mut table: Table,
        values: Vec<Value>,
    ) -> (Table, Vec<Value>) {
        let own = table.columns.len();
        let place = |value: Value| {
            table.columns.iter().position(|column| *column == value).unwrap_or_else(|| {
                table.columns.push(value);
                table.columns.len() - 1
            })
        };
        let places: Vec<_> = values.into_iter().map(place).collect();
        let mut table = self.shrunk(table);
        let values = places.into_iter().map(|at| table.columns[at].clone()).collect();
        table.columns.truncate(own);
        (table, values)
    }

    /// Sorts by the first `key` words, across tasks if need be.
    pub(super) fn sorted(&mut self, mut id: Id, key: usize) -> Id {
        if self.tasks(id) == 1 || self.tasks_for(self.len(id)) == 1 {
            id = self.gather(id);
            return self.apply(Action::Sort(key), id);
        }
        let whole = Action::Sort(self.width(id));
        for route in [Route::Deal, Route::Windows] {
            id = self.apply(whole.clone(), id);
            [id] = self.exchange([(id, route)], self.tasks(id));
        }
        id = self.apply(whole, id);
        self.apply(Action::Trim, id)
    }

    /// Stores each row with `keys` in front, and calls `work` to reorder the rows. Returns the
    /// reordered table and its keys' values.
    pub(super) fn rearranged(
        &mut self,
        table: Table,
        keys: &[Key],
        work: impl FnOnce(&mut Self, Id, usize) -> Id,
    ) -> (Table, Vec<Value>) {
        let values: Vec<_> = keys.iter().map(|key| key.value.clone()).collect();
        let (key, payload) = (
            Bits::join(&keys.iter().map(Key::bits).collect::<Vec<_>>()),
            PayloadColumns::new(&table.columns, &values),
        );
        let row = Bits::join([&Bits::flag(!table.live), &key, &payload.bits]);
        let stored = self.store(&table, &row);
        let source = work(self, stored, (1 + key.len()).div_ceil(64));
        let mut row = loaded(0, row.len());
        let live = !row.take_flag();
        let values: Vec<_> = keys.iter().map(|key| key.take(&mut row)).collect();
        (Table::new(source, live, payload.read(&mut row, &values), table.most), values)
    }

    /// Gathers the first `rows` live rows in one task.
    fn first(&mut self, table: Table, rows: usize, fault: u64) -> Table {
        let keep = |flow: &mut Self, id| {
            let id = flow.apply(Action::Compact, id);
            flow.apply(Action::Keep { rows, across: false, fault }, id)
        };
        self.rearranged(table, &[], |flow, id, _| flow.each_then_all(id, keep)).0
    }

    /// Applies `work` in each task and then, if there are several, to their gathered results.
    fn each_then_all(&mut self, id: Id, work: impl Fn(&mut Self, Id) -> Id) -> Id {
        let id = work(self, id);
        if self.tasks(id) == 1 {
            return id;
        }
        let id = self.gather(id);
        work(self, id)
    }
}
