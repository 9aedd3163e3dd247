//! Joins. A row that has at most one match looks it up. A row that may have several is first copied
//! once for each, within a declared bound (Krastnikov, Kerschbaum and Stebila, 2020).

use davy_oblivious::circuit::Fold;
use davy_oblivious::program::Action;

use super::running::FoldState;
use super::{
    Aggregate, Flow, Key, PayloadColumns, Sorted, Table, loaded, packed, shapes, unpacked,
};
use crate::bits::Bits;
use crate::fault::Fault;
use crate::values::{Data, Int, Shape, Value};
use crate::word::Word;

/// A build side of up to this many rows is compared with every probe row, with no sort.
const TINY_ROWS: usize = 64;

/// A join that gives each row of `probe` the columns of the row of `build` with an equal key.
pub struct Lookup {
    pub probe: (Table, Vec<Value>),
    /// If this table has columns, its keys must be unique.
    pub build: (Table, Vec<Value>),
    pub nulls_match: bool,
    /// Whether the columns of rows that find no match will still be used.
    pub is_outer: bool,
}

impl Flow {
    /// Returns the joined table, and a mask of the rows that found a match. In the other rows the
    /// added columns are arbitrary.
    pub fn lookup(
        &mut self,
        Lookup { probe, build, nulls_match, is_outer }: Lookup,
    ) -> (Table, Word) {
        let (mut build, build_key) = self.shrunk_with(build.0, build.1);
        let is_tiny = self.rows(&build) <= TINY_ROWS;
        let (mut probe, probe_key) =
            if is_tiny { probe } else { self.shrunk_with(probe.0, probe.1) };
        let shape = |(a, b): (&Value, &Value)| {
            let mut shape = Shape::new([a, b]);
            shape.is_nullable &= nulls_match;
            shape
        };
        let key: Vec<_> = probe_key.iter().zip(&build_key).map(shape).collect();
        let can_match = |key: &[Value]| {
            Word::mask(nulls_match) | Word::all(key.iter().map(|part| part.present))
        };
        build.live = build.live & can_match(&build_key);

        if is_tiny {
            let (wanted, columns) = (packed(&key, &probe_key), shapes(&build.columns));
            let (mut any, mut found) =
                (Word::FALSE, Bits::zeros(columns.iter().map(Shape::len).sum()));
            for (live, mut row) in self.constants(&build, &packed(&key, &build_key)) {
                let is_match = live & row.take(wanted.len()).equals(&wanted);
                (any, found) =
                    (any | is_match, found.zip(&row, |found, word| found | word & is_match));
            }
            probe.columns.extend(unpacked(&columns, &mut found));
            return (probe, any & can_match(&probe_key));
        }

        // Each row of `build` sorts just before the probe rows with its key, and a scan copies its
        // columns to those rows.
        let asked = PayloadColumns::new(&probe.columns, if is_outer { &[] } else { &probe_key });
        let offered = PayloadColumns::new(&build.columns, &build_key);
        let tails = [
            Bits::join([&Bits::flag(Word::TRUE), &Bits::flag(!probe.live), &asked.bits]),
            Bits::join([&Bits::flag(Word::FALSE), &offered.bits]),
        ];
        let (key_len, tail_len) =
            (1 + key.iter().map(Shape::len).sum::<usize>(), tails[0].len().max(tails[1].len()));
        let mut store = |table: &Table, values: &[Value], tail: &Bits| {
            let cannot_match = Bits::flag(!(table.live & can_match(values)));
            self.store(
                table,
                &Bits::join([&cannot_match, &packed(&key, values), &tail.padded(tail_len)]),
            )
        };
        let parts =
            vec![store(&probe, &probe_key, &tails[0]), store(&build, &build_key, &tails[1])];
        let all = self.concat(parts);
        let mut joined = Table::new(
            self.sorted(all, (key_len + 1).div_ceil(64)),
            Word::TRUE,
            vec![],
            probe.most,
        );

        let mut row = loaded(0, key_len + tail_len);
        let mut segment = row.take(key_len);
        let head = FoldState::new(None, &row.clone().take(tails[1].len()));
        let mut head =
            self.running(&mut joined, &segment, vec![head]).here.states[0].bits(tails[1].len());
        let found = !(segment.take_flag() | head.take_flag());
        let key = unpacked(&key, &mut segment);
        joined.live = row.take_flag().and_not(row.take_flag());
        let theirs = offered.read(&mut head, &key);
        joined.columns = [asked.read(&mut row, &key), theirs.clone()].concat();
        joined.sorted = Some(Sorted { key, found: theirs });
        (joined, found)
    }

    /// Returns the cross product. The right side should be the shorter.
    pub fn product(&mut self, left: Table, right: Table) -> Table {
        let tables = [self.shrunk(left), self.shrunk(right)];
        let rows = tables.each_ref().map(|table| {
            Bits::join([&Bits::flag(!table.live), &packed(&shapes(&table.columns), &table.columns)])
        });
        let [left, right] = [0, 1].map(|side| self.store(&tables[side], &rows[side]));
        let right = if self.tasks(left) == 1 { self.gather(right) } else { self.broadcast(right) };
        let mut pairs = Table::new(
            self.step(Action::Product, vec![left, right]),
            Word::TRUE,
            vec![],
            tables[0].most.saturating_mul(tables[1].most),
        );
        for (side, first) in [0, self.width(left)].into_iter().enumerate() {
            let mut row = loaded(first, rows[side].len());
            pairs.live = pairs.live.and_not(row.take_flag());
            pairs.columns.extend(unpacked(&shapes(&tables[side].columns), &mut row));
        }
        pairs
    }

    /// Returns the pairs of rows with equal keys. More than `bound` pairs raise a fault.
    pub fn join(
        &mut self,
        mut left: (Table, Vec<Value>),
        right: (Table, Vec<Value>),
        nulls_match: bool,
        bound: usize,
    ) -> Table {
        let (own, parts) = (left.0.columns.len(), left.1.len());
        let mut counts = self.aggregate(
            right.0.clone(),
            &right.1,
            &[Aggregate::Count(Value::bool(Word::TRUE))],
            usize::MAX,
        );
        let counted = counts.columns.drain(..parts).collect();
        left.0.columns.extend(left.1.clone());
        let (mut left, found) = self.lookup(Lookup {
            probe: left,
            build: (counts, counted),
            nulls_match,
            is_outer: false,
        });
        left.live = left.live & found;
        let (mut copies, copy) = self.copies(left, bound);

        // The nth copy of a row meets the nth row of the other side that has its key.
        let keys: Vec<_> = right.1.into_iter().map(Key::ascending).collect();
        let (mut ranked, mut key) = self.rearranged(right.0, &keys, Self::sorted);
        let segment = Bits::join([&Bits::flag(ranked.live), &packed(&shapes(&key), &key)]);
        let rank = self.running(
            &mut ranked,
            &segment,
            vec![FoldState { fold: Some(Fold::Sum), words: vec![1.into()] }],
        );
        key.push(Value::new(Data::Int(Int::small(rank.here.states[0].words[0] - 1, ranked.most))));
        let wanted = [copies.columns.split_off(own), vec![copy]].concat();
        self.lookup(Lookup {
            probe: (copies, wanted),
            build: (ranked, key),
            nulls_match,
            is_outer: false,
        })
        .0
    }

    /// Repeats each row as many times as its last column says, into a table of `bound` rows.
    /// Returns that table and each copy's number.
    fn copies(&mut self, table: Table, bound: usize) -> (Table, Value) {
        let (mut table, _) = self.rearranged(table, &[], |_, id, _| id);
        let count =
            table.columns.pop().map_or(Word::FALSE, |count| count.int().word(0)) & table.live;
        let total = vec![FoldState { fold: Some(Fold::Sum), words: vec![count] }];
        let end = self.running(&mut table, &Bits::default(), total).here.states[0].words[0];
        let fits = end.less(bound as u64 + 1);
        table.raise(Fault::JoinBound, !fits);

        // A row moves to the position of its first copy, and a scan copies it to the positions
        // after.
        let (columns, end_len) = (shapes(&table.columns), crate::values::bit_len(bound));
        let row = |is_dead: Word, place: Word, is_place: bool, rest: &Bits| {
            Bits::join([
                &Bits::flag(is_dead),
                &Bits::new([place], 63),
                &Bits::flag(Word::mask(is_place)),
                rest,
            ])
        };
        let rest = Bits::join([&Bits::new([end], end_len), &packed(&columns, &table.columns)]);
        let mut source = self.store(&table, &row(!(table.live & fits), end - count, false, &rest));
        let mut read = loaded(0, 65 + rest.len());
        let (is_dead, start, is_place) = (read.take_flag(), read.take(63), read.take_flag());
        let tasks = self.tasks(source).max(self.tasks_for(bound));
        let (place, counts) = if tasks == 1 {
            source = self.apply(Action::Compact, source);
            source = self.apply(Action::Expand(bound), source);
            (Word::leaf(davy_oblivious::circuit::Leaf::Index), Word::TRUE)
        } else {
            let (places, number) = self.numbers(bound, tasks);
            let places = self.store(
                &Table::new(places, Word::TRUE, vec![], 0),
                &row(Word::FALSE, number, true, &Bits::zeros(rest.len())),
            );
            let all = self.concat(vec![source, places]);
            source = self.sorted(all, 2);
            (start.word_at(0), is_place.and_not(is_dead))
        };
        let latest = Bits::join([&start.slice(0, end_len), &read]).masked(!(is_dead | is_place));
        let mut copies = Table::new(source, Word::TRUE, vec![], bound);
        let mut latest = self
            .running(&mut copies, &Bits::default(), vec![FoldState::new(Some(Fold::Max), &latest)])
            .here
            .states[0]
            .bits(latest.len());
        let [start, end] = [(); 2].map(|()| latest.take(end_len).word_at(0));
        copies.live = counts & place.less(end);
        copies.columns = unpacked(&columns, &mut latest);
        (copies, Value::new(Data::Int(Int::small(place - start, bound))))
    }
}
