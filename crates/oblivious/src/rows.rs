//! A table of words, whose length and width are public.

use std::ops::Range;

use crate::lanes::Quad;

/// Every word of a padding row. It is the greatest signed word, so such a row is dead and sorts
/// last.
pub const FILLER: u64 = i64::MAX as u64;

/// A table of words. Rows are stored in **groups** of four: the first word of each, then the second
/// of each, and so on. The number of groups is even, and the rows beyond `len` are unspecified.
#[derive(Debug, Clone)]
pub struct WordRows {
    width: usize,
    len: usize,
    pub(crate) quads: Vec<Quad>,
}

impl WordRows {
    /// Allocates zeroed rows. Their pages are first touched by whichever thread uses them.
    #[allow(unsafe_code)]
    pub fn zeroed(width: usize, len: usize) -> Self {
        // SAFETY: a quad is plain integers.
        let quads = unsafe { Box::new_zeroed_slice(quads(width, len)).assume_init() };
        Self { width, len, quads: quads.into_vec() }
    }

    pub fn filler(width: usize, len: usize) -> Self {
        Self { width, len, quads: vec![Quad([FILLER; 4]); quads(width, len)] }
    }

    pub fn concat(width: usize, parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        let (mut all, mut at) = (Self::zeroed(width, parts.iter().map(Self::len).sum()), 0);
        for part in parts {
            all.copy(at, &part, 0..part.len);
            at += part.len;
        }
        all
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, row: usize, word: usize) -> u64 {
        self.quads[row / 4 * self.width + word].0[row % 4]
    }

    #[inline]
    pub fn set(&mut self, row: usize, word: usize, value: u64) {
        self.quads[row / 4 * self.width + word].0[row % 4] = value;
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let mut part = Self::zeroed(self.width, rows.len());
        part.copy(0, self, rows);
        part
    }

    /// Returns, for each row, the first `len` bytes of its words from `first` on, little-endian.
    pub fn cells(&self, rows: Range<usize>, first: usize, len: usize) -> Vec<u8> {
        let mut cells = Vec::with_capacity(rows.len() * len + 8);
        for row in rows {
            let end = cells.len() + len;
            (first..first + len.div_ceil(8))
                .for_each(|word| cells.extend(self.get(row, word).to_le_bytes()));
            cells.truncate(end);
        }
        cells
    }

    /// Serialises the table as its length and then its groups.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(8 + size_of_val(&self.quads[..]));
        bytes.extend((self.len as u64).to_le_bytes());
        self.quads
            .iter()
            .for_each(|quad| bytes.extend(quad.0.map(u64::to_le_bytes).as_flattened()));
        bytes
    }

    pub fn from_bytes(width: usize, bytes: &[u8]) -> Option<Self> {
        let (len, bytes) = bytes.split_first_chunk()?;
        let len =
            usize::try_from(u64::from_le_bytes(*len)).ok().filter(|len| *len <= bytes.len())?;
        let quad = |bytes: &[u8; 32]| {
            Quad(std::array::from_fn(|lane| u64::from_le_bytes(bytes.as_chunks().0[lane])))
        };
        let held: Vec<_> = bytes.as_chunks().0.iter().map(quad).collect();
        (held.len() == quads(width, len)).then_some(Self { width, len, quads: held })
    }

    /// Drops rows from the end, or adds filler. The unused rows of the last groups become filler
    /// too.
    pub(crate) fn resize(&mut self, len: usize) {
        let kept = self.len.min(len);
        self.quads.reserve_exact(quads(self.width, len).saturating_sub(self.quads.len()));
        self.quads.resize(quads(self.width, len), Quad([FILLER; 4]));
        self.quads.shrink_to_fit();
        for row in kept..kept.next_multiple_of(8) {
            (0..self.width).for_each(|word| self.set(row, word, FILLER));
        }
        self.len = len;
    }

    /// Copies `rows` of `from` to `at`. This may overwrite the rest of the last group that it
    /// writes.
    pub(crate) fn copy(&mut self, at: usize, from: &Self, rows: Range<usize>) {
        if (at | rows.start).is_multiple_of(4) {
            let groups =
                &from.quads[rows.start / 4 * self.width..rows.end.div_ceil(4) * self.width];
            return self.quads[at / 4 * self.width..][..groups.len()].copy_from_slice(groups);
        }
        (at..).zip(rows).for_each(|(to, row)| self.copy_row(to, 0, from, row));
    }

    #[inline]
    pub(crate) fn copy_row(&mut self, to: usize, first_word: usize, from: &Self, row: usize) {
        (0..from.width).for_each(|word| self.set(to, first_word + word, from.get(row, word)));
    }
}

fn quads(width: usize, len: usize) -> usize {
    len.next_multiple_of(8) / 4 * width
}
