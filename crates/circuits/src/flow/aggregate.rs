//! Grouping. With a public bound of few groups, every row updates every group under a mask.
//! Otherwise the rows are sorted, and a segmented scan folds each group into the row that follows
//! it.

use davy_oblivious::circuit::Fold;
use davy_oblivious::program::Reduce;

use super::running::{FoldState, ScanRow};
use super::{Flow, Id, Key, Table, input, loaded, packed, shapes, stored, unpacked};
use crate::bits::Bits;
use crate::fault::Fault;
use crate::values::{Data, Int, Real, Shape, Value, bit_len};
use crate::word::Word;

/// Up to this many groups, updating each group for each row costs less than sorting.
const FEW_GROUPS: usize = 200;

/// An aggregate function. All but `First` ignore NULLs.
pub enum Aggregate {
    Count(Value),
    Sum(Value),
    Min(Value),
    Max(Value),
    /// The `value` of the first row by `order`, among the rows for which `counts` is set.
    First {
        value: Value,
        order: Vec<Key>,
        counts: Word,
    },
}

/// What one row contributes to its group. Sums are of unsigned numbers.
type Measure = (Fold, Bits);

impl Aggregate {
    fn measures(&self) -> Vec<Measure> {
        let count = |value: &Value| (Fold::Sum, Bits::flag(value.present));
        let greatest = |counts: Word, bits: &[Bits]| {
            vec![(
                Fold::Max,
                Bits::join([&Bits::flag(counts)].into_iter().chain(bits)).masked(counts),
            )]
        };
        match self {
            Self::Count(value) => vec![count(value)],
            Self::Sum(value @ Value { present, data: Data::Real(real) }) => {
                vec![count(value), (Fold::FloatSum, Bits::new([real.0 & *present], 64))]
            }
            Self::Sum(value) => {
                vec![
                    count(value),
                    (Fold::Sum, non_null_shape(value).bits(value).masked(value.present)),
                ]
            }
            Self::Min(value) => {
                greatest(value.present, &[non_null_shape(value).bits(value).inverted()])
            }
            Self::Max(value) => greatest(value.present, &[non_null_shape(value).bits(value)]),
            Self::First { value, order, counts } => {
                let rank = Bits::join(&order.iter().map(Key::bits).collect::<Vec<_>>());
                greatest(*counts, &[rank.inverted(), Shape::new([value]).bits(value)])
            }
        }
    }

    /// Computes the final value from the folds of its measures over at most `rows` rows.
    fn value(&self, mut folded: Vec<Bits>, rows: usize) -> Value {
        let count = Int::unsigned(&folded[0]).narrowed(0, rows);
        let any = !count.equals(&Int::constant(0));
        let mut last = folded.pop().unwrap_or_default();
        match self {
            // A value that is always NULL has no type, and its aggregate must have none either.
            Self::Sum(value) | Self::Min(value) | Self::Max(value)
                if value.present == Word::FALSE =>
            {
                Value::NULL
            }
            Self::Count(_) => Value::new(Data::Int(count)),
            Self::Sum(Value { data: Data::Real(_), .. }) => {
                Value { present: any, data: Data::Real(Real(last.word_at(0))) }
            }
            Self::Sum(value) => {
                let Int { least, most, .. } = value.int();
                let sum = Int::unsigned(&last).add(&count.mul(&Int::constant(least.clone())));
                Value {
                    present: any,
                    data: Data::Int(
                        sum.narrowed(least.min(0.into()) * rows, most.max(0.into()) * rows),
                    ),
                }
            }
            Self::Min(value) | Self::Max(value) => {
                let found = last.take_flag();
                non_null_shape(value)
                    .take(&mut if let Self::Min(_) = self { last.inverted() } else { last })
                    .only_if(found)
            }
            Self::First { value, .. } => {
                let (found, shape) = (last.take_flag(), Shape::new([value]));
                shape.take(&mut last.slice(0, shape.len())).only_if(found)
            }
        }
    }
}

/// Returns a value's shape, without the bit for NULL.
fn non_null_shape(value: &Value) -> Shape {
    Shape::new([&Value::new(value.data.clone())])
}

impl Flow {
    /// Groups into at most `groups` rows, of the keys and then the aggregates. With no keys there
    /// is one group. The keys and aggregates are wires over `table`, whose columns are ignored.
    pub fn aggregate(
        &mut self,
        table: Table,
        keys: &[Value],
        aggregates: &[Aggregate],
        groups: usize,
    ) -> Table {
        let mut measures: Vec<Measure> = Vec::new();
        for measure in aggregates.iter().flat_map(Aggregate::measures) {
            measures.extend((!measures.contains(&measure)).then_some(measure));
        }
        let (rows, groups) = (
            table.most.max(1),
            if keys.is_empty() { 1 } else { groups.clamp(1, table.most.max(1)) },
        );
        let limbs = Limbs { len: 64 - bit_len(rows), rows };
        let are_few = groups <= FEW_GROUPS && self.rows(&table) > 16 * groups || keys.is_empty();
        // If the rows are grouped already, dead rows stay in their groups and add nothing, and one
        // more measure says whether a group has a live row.
        let is_sorted = !are_few && self.tasks(table.source) == 1 && table.is_grouped_by(keys);
        let is_dead = if is_sorted { Word::FALSE } else { !table.live };
        let key = Bits::join([&Bits::flag(is_dead), &packed(&shapes(keys), keys)]);
        measures.extend(is_sorted.then(|| (Fold::Max, Bits::flag(Word::TRUE))));

        let (source, states) = match are_few {
            true => self.reduce_into_slots(&table, &key, limbs.split(&measures), groups),
            false => {
                let counted = Bits::join(measures.iter().map(|(_, bits)| bits));
                let row = Bits::join([&key, &counted.masked(table.live | Word::mask(!is_sorted))]);
                let mut rest = loaded(0, row.len()).slice(0, row.len() - key.len());
                let read: Vec<_> =
                    measures.iter().map(|(fold, bits)| (*fold, rest.take(bits.len()))).collect();
                (self.store(&table, &row), limbs.split(&read))
            }
        };
        let (mut grouped, states) = if keys.is_empty() {
            self.fold_all(source, states)
        } else {
            self.fold_groups(source, keys, key.len(), states, is_sorted)
        };

        // Dead rows are dropped before an aggregate's final arithmetic, which may be a division.
        let mut folded = limbs.join(&measures, states);
        if let Some(mut any) = folded.pop_if(|_| is_sorted) {
            grouped.live = grouped.live & any.take_flag();
        }
        grouped
            .columns
            .extend(folded.iter().map(|bits| Value::new(Data::Int(Int::unsigned(bits)))));
        grouped.most = groups;
        if groups <= 1 << 16 {
            grouped = self.shrunk(grouped);
        }
        let carried = grouped.columns.split_off(keys.len());
        let fold_of = |measure: Measure| {
            let at = measures.iter().position(|known| *known == measure).expect("it was added");
            carried[at].int().low_bits(folded[at].len())
        };
        let value = |aggregate: &Aggregate| {
            aggregate.value(aggregate.measures().into_iter().map(fold_of).collect(), rows)
        };
        grouped.columns.extend(aggregates.iter().map(value));
        grouped
    }

    /// Folds each task's rows into `slots` group slots, then gathers the keys and partial states in
    /// one task.
    fn reduce_into_slots(
        &mut self,
        table: &Table,
        key: &Bits,
        states: Vec<FoldState>,
        slots: usize,
    ) -> (Id, Vec<FoldState>) {
        let row = ScanRow { segment: stored(key), states };
        let folds =
            row.states.iter().filter_map(|state| Some((state.fold?, state.words.len()))).collect();
        let shares = if self.rows(table) > 1 << 14 { self.threads } else { 1 };
        let reduce =
            Reduce { key: row.segment.len(), folds, slots, shares, fault: Fault::RowBound.bit() };
        let partial = self.map(table, &row.words(), Some(reduce));
        (self.gather(partial), row.with(input).states)
    }

    fn fold_all(&mut self, source: Id, states: Vec<FoldState>) -> (Table, Vec<FoldState>) {
        let rows = ScanRow { segment: vec![Word::TRUE], states };
        let last = self.last(&Table::new(source, Word::TRUE, vec![], 0), &rows);
        (Table::new(last, Word::TRUE, vec![], 1), rows.with(input).states)
    }

    fn fold_groups(
        &mut self,
        source: Id,
        keys: &[Value],
        key_len: usize,
        states: Vec<FoldState>,
        is_sorted: bool,
    ) -> (Table, Vec<FoldState>) {
        // Each group's result is read from the row after it, so append a dead row for the last
        // group.
        let dead = self.fill(self.width(source), 1, self.tasks(source));
        let all = self.concat(vec![source, dead]);
        let all = if is_sorted { all } else { self.sorted(all, key_len.div_ceil(64)) };
        let mut table = Table::new(all, Word::TRUE, vec![], 0);
        let running = self.running(&mut table, &loaded(0, key_len), states);
        let (exists, key) = running.before.segment.split_at(1);
        let mut key = Bits::new(key.iter().copied(), key_len);
        table.live =
            (running.starts_segment & exists[0].equals(Word::TRUE)).and_not(key.take_flag());
        table.columns = unpacked(&shapes(keys), &mut key);
        (table, running.before.states)
    }
}

/// Splits a wide sum into limbs that cannot overflow a word, so that no fold needs a carry.
struct Limbs {
    len: usize,
    rows: usize,
}

impl Limbs {
    fn split(&self, measures: &[Measure]) -> Vec<FoldState> {
        let split = |(fold, bits): &Measure| match fold {
            Fold::Sum => {
                let limb = |start| {
                    FoldState::new(
                        Some(Fold::Sum),
                        &bits.slice(start, self.len.min(bits.len() - start)),
                    )
                };
                (0..bits.len()).step_by(self.len).map(limb).collect()
            }
            _ => vec![FoldState::new(Some(*fold), bits)],
        };
        measures.iter().flat_map(split).collect()
    }

    fn join(&self, measures: &[Measure], states: Vec<FoldState>) -> Vec<Bits> {
        let mut states = states.into_iter();
        let mut next = |len: usize| states.next().expect("each was split").bits(len);
        let join = |(fold, bits): &Measure| match fold {
            Fold::Sum => {
                let limbs = (0..bits.len())
                    .step_by(self.len)
                    .map(|start| Int::unsigned(&next(64)).shl(start));
                limbs
                    .fold(Int::constant(0), |sum, limb| sum.add(&limb))
                    .low_bits(bits.len() + bit_len(self.rows))
            }
            _ => next(bits.len()),
        };
        measures.iter().map(join).collect()
    }
}
