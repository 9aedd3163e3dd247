//! Segmented scans: for each row, a fold of the rows of its segment up to it.
//!
//! A segment may begin in an earlier task. So each task first sends the later ones the outcome at
//! its last row, and they fold those to find the state that they start from.

use davy_oblivious::circuit::{Fold, Leaf, Op};
use davy_oblivious::program::{Action, Route};

use super::{Flow, Table, input};
use crate::bits::Bits;
use crate::word::Word;

/// The state of one fold, such as a running sum or maximum. A sum has one word. A maximum may have
/// several, with the most significant first.
#[derive(Clone)]
pub(super) struct FoldState {
    /// The operation that combines rows, or `None` to keep the value of the segment's first row.
    pub fold: Option<Fold>,
    pub words: Vec<Word>,
}

pub(super) struct ScanResult {
    pub starts_segment: Word,
    /// The folds up to and including each row.
    pub here: ScanRow,
    /// The folds as of the row before.
    pub before: ScanRow,
}

/// One row of a scan: its segment's key, and the states of its folds.
#[derive(Clone)]
pub(super) struct ScanRow {
    /// The segment's key, after one word that is all ones if the row exists.
    pub segment: Vec<Word>,
    pub states: Vec<FoldState>,
}

impl FoldState {
    pub fn new(fold: Option<Fold>, bits: &Bits) -> Self {
        Self { fold, words: bits.words().iter().rev().copied().collect() }
    }

    pub fn bits(&self, len: usize) -> Bits {
        Bits::new(self.words.iter().rev().copied(), len)
    }

    fn joined(&self, later: &Self) -> Vec<Word> {
        let [a, b] = [self, later].map(|state| state.bits(64 * state.words.len()));
        match self.fold {
            None => self.words.clone(),
            Some(Fold::Sum) => vec![self.words[0] + later.words[0]],
            Some(Fold::FloatSum) => vec![self.words[0].apply(Op::FloatAdd, later.words[0])],
            Some(Fold::Max) => Self::new(None, &Bits::choose(a.below(&b), &b, &a)).words,
        }
    }

    fn scanned(&self, mut restart: Word) -> Self {
        // Whether this row ties with the running maximum in all the more significant words.
        let mut leads = Word::TRUE;
        let scan = |&word: &Word| match self.fold {
            None => (word & restart).scan(Fold::Sum, restart),
            Some(Fold::Max) => {
                let most = (word & leads).scan(Fold::Max, restart);
                (leads, restart) =
                    (leads & word.equals(most), restart | !most.equals(most.previous()));
                most
            }
            Some(fold) => word.scan(fold, restart),
        };
        Self { fold: self.fold, words: self.words.iter().map(scan).collect() }
    }
}

impl ScanRow {
    pub fn words(&self) -> Vec<Word> {
        self.segment
            .iter()
            .chain(self.states.iter().flat_map(|state| &state.words))
            .copied()
            .collect()
    }

    /// Returns a row of the same shape, whose word at each index is `word(index)`.
    pub fn with(&self, word: impl Fn(usize) -> Word) -> Self {
        let mut other = self.clone();
        let words = other
            .segment
            .iter_mut()
            .chain(other.states.iter_mut().flat_map(|state| &mut state.words));
        words.enumerate().for_each(|(at, place)| *place = word(at));
        other
    }

    /// Scans the rows of one task. `start` is the scan's state before the task's first row.
    fn run(&self, start: Option<&Self>) -> ScanResult {
        let is_first = Word::leaf(Leaf::Index).equals(0);
        let before = |moment: &Self| {
            let (words, start) = (moment.words(), start.map(Self::words));
            let previous = |at: usize| words[at].previous();
            moment.with(|at| {
                start
                    .as_ref()
                    .map_or(previous(at), |start| is_first.choose(start[at], previous(at)))
            })
        };
        let starts_segment = !Word::all(
            self.segment.iter().zip(before(self).segment).map(|(own, earlier)| own.equals(earlier)),
        );
        let scanned = |(at, state): (usize, &FoldState)| {
            let Some(start) = start else { return state.scanned(starts_segment) };
            let (joined, continues) =
                (start.states[at].joined(state), is_first.and_not(starts_segment));
            let words = joined
                .into_iter()
                .zip(&state.words)
                .map(|(joined, own)| continues.choose(joined, *own))
                .collect();
            FoldState { fold: state.fold, words }.scanned(starts_segment | is_first)
        };
        let here = Self {
            segment: self.segment.clone(),
            states: self.states.iter().enumerate().map(scanned).collect(),
        };
        ScanResult { starts_segment, before: before(&here), here }
    }
}

impl Flow {
    /// Scans `table`, which must have been stored with the rows of each segment adjacent.
    pub(super) fn running(
        &mut self,
        table: &mut Table,
        segment: &Bits,
        states: Vec<FoldState>,
    ) -> ScanResult {
        let rows = ScanRow { segment: [&[Word::TRUE], segment.words()].concat(), states };
        let tasks = self.tasks(table.source);
        if tasks == 1 {
            return rows.run(None);
        }
        let last = self.last(table, &rows);
        let [earlier, own] =
            self.exchange([(last, Route::Later), (table.source, Route::Own)], tasks);
        table.source = own;
        // A filler row stands in for the rows before the first, since its segment matches no other.
        let nothing = self.fill(self.width(last), 1, tasks);
        let earlier = Table::new(self.concat(vec![nothing, earlier]), Word::TRUE, vec![], 0);
        let start = self.last(&earlier, &rows.with(input));
        rows.run(Some(&rows.with(|word| Word::leaf(Leaf::Scalar { table: start, row: 0, word }))))
    }

    pub(super) fn last(&mut self, table: &Table, rows: &ScanRow) -> super::Id {
        let folded = self.map(table, &rows.run(None).here.words(), None);
        self.apply(Action::Last, folded)
    }
}
