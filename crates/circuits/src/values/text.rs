//! Strings of a public width. Every operation looks at every byte that there might be.

use super::int::Int;
use crate::bits::Bits;
use crate::word::Word;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    /// The first byte is the most significant, and zeros follow the last.
    pub(crate) bytes: Bits,
    pub(crate) len: Word,
}

/// A part of a `LIKE` pattern.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Literal(Vec<u8>),
    One,
    Any,
}

impl Text {
    pub fn constant(bytes: &[u8]) -> Self {
        let word = |chunk: &[u8]| {
            Word::from(chunk.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)))
        };
        Self {
            bytes: Bits::new(bytes.rchunks(8).map(word), 8 * bytes.len()),
            len: (bytes.len() as u64).into(),
        }
    }

    pub fn width(&self) -> usize {
        self.bytes.len() / 8
    }

    pub fn byte_count(&self) -> Int {
        Int::small(self.len, self.width())
    }

    pub fn char_count(&self) -> Int {
        Int::small(
            (0..self.width()).fold(self.len, |count, at| count + self.continues(at)),
            self.width(),
        )
    }

    pub fn concat(&self, other: &Self) -> Self {
        let width = self.width() + other.width();
        let second = other.bytes_in(width).shifted(self.len, self.width(), -8);
        Self { bytes: self.bytes_in(width).zip(&second, |a, b| a | b), len: self.len + other.len }
    }

    /// Returns up to `count` characters, after the first `skip`.
    pub fn substring(&self, skip: usize, count: usize) -> Self {
        let [start, end] = [skip, skip.saturating_add(count)].map(|chars| self.offset(chars));
        let width = self.width().saturating_sub(skip).min(count.saturating_mul(4));
        let moved =
            self.bytes.shifted(start, self.width().min(skip.saturating_mul(4)), 8).take(8 * width);
        let beyond = Bits::zeros(8 * width).inverted().shifted(end - start, width, -8);
        Self { bytes: moved.zip(&beyond, Word::and_not), len: end - start }
    }

    pub fn like(&self, pattern: &[Piece]) -> Word {
        let places = || 0..=self.width();
        // For each byte, whether the pattern so far can end just before it.
        let mut ends: Vec<_> = places().map(|at| Word::mask(at == 0)).collect();
        for (number, piece) in pattern.iter().enumerate() {
            let mut open = Word::FALSE;
            let next = |at: usize| match piece {
                Piece::Literal(bytes) => match at.checked_sub(bytes.len()) {
                    Some(start) if ends[start] != Word::FALSE => {
                        ends[start]
                            & self
                                .bytes
                                .slice(8 * (self.width() - at), 8 * bytes.len())
                                .equals(&Self::constant(bytes).bytes)
                    }
                    _ => Word::FALSE,
                },
                Piece::One => {
                    let ends_here = open.and_not(self.continues(at));
                    open = (open & self.continues(at)) | ends[at].and_not(self.continues(at));
                    ends_here
                }
                Piece::Any => {
                    open = open | ends[at];
                    open
                }
            };
            if *piece == Piece::Any && number + 1 == pattern.len() {
                return Word::any(places().map(|at| ends[at].and_not(self.len.less(at as u64))));
            }
            ends = places().map(next).collect();
        }
        Word::any(places().map(|at| ends[at] & self.len.equals(at as u64)))
    }

    /// Returns the bytes, padded or cut to `width`.
    pub(crate) fn bytes_in(&self, width: usize) -> Bits {
        if width >= self.width() {
            self.bytes.padded(8 * width)
        } else {
            self.bytes.clone().take(8 * width)
        }
    }

    /// Returns whether the byte at `at` is a UTF-8 continuation byte.
    fn continues(&self, at: usize) -> Word {
        let Some(after) = self.width().checked_sub(at + 1) else { return Word::FALSE };
        self.bytes.slice(8 * after + 6, 2).word_at(0).equals(2)
    }

    /// Returns the byte offset at which the first `chars` characters end.
    fn offset(&self, chars: usize) -> Word {
        if chars >= self.width() {
            return self.len;
        }
        let (mut begun, mut offset) = (Word::FALSE, Word::FALSE);
        for at in 0..self.width().min(4 * chars) {
            begun = begun - !self.continues(at);
            offset = offset - begun.less(chars as u64 + 1);
        }
        self.len.less(offset).choose(self.len, offset)
    }
}
