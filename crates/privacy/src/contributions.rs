//! Totals each unit's rows in each group, and bounds what one unit adds to the groups' totals.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use crate::mechanism::Quantity;
use crate::{Kind, Mechanism};

/// What some units have in each group. It must be given all the rows of each of those units.
///
/// The caller numbers units and groups from 0, with no large gaps.
pub struct Contributions {
    mechanism: Mechanism,
    /// The unit and the group of each cell.
    cells: Vec<(u32, u32)>,
    places: HashMap<(u32, u32), u32, RandomState>,
    tallies: Vec<Tally>,
}

/// One measure's values in each cell.
#[derive(Default, Clone)]
struct Tally {
    counts: Vec<u64>,
    /// Empty for a count.
    sums: Vec<i128>,
}

impl Contributions {
    /// The most units, groups, and pairs of the two.
    pub const MAX_CELLS: usize = u32::MAX as usize;

    pub fn new(mechanism: &Mechanism) -> Self {
        Self {
            mechanism: mechanism.clone(),
            cells: Vec::new(),
            places: HashMap::default(),
            tallies: vec![Tally::default(); mechanism.measures().len()],
        }
    }

    /// Takes in rows, each as its unit and its group. Returns their cells, for [`add`](Self::add),
    /// or `None` if there could be too many.
    pub fn place(&mut self, units: &[usize], groups: &[usize]) -> Option<Vec<u32>> {
        if self.cells.len() + units.len() > Self::MAX_CELLS {
            return None;
        }
        let place = |(unit, group): (&usize, &usize)| {
            let cell = (*unit as u32, *group as u32);
            *self.places.entry(cell).or_insert_with(|| {
                self.cells.push(cell);
                self.cells.len() as u32 - 1
            })
        };
        let places = units.iter().zip(groups).map(place).collect();
        for (tally, measure) in self.tallies.iter_mut().zip(self.mechanism.measures()) {
            tally.counts.resize(self.cells.len(), 0);
            if !matches!(measure.kind(), Kind::Rows | Kind::Units) {
                tally.sums.resize(self.cells.len(), 0);
            }
        }
        Some(places)
    }

    /// Adds each row's value for the measure `at`, as that measure has clamped it. A count takes
    /// any value.
    pub fn add(&mut self, at: usize, cells: &[u32], values: impl Iterator<Item = Option<i64>>) {
        let (Tally { counts, sums }, centre) =
            (&mut self.tallies[at], self.mechanism.measures()[at].centre());
        for (cell, value) in cells.iter().zip(values) {
            if let Some(value) = value {
                counts[*cell as usize] += 1;
                if let Some(sum) = sums.get_mut(*cell as usize) {
                    *sum += i128::from(value - centre);
                }
            }
        }
    }

    /// Returns each quantity's total in each of `groups` groups. Of each unit's groups, only those
    /// with the least `rank(unit, group)` count.
    pub fn totals<R: Ord>(
        mut self,
        groups: usize,
        rank: impl FnMut(usize, usize) -> R,
    ) -> Vec<Vec<i128>> {
        self.places = HashMap::default();
        let kept = self.kept(rank);
        let total = |quantity| {
            let mut totals = vec![0; groups];
            for cell in kept.iter().map(|cell| *cell as usize) {
                totals[self.cells[cell].1 as usize] += self.bounded(quantity, cell);
            }
            totals
        };
        self.mechanism.quantities().map(total).collect()
    }

    /// Returns the cells that count. Which those are for one unit depends on no other unit.
    fn kept<R: Ord>(&self, mut rank: impl FnMut(usize, usize) -> R) -> Vec<u32> {
        let most = self.mechanism.max_groups;
        let units = self.cells.iter().map(|(unit, _)| *unit as usize + 1).max().unwrap_or(0);
        let mut spread = vec![0_u32; units];
        self.cells.iter().for_each(|(unit, _)| spread[*unit as usize] += 1);
        let unit = |cell: &u32| self.cells[*cell as usize].0 as usize;
        let (mut kept, mut contested): (Vec<_>, Vec<_>) =
            (0..self.cells.len() as u32).partition(|cell| spread[unit(cell)] <= most);
        contested.sort_unstable_by_key(unit);
        for rivals in contested.chunk_by_mut(|a, b| unit(a) == unit(b)) {
            let group = |cell: &u32| self.cells[*cell as usize].1 as usize;
            rivals.sort_by_cached_key(|cell| rank(unit(cell), group(cell)));
            kept.extend(&rivals[..most as usize]);
        }
        kept
    }

    /// Returns what a cell adds to its group. One with over `max_rows` values counts as that many
    /// values of its average.
    fn bounded(&self, quantity: Quantity, cell: usize) -> i128 {
        let most = i128::from(self.mechanism.max_rows);
        let count = |at: usize| i128::from(self.tallies[at].counts[cell]);
        match quantity {
            Quantity::Size => 1,
            Quantity::Units(at) => count(at).min(1),
            Quantity::Rows(at) => count(at).min(most),
            Quantity::Sum(at) if count(at) <= most => self.tallies[at].sums[cell],
            Quantity::Sum(at) => {
                let (sum, count) = (self.tallies[at].sums[cell], count(at));
                // This is `sum * most / count`, to the nearest step, and cannot overflow.
                let (whole, rest) = (sum.div_euclid(count), sum.rem_euclid(count));
                whole * most + (rest * most + count / 2) / count
            }
        }
    }
}
