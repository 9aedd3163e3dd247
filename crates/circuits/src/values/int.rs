//! Exact integers. Their bounds follow from types alone, and decide how many words they take.

use davy_oblivious::circuit::Op;
use num_bigint::{BigInt, Sign};

use crate::bits::Bits;
use crate::word::Word;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Int {
    /// The words in two's complement, the least significant first.
    words: Vec<Word>,
    pub(crate) least: BigInt,
    pub(crate) most: BigInt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Down,
    HalfUp,
    Floor,
    Ceiling,
}

impl Int {
    pub fn constant(value: impl Into<BigInt>) -> Self {
        let value = value.into();
        Self::new(value.clone(), value, |_| Word::FALSE)
    }

    /// Calls `word` for each word in turn, unless the bounds leave only one value.
    fn new(least: BigInt, most: BigInt, word: impl FnMut(usize) -> Word) -> Self {
        let magnitude = |bound: &BigInt| {
            if bound.sign() == Sign::Minus { (!bound).bits() } else { bound.bits() }
        };
        let places = 0..magnitude(&least).max(magnitude(&most)) as usize / 64 + 1;
        let fixed = |at: usize| {
            u64::try_from((&least >> (64 * at)) & BigInt::from(u64::MAX)).unwrap_or_default().into()
        };
        let words =
            if least == most { places.map(fixed).collect() } else { places.map(word).collect() };
        Self { words, least, most }
    }

    pub(crate) fn unsigned(bits: &Bits) -> Self {
        Self::new(0.into(), (BigInt::from(1) << bits.len()) - 1, |at| {
            bits.word_at(64 * at as isize)
        })
    }

    /// Wraps a word that is known to lie from zero to `most`, which must be below 2^63.
    pub(crate) fn small(word: Word, most: usize) -> Self {
        Self::new(0.into(), most.into(), |_| word)
    }

    /// Narrows the bounds. The caller must know that the number lies within the new ones.
    pub fn narrowed(&self, least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        let least = least.into().max(self.least.clone());
        let most = most.into().min(self.most.clone()).max(least.clone());
        Self::new(least, most, |at| self.word(at))
    }

    pub fn within(&self, least: impl Into<BigInt>, most: impl Into<BigInt>) -> Word {
        !(self.less(&Self::constant(least)) | Self::constant(most).less(self))
    }

    pub fn is_negative(&self) -> Word {
        match (self.least.sign(), self.most.sign()) {
            (Sign::Minus, Sign::Minus) => Word::TRUE,
            (Sign::Minus, _) => self.words[self.words.len() - 1].less(0),
            _ => Word::FALSE,
        }
    }

    pub(crate) fn word(&self, at: usize) -> Word {
        self.words.get(at).copied().unwrap_or_else(|| self.is_negative())
    }

    pub(crate) fn low_bits(&self, len: usize) -> Bits {
        Bits::new((0..).map(|at| self.word(at)), len)
    }

    pub(crate) fn offset_binary(&self, len: usize) -> Bits {
        self.add(&Self::constant(BigInt::from(1) << len.saturating_sub(1))).low_bits(len)
    }

    pub fn choose(mask: Word, yes: &Self, no: &Self) -> Self {
        match mask {
            Word::TRUE => yes.clone(),
            Word::FALSE => no.clone(),
            _ => {
                let (least, most) = ((&yes.least).min(&no.least), (&yes.most).max(&no.most));
                Self::new(least.clone(), most.clone(), |at| mask.choose(yes.word(at), no.word(at)))
            }
        }
    }

    pub fn equals(&self, other: &Self) -> Word {
        let can_meet = Word::mask(self.least <= other.most && other.least <= self.most);
        can_meet
            & Word::all(
                (0..self.words.len().max(other.words.len()))
                    .map(|at| self.word(at).equals(other.word(at))),
            )
    }

    pub fn less(&self, other: &Self) -> Word {
        if self.most < other.least || self.least >= other.most {
            return Word::mask(self.most < other.least);
        }
        let top = self.words.len().max(other.words.len()) - 1;
        (0..=top).fold(Word::FALSE, |lower, at| {
            let (a, b) = (self.word(at), other.word(at));
            (if at == top { a.less(b) } else { a.below(b) }) | a.equals(b) & lower
        })
    }

    pub fn add(&self, other: &Self) -> Self {
        let mut carry = Word::FALSE;
        Self::new(&self.least + &other.least, &self.most + &other.most, |at| {
            add(self.word(at), other.word(at), &mut carry)
        })
    }

    pub fn sub(&self, other: &Self) -> Self {
        let mut borrow = Word::FALSE;
        Self::new(&self.least - &other.most, &self.most - &other.least, |at| {
            sub(self.word(at), other.word(at), &mut borrow)
        })
    }

    pub fn negated_if(&self, mask: Word) -> Self {
        Self::choose(mask, &Self::constant(0).sub(self), self)
    }

    pub fn abs(&self) -> Self {
        let abs = self.negated_if(self.is_negative());
        abs.narrowed(0, abs.most.clone())
    }

    /// Multiplies the words as unsigned, and then corrects for each negative factor.
    pub fn mul(&self, other: &Self) -> Self {
        let corners =
            [&self.least, &self.most].map(|a| [&other.least, &other.most].map(|b| a * b)).concat();
        let [least, most] = [corners.iter().min(), corners.iter().max()]
            .map(|bound| bound.cloned().unwrap_or_default());
        let mut product =
            vec![Word::FALSE; Self::new(least.clone(), most.clone(), |_| Word::FALSE).words.len()];
        let mut apply = |from: usize, terms: Vec<Word>, step: fn(Word, Word, &mut Word) -> Word| {
            let (mut carry, terms) =
                (Word::FALSE, terms.into_iter().chain(std::iter::repeat(Word::FALSE)));
            product
                .iter_mut()
                .skip(from)
                .zip(terms)
                .for_each(|(sum, term)| *sum = step(*sum, term, &mut carry));
        };
        for (at, a) in self.words.iter().enumerate() {
            apply(at, other.words.iter().map(|b| a.apply(Op::MulLow, *b)).collect(), add);
            apply(at + 1, other.words.iter().map(|b| a.apply(Op::MulHigh, *b)).collect(), add);
        }
        for (signed, factor) in [(self, other), (other, self)] {
            apply(
                signed.words.len(),
                factor.words.iter().map(|word| *word & signed.is_negative()).collect(),
                sub,
            );
        }
        Self::new(least, most, |at| product[at])
    }

    pub fn scaled(&self, digits: u32) -> Self {
        self.mul(&Self::constant(BigInt::from(10).pow(digits)))
    }

    /// Divides and rounds. Where the divisor is zero, the quotient is arbitrary.
    pub fn quotient(&self, divisor: &Self, rounding: Rounding) -> Self {
        let (is_negative, divisor) = (self.is_negative() ^ divisor.is_negative(), divisor.abs());
        let (quotient, rest) = self.abs().divided(&divisor);
        let is_inexact = !rest.equals(&Self::constant(0));
        let grows = match rounding {
            Rounding::Down => Word::FALSE,
            Rounding::HalfUp => !rest.add(&rest).less(&divisor),
            Rounding::Floor => is_inexact & is_negative,
            Rounding::Ceiling => is_inexact.and_not(is_negative),
        };
        quotient.add(&Self::one_if(grows)).negated_if(is_negative)
    }

    /// Returns the remainder, which has the sign of the dividend.
    pub fn remainder(&self, divisor: &Self) -> Self {
        self.abs().divided(&divisor.abs()).1.negated_if(self.is_negative())
    }

    pub(crate) fn one_if(mask: Word) -> Self {
        Self::choose(mask, &Self::constant(1), &Self::constant(0))
    }

    pub(crate) fn shl(&self, by: usize) -> Self {
        let bits = self.low_bits(64 * (self.words.len() + 1));
        Self::new(&self.least << by, &self.most << by, |at| {
            bits.word_at(64 * at as isize - by as isize)
        })
    }

    /// Returns the quotient and remainder of non-negative numbers. Hardware division takes a time
    /// that depends on its operands, so this is long division, or for a constant divisor a
    /// multiplication by its reciprocal (Granlund and Montgomery, 1994).
    pub(crate) fn divided(&self, divisor: &Self) -> (Self, Self) {
        let (len, largest_rest) = (self.most.bits() as usize, &divisor.most - BigInt::from(1));
        let most = &self.most / divisor.least.clone().max(1.into());
        if divisor.least == divisor.most && divisor.least.sign() == Sign::Plus {
            let shift = len + divisor.least.bits() as usize;
            let product =
                self.mul(&Self::constant((BigInt::from(1) << shift) / &divisor.least + 1));
            let quotient =
                Self::unsigned(&product.low_bits(shift + len).slice(shift, len)).narrowed(0, most);
            let rest = self.sub(&quotient.mul(divisor)).narrowed(0, largest_rest);
            return (quotient, rest);
        }
        let (digits, mut rest, mut fits) = (self.low_bits(len), Self::constant(0), Vec::new());
        for at in (0..len).rev() {
            let digit = digits.slice(at, 1).word_at(0);
            let doubled = rest.shl(1);
            let next = Self::new(0.into(), &doubled.most + 1, |word| {
                doubled.word(word) | if word == 0 { digit } else { Word::FALSE }
            });
            let difference = next.sub(divisor);
            fits.push(Bits::flag(!difference.is_negative()));
            rest = Self::choose(difference.is_negative(), &next, &difference)
                .narrowed(0, largest_rest.clone());
        }
        (Self::unsigned(&Bits::join(&fits)).narrowed(0, most), rest)
    }
}

/// Adds with a carry. `carry` is a mask, so a set carry is minus one and is subtracted.
fn add(a: Word, b: Word, carry: &mut Word) -> Word {
    let sum = a + b;
    let total = sum - *carry;
    *carry = (if a == Word::FALSE { a } else { sum.below(b) }) | *carry & total.equals(0);
    total
}

fn sub(a: Word, b: Word, borrow: &mut Word) -> Word {
    let (difference, taken) = (a - b, *borrow);
    *borrow = a.below(b) | taken & difference.equals(0);
    difference + taken
}
