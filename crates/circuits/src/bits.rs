//! A string of bits of any length, by which values are compared and packed into rows.

use crate::word::Word;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bits {
    /// The words, the least significant first. The bits above `len` are zero.
    words: Vec<Word>,
    len: usize,
}

impl Bits {
    /// Takes the low `len` bits of these words.
    pub(crate) fn new(words: impl IntoIterator<Item = Word>, len: usize) -> Self {
        let words = words.into_iter().chain(std::iter::repeat(Word::FALSE));
        let kept = |at: usize| u64::MAX >> (64 * (at + 1)).saturating_sub(len);
        Self {
            words: words
                .take(len.div_ceil(64))
                .enumerate()
                .map(|(at, word)| word & kept(at))
                .collect(),
            len,
        }
    }

    pub(crate) fn zeros(len: usize) -> Self {
        Self::new([], len)
    }

    pub(crate) fn flag(mask: Word) -> Self {
        Self::new([mask], 1)
    }

    /// Concatenates the parts, with the first as the most significant.
    pub(crate) fn join<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        let len = parts.iter().map(|part| part.len).sum();
        let (mut words, mut start) = (vec![Word::FALSE; usize::div_ceil(len, 64)], len);
        for part in parts {
            start -= part.len;
            for (at, word) in
                words.iter_mut().enumerate().take((start + part.len).div_ceil(64)).skip(start / 64)
            {
                *word = *word | part.word_at(64 * at as isize - start as isize);
            }
        }
        Self { words, len }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn words(&self) -> &[Word] {
        &self.words
    }

    /// Returns the 64 bits from `start` up, with zeros beyond both ends.
    pub(crate) fn word_at(&self, start: isize) -> Word {
        let word = |at: isize| self.words.get(at as usize).copied().unwrap_or(Word::FALSE);
        let (at, shift) = (start.div_euclid(64), start.rem_euclid(64) as u64);
        word(at) >> shift | word(at + 1) << (64 - shift)
    }

    pub(crate) fn slice(&self, start: usize, len: usize) -> Self {
        let word = |at: usize| {
            let from = start + 64 * at;
            let is_within = from % 64 + (len - 64 * at).min(64) <= 64;
            let whole = self.words.get(from / 64).copied().unwrap_or(Word::FALSE);
            if is_within { whole >> (from % 64) as u64 } else { self.word_at(from as isize) }
        };
        let words = (0..len.div_ceil(64)).map(word);
        if start + len >= self.len {
            Self { words: words.collect(), len }
        } else {
            Self::new(words, len)
        }
    }

    /// Removes and returns the most significant `len` bits.
    pub(crate) fn take(&mut self, len: usize) -> Self {
        let taken = self.slice(self.len - len, len);
        *self = self.slice(0, self.len - len);
        taken
    }

    pub(crate) fn take_flag(&mut self) -> Word {
        let top = self.len - 1;
        let flag = (self.words[top / 64] << (63 - top % 64) as u64).less(0);
        *self = self.slice(0, top);
        flag
    }

    /// Appends zeros at the least significant end, up to `len` bits.
    pub(crate) fn padded(&self, len: usize) -> Self {
        Self::join([self, &Self::zeros(len - self.len)])
    }

    pub(crate) fn masked(&self, mask: Word) -> Self {
        Self { words: self.words.iter().map(|word| *word & mask).collect(), len: self.len }
    }

    pub(crate) fn inverted(&self) -> Self {
        self.zip(&Self::new(std::iter::repeat(Word::TRUE), self.len), |word, ones| word ^ ones)
    }

    /// Combines two strings word by word. `combine` must give zero for two zeros.
    pub(crate) fn zip(&self, other: &Self, combine: impl Fn(Word, Word) -> Word) -> Self {
        assert_eq!(self.len, other.len);
        Self {
            words: self.words.iter().zip(&other.words).map(|(a, b)| combine(*a, *b)).collect(),
            len: self.len,
        }
    }

    pub(crate) fn choose(mask: Word, yes: &Self, no: &Self) -> Self {
        yes.zip(no, |yes, no| mask.choose(yes, no))
    }

    pub(crate) fn equals(&self, other: &Self) -> Word {
        Word::all(self.words.iter().zip(&other.words).map(|(a, b)| a.equals(*b)))
    }

    pub(crate) fn below(&self, other: &Self) -> Word {
        let step = |lower: Word, (a, b): (&Word, &Word)| a.below(*b) | a.equals(*b) & lower;
        self.words.iter().zip(&other.words).fold(Word::FALSE, step)
    }

    /// Shifts left by `by * unit` bits, or right if `unit` is negative. `by` is secret, and at most
    /// `most`.
    pub(crate) fn shifted(&self, by: Word, most: usize, unit: isize) -> Self {
        (0..usize::BITS - most.leading_zeros()).fold(self.clone(), |bits, bit| {
            let moved =
                (0..bits.words.len() as isize).map(|at| bits.word_at(64 * at - (unit << bit)));
            Self::choose((by & 1 << bit).equals(0), &bits, &Self::new(moved, bits.len))
        })
    }
}
