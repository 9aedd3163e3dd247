//! Oblivious order-preserving compaction (ORCompact: Sasy, Johnson and Goldberg, 2022), and
//! expansion, which is its inverse.
//!
//! Each half is compacted to a secret cyclic offset, chosen so that one pass of conditional swaps
//! between the halves joins them. That takes n/2 log n swaps, at positions that depend on n alone.

use crate::lanes::{Kernel, Lanes, Machine, Quad};
use crate::rows::WordRows;
use crate::secret::{mask, opaque};

/// Moves the live rows to the front, and keeps their order.
pub fn compact(machine: Machine, rows: &mut WordRows) {
    rows.resize(rows.len());
    Walk { width: rows.width(), expands: false }.any_length(machine, &mut rows.quads);
}

/// Makes `len` rows, in which each live row is at the index that its first word gives, without its
/// top bit. The live rows must come first, with indices that increase and are below `len`.
pub fn expand(machine: Machine, rows: &mut WordRows, len: usize) {
    rows.resize(len);
    Walk { width: rows.width(), expands: true }.any_length(machine, &mut rows.quads);
}

pub(crate) fn count_live(machine: Machine, rows: &mut WordRows) -> u64 {
    rows.resize(rows.len());
    machine.run(Count { quads: &rows.quads, width: rows.width(), limit: 0 })
}

/// The recursion, which runs forwards to compact and backwards to expand.
#[derive(Clone, Copy)]
struct Walk {
    width: usize,
    expands: bool,
}

/// A run of rows whose length is a power of two. When it is compact, its live rows are contiguous
/// from the secret cyclic `offset` on.
struct Part<'a> {
    quads: &'a mut [Quad],
    first_row: u64,
    offset: u64,
}

impl Walk {
    fn any_length(self, machine: Machine, quads: &mut [Quad]) {
        let Some(log) = (quads.len() / self.width).checked_ilog2() else { return };
        let (few, many) = (quads.len() - (self.width << log), self.width << log);
        let (few_rows, many_rows) = (self.rows(few), self.rows(many));
        let live = self.live_before(machine, quads, few, few_rows);
        let join = |quads: &mut [Quad]| {
            let (low, high) = quads.split_at_mut(many);
            machine.run(Swap { low, high, width: self.width, from: live, inverse: 0 });
        };
        if self.expands {
            join(quads);
        }
        let (low, high) = quads.split_at_mut(few);
        self.any_length(machine, low);
        let offset = (many_rows - few_rows).wrapping_add(live) & (many_rows - 1);
        self.power_of_two(machine, &mut Part { quads: high, first_row: few_rows, offset });
        if !self.expands {
            join(quads);
        }
    }

    fn power_of_two(self, machine: Machine, part: &mut Part) {
        let (len, first_row) = (part.quads.len(), part.first_row);
        if len == self.width {
            return self.four(part);
        }
        let half = self.rows(len / 2);
        let live = self.live_before(machine, part.quads, len / 2, first_row + half);
        let ([low_offset, from], inverse) = offsets(part.offset, live, half);
        let (low, high) = part.quads.split_at_mut(len / 2);
        let join = |low: &mut [Quad], high: &mut [Quad]| {
            machine.run(Swap { low, high, width: self.width, from, inverse })
        };
        if self.expands {
            join(low, high);
        }
        let mut halves = [
            Part { quads: low, first_row, offset: low_offset },
            Part { quads: high, first_row: first_row + half, offset: from },
        ];
        machine.each(len, &mut halves, &|machine, half| self.power_of_two(machine, half));
        if !self.expands {
            join(low, high);
        }
    }

    /// Runs the same recursion within one group of four rows.
    fn four(self, Part { quads, first_row, offset }: &mut Part) {
        let before = |quads: &[Quad], lanes: std::ops::Range<usize>, split: usize| {
            let (end, limit) = if self.expands {
                (lanes.end, limit(*first_row + split as u64))
            } else {
                (split, 0)
            };
            quads[0].0[lanes.start..end]
                .iter()
                .map(|word| mask((*word as i64) < limit as i64) & 1)
                .sum::<u64>()
        };
        let swap = |quads: &mut [Quad], a: usize, b: usize, does: u64| {
            for Quad(lanes) in quads {
                let difference = (lanes[a] ^ lanes[b]) & does;
                (lanes[a], lanes[b]) = (lanes[a] ^ difference, lanes[b] ^ difference);
            }
        };
        let (starts, inverse) = offsets(*offset, before(quads, 0..4, 2), 2);
        let join = |quads: &mut [Quad]| {
            (0..2).for_each(|at| swap(quads, at, at + 2, inverse ^ mask(at as u64 >= starts[1])))
        };
        if self.expands {
            join(quads);
        }
        for (at, start) in [0, 2].into_iter().zip(starts) {
            let (_, inverse) = offsets(start, before(quads, at..at + 2, at + 1), 1);
            swap(quads, at, at + 1, !inverse);
        }
        if !self.expands {
            join(quads);
        }
    }

    /// Counts the live rows that belong in the first `split` quads, which end at the row `end`.
    fn live_before(self, machine: Machine, quads: &[Quad], split: usize, end: u64) -> u64 {
        let (quads, limit) = if self.expands { (quads, limit(end)) } else { (&quads[..split], 0) };
        machine.run(Count { quads, width: self.width, limit })
    }

    fn rows(self, quads: usize) -> u64 {
        (quads / self.width * 4) as u64
    }
}

/// Returns the first word of a live row whose destination is `row`.
fn limit(row: u64) -> u64 {
    1 << 63 | row
}

/// Returns each half's offset, and a mask that is set if the rows before the second offset are to
/// swap, rather than those from it on.
fn offsets(offset: u64, live: u64, half: u64) -> ([u64; 2], u64) {
    let (low, end) = (offset & (half - 1), (offset & (half - 1)).wrapping_add(live));
    ([opaque(low), opaque(end & (half - 1))], mask(end >= half) ^ mask(offset >= half))
}

/// Counts the rows whose first word is less than `limit`.
struct Count<'a> {
    quads: &'a [Quad],
    width: usize,
    limit: u64,
}

impl Kernel for Count<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self) -> u64 {
        let (mut counts, mut at) = (L::splat(0), 0);
        while let Some(first) = self.quads.get(at) {
            counts = counts.sub(L::load(*first).less(L::splat(self.limit)));
            at += self.width;
        }
        counts.quad().0.into_iter().fold(0, u64::wrapping_add)
    }
}

/// Swaps the rows of `low` and `high` from a secret index on, or with `inverse` those before it.
struct Swap<'a> {
    low: &'a mut [Quad],
    high: &'a mut [Quad],
    width: usize,
    from: u64,
    inverse: u64,
}

impl Kernel for Swap<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let mut places = L::load(Quad([0, 1, 2, 3]));
        while let (Some(low), Some(high)) =
            (self.low.split_off_mut(..self.width), self.high.split_off_mut(..self.width))
        {
            let swap = places.less(L::splat(self.from)).xor(L::splat(!self.inverse));
            for (a, b) in low.iter_mut().zip(high) {
                let difference = L::load(*a).xor(L::load(*b)).and(swap);
                (*a, *b) = (L::load(*a).xor(difference).quad(), L::load(*b).xor(difference).quad());
            }
            places = places.add(L::splat(4));
        }
    }
}
