//! Totals each unit's rows in each group, and bounds what one unit adds to the groups' totals.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::mechanism::Quantity;
use crate::{Measure, Mechanism};

/// Units are dealt to this many shards, so that the one being worked on fits in a processor's cache.
const SHARDS: usize = 128;
/// A shard takes in its waiting rows once it has this many for each cell, and at least `MIN_WAITING`.
/// Each cell is then fetched from memory once for several rows.
const WAITING_PER_CELL: usize = 4;
const MIN_WAITING: usize = 4096;
/// Stands for NULL among the waiting values. No clamped value is near it.
const NO_VALUE: i64 = i64::MIN;

/// What some units have in each group. It must be given all the rows of each of those units.
///
/// The caller gives each unit any number of its own, and numbers the groups from 0.
pub struct Contributions {
    mechanism: Mechanism,
    shards: Vec<Shard>,
    dealer: RandomState,
}

#[derive(Default, Clone)]
struct Shard {
    /// Rows that are not yet in a cell: each one's unit, its group, and its value for each measure.
    waiting: Vec<i64>,
    /// The place of the cell of each unit and group.
    cells: HashMap<(usize, usize), usize, RandomState>,
    /// For each cell, the tally of each measure.
    tallies: Vec<Tally>,
}

#[derive(Default, Clone, Copy)]
#[repr(Rust, packed(8))]
struct Tally {
    count: u64,
    sum: i128,
}

impl Contributions {
    pub fn new(mechanism: &Mechanism) -> Self {
        let (shards, dealer) = (vec![Shard::default(); SHARDS], RandomState::default());
        Self { mechanism: mechanism.clone(), shards, dealer }
    }

    /// Takes in rows: each one's unit and group, and its value for each measure, in that measure's
    /// steps. A count takes any value.
    pub fn add(&mut self, units: &[usize], groups: &[usize], values: &[Vec<Option<i64>>]) {
        let measures = self.mechanism.measures();
        for (row, (unit, group)) in units.iter().zip(groups).enumerate() {
            let shard = &mut self.shards[self.dealer.hash_one(unit) as usize % SHARDS];
            shard.waiting.extend([*unit as i64, *group as i64]);
            shard.waiting.extend(measures.iter().zip(values).map(|(measure, values)| {
                values[row].map_or(NO_VALUE, |value| value.max(measure.low).min(measure.high))
            }));
        }
        for shard in &mut self.shards {
            let enough = MIN_WAITING.max(WAITING_PER_CELL * shard.cells.len());
            if shard.waiting.len() >= enough * (2 + measures.len()) {
                shard.take_in(measures);
            }
        }
    }

    /// Returns each quantity's total in each of `groups` groups. Of each unit's groups, only those
    /// with the least `rank(unit, group)` count.
    pub fn totals<R: Ord>(
        self,
        groups: usize,
        mut rank: impl FnMut(usize, usize) -> R,
    ) -> Vec<Vec<i128>> {
        let Self { mechanism, shards, .. } = self;
        let (measures, quantities) = (mechanism.measures(), Vec::from_iter(mechanism.quantities()));
        let most = mechanism.max_groups as usize;
        let mut totals = vec![vec![0; groups]; quantities.len()];
        for mut shard in shards {
            shard.take_in(measures);
            let mut cells = Vec::from_iter(shard.cells);
            if groups > most {
                cells.sort_unstable_by_key(|((unit, _), _)| *unit);
            }
            // Which groups one unit keeps depends on no other unit.
            for own in cells.chunk_by_mut(|((a, _), _), ((b, _), _)| a == b) {
                if own.len() > most {
                    own.sort_by_cached_key(|((unit, group), _)| rank(*unit, *group));
                }
                for ((_, group), cell) in own.iter().take(most) {
                    let tallies = &shard.tallies[cell * measures.len()..];
                    for (totals, quantity) in totals.iter_mut().zip(&quantities) {
                        totals[*group] += bounded(*quantity, tallies, mechanism.max_rows.into());
                    }
                }
            }
        }
        totals
    }
}

impl Shard {
    fn take_in(&mut self, measures: &[Measure]) {
        let (width, centres) =
            (measures.len(), Vec::from_iter(measures.iter().map(|it| it.centre())));
        let rows = self.waiting.chunks_exact(2 + width);
        let place = |row: &[i64]| {
            let next = self.cells.len();
            *self.cells.entry((row[0] as usize, row[1] as usize)).or_insert(next)
        };
        let places = Vec::from_iter(rows.clone().map(place));
        self.tallies.resize(self.cells.len() * width, Tally::default());
        for (row, cell) in rows.zip(places) {
            let tallies = &mut self.tallies[cell * width..][..width];
            for ((tally, value), centre) in tallies.iter_mut().zip(&row[2..]).zip(&centres) {
                if *value != NO_VALUE {
                    *tally = Tally {
                        count: tally.count + 1,
                        sum: tally.sum + i128::from(value - centre),
                    };
                }
            }
        }
        self.waiting.clear();
    }
}

/// Returns what a cell adds to its group. One with over `most` values counts as that many values of
/// its average.
fn bounded(quantity: Quantity, tallies: &[Tally], most: i128) -> i128 {
    let count = |at: usize| i128::from(tallies[at].count);
    match quantity {
        Quantity::Size => 1,
        Quantity::Units(at) => count(at).min(1),
        Quantity::Rows(at) => count(at).min(most),
        Quantity::Sum(at) if count(at) <= most => tallies[at].sum,
        Quantity::Sum(at) => {
            // This is `sum * most / count`, to the nearest step, and cannot overflow.
            let (sum, count) = (tallies[at].sum, count(at));
            let (whole, rest) = (sum.div_euclid(count), sum.rem_euclid(count));
            whole * most + (rest * most + count / 2) / count
        }
    }
}
