//! Aggregation into a few groups without a sort: every row updates every slot, under a mask.
//!
//! Each vector lane has slots of its own, which take the keys in the order in which it meets them.
//! So up to four slots end with parts of one group, and a small sort then combines them.

use crate::circuit::{CHUNK, Fold};
use crate::lanes::{Kernel, Lanes, Machine, Quad};
use crate::program::Reduce;
use crate::rows::{FILLER, WordRows};

pub(crate) struct Slots<'a> {
    reduce: &'a Reduce,
    /// One group of four rows for each slot. A slot's key is filler until a row claims it.
    pub rows: WordRows,
    /// All ones once a live row has found no slot.
    pub overflowed: u64,
}

impl<'a> Slots<'a> {
    pub fn new(reduce: &'a Reduce, width: usize) -> Self {
        let mut rows = WordRows::zeroed(width, 4 * reduce.slots);
        rows.quads.chunks_mut(width).for_each(|slot| slot[..reduce.key].fill(Quad([FILLER; 4])));
        Self { reduce, rows, overflowed: 0 }
    }

    pub fn add(&mut self, machine: Machine, chunk: &mut [Quad], rows: usize) {
        let width = self.rows.width();
        (rows..rows.next_multiple_of(4)).for_each(|row| chunk[row / 4 * width].0[row % 4] = FILLER);
        machine.run(Offer { slots: self, chunk, groups: rows.div_ceil(4) });
    }
}

struct Offer<'s, 'a> {
    slots: &'s mut Slots<'a>,
    chunk: &'s [Quad],
    groups: usize,
}

impl Kernel for Offer<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { slots, chunk, groups } = self;
        let (reduce, width, zero) = (slots.reduce, slots.rows.width(), L::splat(0));
        let (mut waiting, mut taken) = ([zero; CHUNK / 4], [zero; CHUNK / 4]);
        let (waiting, taken) = (&mut waiting[..groups], &mut taken[..groups]);
        for (group, waiting) in waiting.iter_mut().enumerate() {
            *waiting = L::load(chunk[group * width]).less(zero);
        }
        for slot in 0..reduce.slots {
            let (key, mut states) =
                slots.rows.quads[slot * width..][..width].split_at_mut(reduce.key);
            for (group, (waiting, taken)) in waiting.iter_mut().zip(taken.iter_mut()).enumerate() {
                *taken = claim(key, &chunk[group * width..], *waiting);
                *waiting = waiting.and_not(*taken);
            }
            let mut at = reduce.key;
            for &(fold, words) in &reduce.folds {
                let state = states.split_off_mut(..words).expect("the folds fill the row");
                accumulate(fold, state, &chunk[at..], width, taken);
                at += words;
            }
        }
        for waiting in waiting {
            slots.overflowed |= waiting.quad().0.into_iter().fold(0, |all, lane| all | lane);
        }
    }
}

/// Returns the lanes in which a waiting row finds the slot empty or holding its own key, and writes
/// the key in those lanes.
#[inline(always)]
fn claim<L: Lanes>(key: &mut [Quad], row: &[Quad], waiting: L) -> L {
    let (is_held, mut is_same) = (L::load(key[0]).less(L::splat(0)), L::splat(!0));
    for (own, offered) in key.iter().zip(row) {
        is_same = is_same.and(L::load(*own).equal(L::load(*offered)));
    }
    let takes = waiting.and_not(is_held.and_not(is_same));
    for (own, offered) in key.iter_mut().zip(row) {
        *own = takes.choose(L::load(*offered), L::load(*own)).quad();
    }
    takes
}

/// Folds the `taken` rows into `state`. A sum has one word. A maximum may have several, the most
/// significant first.
#[inline(always)]
fn accumulate<L: Lanes>(
    fold: Fold,
    state: &mut [Quad],
    values: &[Quad],
    width: usize,
    taken: &[L],
) {
    if fold != Fold::Max {
        let mut sum = L::load(state[0]);
        for (group, taken) in taken.iter().enumerate() {
            let value = L::load(values[group * width]).and(*taken);
            sum = if fold == Fold::Sum { sum.add(value) } else { sum.float_add(value) };
        }
        state[0] = sum.quad();
        return;
    }
    for (group, taken) in taken.iter().enumerate() {
        let (value, mut is_greater) = (&values[group * width..][..state.len()], L::splat(0));
        for (own, offered) in state.iter().zip(value).rev() {
            let (own, offered) = (L::load(*own), L::load(*offered));
            is_greater = own.below(offered).or(own.equal(offered).and(is_greater));
        }
        for (own, offered) in state.iter_mut().zip(value) {
            *own = is_greater.and(*taken).choose(L::load(*offered), L::load(*own)).quad();
        }
    }
}
