//! Batcher's bitonic sort, in the form whose comparators all point the same way.
//!
//! The comparators' positions depend on the length alone. In this form a row beyond the end would
//! never move, so any length is sorted as if it were padded to a power of two, and the padding
//! costs nothing. The recursion is depth first, so all but the longest strides run within the
//! caches.

mod network;

use self::network::{Pass, Shape, Work};
use crate::lanes::{Machine, Quad};
use crate::rows::WordRows;

/// The most quads that one kernel call sorts by itself. They fit in the first-level cache.
const BLOCK_QUADS: usize = 768;

/// Sorts by the first `key` words. The sort is deterministic, but not stable.
pub fn sort(machine: Machine, rows: &mut WordRows, key: usize) {
    rows.resize(rows.len());
    Shape { width: rows.width(), key }.sort(machine, &mut rows.quads);
}

/// Returns the first `count` rows that [`sort`] would give, with less work.
pub fn smallest(machine: Machine, mut rows: WordRows, key: usize, count: usize) -> WordRows {
    let (shape, len) = (Shape { width: rows.width(), key }, rows.len());
    let block = count.min(len).next_power_of_two().max(8);
    if len >= 4 * block {
        // Padding must lose every tie, or it could displace a row.
        let shape = Shape { key: shape.width, ..shape };
        rows.resize(len);
        let block_quads = block / 4 * shape.width;
        let share = rows.quads.len().div_ceil(machine.threads()).next_multiple_of(block_quads);
        let mut parts: Vec<_> = rows
            .quads
            .chunks(share)
            .map(|part| (part, WordRows::filler(shape.width, block)))
            .collect();
        machine.each(rows.quads.len(), &mut parts, &|machine, (part, best)| {
            let mut next = Vec::new();
            for block in part.chunks(block_quads) {
                block.clone_into(&mut next);
                shape.sort(machine, &mut next);
                shape.flip(machine, &mut best.quads, &mut next);
                shape.merge(machine, &mut best.quads);
            }
        });
        rows = WordRows::concat(shape.width, parts.into_iter().map(|(_, best)| best));
        sort(machine, &mut rows, shape.key);
    } else {
        sort(machine, &mut rows, key);
    }
    rows.resize(count.min(len));
    rows
}

impl Shape {
    fn sort(self, machine: Machine, quads: &mut [Quad]) {
        if self.is_block(quads) {
            return self.run(machine, Work::Sort(quads));
        }
        let (low, high) = self.split(quads);
        both(machine, low, high, |machine, part| self.sort(machine, part));
        self.flip(machine, low, high);
        both(machine, low, high, |machine, part| self.merge(machine, part));
    }

    /// Sorts a bitonic sequence.
    fn merge(self, machine: Machine, quads: &mut [Quad]) {
        let len = quads.len();
        if self.is_block(quads) {
            return self.run(
                machine,
                Work::Merge(quads, (len / self.width).next_power_of_two() * self.width),
            );
        }
        let (low, high) = self.split(quads);
        if low.len() > high.len() || self.is_block(low) {
            let share = self.share(machine, high);
            let parts = low[..high.len()].chunks_mut(share).zip(high.chunks_mut(share));
            self.run_all(machine, len, parts.map(|(low, high)| Work::Halve(low, high)));
            return both(machine, low, high, |machine, part| self.merge(machine, part));
        }
        // Two strides in one pass over memory.
        let ((a, b), (c, d)) = (low.split_at_mut(len / 4), high.split_at_mut(len / 4));
        let share = self.share(machine, a);
        let parts = a
            .chunks_mut(share)
            .zip(b.chunks_mut(share))
            .zip(c.chunks_mut(share).zip(d.chunks_mut(share)));
        self.run_all(machine, len, parts.map(|((a, b), (c, d))| Work::Quarter([a, b, c, d])));
        machine.each(len, &mut [a, b, c, d], &|machine, part| self.merge(machine, part));
    }

    /// Makes two sorted runs bitonic, with no row of `low` above any of `high`.
    fn flip(self, machine: Machine, low: &mut [Quad], high: &mut [Quad]) {
        let (len, share) = (2 * high.len(), self.share(machine, high));
        let parts = low.rchunks_mut(share).zip(high.chunks_mut(share));
        self.run_all(machine, len, parts.map(|(low, high)| Work::Flip(low, high)));
    }

    fn run_all<'a>(self, machine: Machine, quads: usize, parts: impl Iterator<Item = Work<'a>>) {
        if machine.threads() == 1 {
            return parts.for_each(|work| self.run(machine, work));
        }
        let mut parts: Vec<_> = parts.map(Some).collect();
        machine.each(quads, &mut parts, &|machine, work| {
            work.take().into_iter().for_each(|work| self.run(machine, work))
        });
    }

    /// Runs one pass. Narrow rows have specialised kernels, which keep them in registers.
    fn run(self, machine: Machine, work: Work<'_>) {
        match (self.width, self.key) {
            (1, _) => machine.run(Pass::<1, 1>(self, work)),
            (2, 1) => machine.run(Pass::<2, 1>(self, work)),
            (2, 2) => machine.run(Pass::<2, 2>(self, work)),
            (3, 2) => machine.run(Pass::<3, 2>(self, work)),
            _ => machine.run(Pass::<0, 0>(self, work)),
        }
    }

    fn is_block(self, quads: &[Quad]) -> bool {
        quads.len() <= BLOCK_QUADS.max(2 * self.width)
    }

    /// Splits at the greatest power of two that is less than the number of groups.
    fn split(self, quads: &mut [Quad]) -> (&mut [Quad], &mut [Quad]) {
        quads.split_at_mut((quads.len() / self.width).next_power_of_two() / 2 * self.width)
    }

    fn share(self, machine: Machine, quads: &[Quad]) -> usize {
        quads.len().div_ceil(machine.threads()).next_multiple_of(self.width)
    }
}

/// Runs `work` on both parts. Unequal parts would leave a thread idle, so they run one after the
/// other, each with all the threads.
fn both(
    machine: Machine,
    low: &mut [Quad],
    high: &mut [Quad],
    work: impl Fn(Machine, &mut [Quad]) + Sync,
) {
    let worth = if low.len() == high.len() { 2 * low.len() } else { 0 };
    machine.each(worth, &mut [low, high], &|machine, part| work(machine, part));
}
