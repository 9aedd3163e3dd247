//! Doubles. Sums and products are the processor's. Division and conversions are built from integer
//! gates, and round as IEEE 754 does.

use davy_oblivious::circuit::Op;
use num_bigint::BigInt;

use super::int::{Int, Rounding};
use crate::bits::Bits;
use crate::word::Word;

const SIGN: u64 = 1 << 63;
const INFINITY: u64 = f64::INFINITY.to_bits();
const NAN: u64 = f64::NAN.to_bits();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Real(pub(crate) Word);

#[expect(clippy::should_implement_trait, reason = "they are named as `Int`'s are")]
impl Real {
    pub fn constant(value: f64) -> Self {
        Self(value.to_bits().into())
    }

    pub fn add(self, other: Self) -> Self {
        Self(self.0.apply(Op::FloatAdd, other.0))
    }

    pub fn mul(self, other: Self) -> Self {
        Self(self.0.apply(Op::FloatMul, other.0))
    }

    pub fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }

    pub fn abs(self) -> Self {
        Self(self.0 & !SIGN)
    }

    pub fn is_zero(self) -> Word {
        self.abs().0.equals(0)
    }

    pub fn is_nan(self) -> Word {
        Word::from(INFINITY).less(self.abs().0)
    }

    /// Canonicalises to one zero and one NaN, which sorts as the greatest value.
    pub fn normal(self) -> Self {
        Self(self.is_nan().choose(NAN, self.0.and_not(self.is_zero())))
    }

    /// Divides. Where the divisor is zero, the quotient is arbitrary.
    pub fn div(self, other: Self) -> Self {
        let [(a, a_exponent), (b, b_exponent)] = [self, other].map(|real| {
            let (mantissa, exponent) = real.parts();
            let (top, shift) = normalised(&Bits::new([mantissa], 53));
            (Int::unsigned(&top), exponent - shift)
        });
        let (quotient, rest) = a.shl(56).divided(&b.narrowed(1_u64 << 52, u64::MAX));
        let finite =
            rounded(&quotient, a_exponent - b_exponent - 56, !rest.equals(&Int::constant(0)));
        let [a_is_infinite, b_is_infinite] =
            [self, other].map(|real| real.abs().0.equals(INFINITY));
        let magnitude = a_is_infinite.choose(INFINITY, finite.and_not(b_is_infinite));
        let is_nan = self.is_nan() | other.is_nan() | a_is_infinite & b_is_infinite;
        Self(is_nan.choose(NAN, magnitude | (self.0 ^ other.0) & SIGN))
    }

    /// Returns the double that is nearest to `digits / 10^scale`.
    pub fn from_decimal(digits: &Int, scale: u32) -> Self {
        let unit = BigInt::from(10).pow(scale);
        let shift = if scale == 0 { 0 } else { unit.bits() as usize + 55 };
        let (quotient, rest) = digits.abs().shl(shift).divided(&Int::constant(unit));
        let magnitude =
            rounded(&quotient, Word::FALSE - shift as u64, !rest.equals(&Int::constant(0)));
        Self(magnitude | digits.is_negative() & SIGN)
    }

    /// Rounds to an integer, and also returns whether it fits in 64 bits. As in Java, 2^63 becomes
    /// 2^63 - 1.
    pub fn whole(self, rounding: Rounding) -> (Int, Word) {
        let ((mantissa, exponent), is_negative) = (self.parts(), self.0.less(0));
        let (has_fraction, down) = (exponent.less(0), Word::FALSE - exponent);
        let magnitude = has_fraction.choose(mantissa >> down, mantissa << exponent);
        let is_inexact = has_fraction.and_not((magnitude << down).equals(mantissa));
        let grows = match rounding {
            Rounding::Floor => is_inexact & is_negative,
            Rounding::Ceiling => is_inexact.and_not(is_negative),
            Rounding::Down | Rounding::HalfUp => Word::FALSE,
        };
        let magnitude = magnitude - grows + magnitude.less(0).and_not(is_negative);
        let whole = Int::unsigned(&Bits::new([magnitude], 64)).negated_if(is_negative);
        (whole.narrowed(i64::MIN, i64::MAX), self.abs().0.less((i64::MAX as f64).to_bits() + 1))
    }

    /// Returns bits that sort, as unsigned, in IEEE 754's total order.
    pub(crate) fn ordered(self) -> Word {
        self.0 ^ (self.0.less(0) | SIGN)
    }

    pub(crate) fn from_ordered(word: Word) -> Self {
        Self(word ^ (!word.less(0) | SIGN))
    }

    /// Returns the mantissa and the exponent: the magnitude is `mantissa * 2^exponent`.
    fn parts(self) -> (Word, Word) {
        let field = self.abs().0 >> 52;
        let is_subnormal = field.equals(0);
        (
            self.0 & ((1 << 52) - 1) | Word::from(1 << 52).and_not(is_subnormal),
            field - is_subnormal - 1075,
        )
    }
}

/// Shifts the bits left until the first is a one, and also returns the shift.
fn normalised(bits: &Bits) -> (Bits, Word) {
    let len = bits.len();
    (0..super::bit_len(len - 1)).rev().fold((bits.clone(), Word::FALSE), |(bits, total), log| {
        let by = 1 << log;
        let has_room = bits.slice(len - by, by).equals(&Bits::zeros(by));
        (
            Bits::choose(has_room, &bits.slice(0, len - by).padded(len), &bits),
            total | has_room & by as u64,
        )
    })
}

/// Returns the bits of the double nearest to `magnitude * 2^exponent`. `is_inexact` is the sticky
/// bit: the true magnitude is slightly greater.
fn rounded(magnitude: &Int, exponent: Word, is_inexact: Word) -> Word {
    let len = (magnitude.most.bits() as usize).max(64);
    let (mut rest, shift) = normalised(&magnitude.low_bits(len));
    let top = rest.take(64).word_at(0);
    let field = exponent - shift + (len as u64 + 1022);
    let is_subnormal = field.less(1);
    let kept_from = ((Word::from(1) - field) & is_subnormal) + 11;
    let (mantissa, half) = (top >> kept_from, Word::from(1) << (kept_from - 1));
    let is_tie =
        (top & (half - 1)).equals(0) & rest.equals(&Bits::zeros(len - 64)).and_not(is_inexact);
    let stays = (top & half).equals(0) | is_tie & (mantissa & 1).equals(0);
    let bits = ((field - 1).and_not(is_subnormal) << 52) + mantissa - !stays;
    field.less(2047).choose(bits, INFINITY) & top.less(0)
}
