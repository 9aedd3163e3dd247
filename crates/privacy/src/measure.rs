//! One aggregate of a query, and the grid of integers on which its values are clamped and added.

use prost::{Enumeration, Message};

/// No clamped value is more than this many steps from 0, so a double holds each one exactly.
const MAX_STEPS: i64 = 1 << 53;
/// The bits that a double keeps, counted from the top of its larger bound.
const REAL_BITS: i32 = 48;
/// Doubles are bounded well within their range, so that no total is infinite.
const MAX_REAL: f64 = 1e150;
const MIN_EXPONENT: i32 = -500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Enumeration)]
pub enum Kind {
    /// The number of rows that have a value.
    Rows = 0,
    /// The number of units that have a value.
    Units = 1,
    /// A sum of integers, or of the unscaled values of decimals. A step is `10^exponent`.
    ExactSum = 2,
    /// A sum of doubles. A step is `2^exponent`.
    RealSum = 3,
    /// An average of doubles. A step is `2^exponent`.
    Mean = 4,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Message)]
pub struct Measure {
    #[prost(enumeration = "Kind", tag = "1")]
    pub(crate) kind: i32,
    /// The bounds, in steps.
    #[prost(sint64, tag = "2")]
    pub(crate) low: i64,
    #[prost(sint64, tag = "3")]
    pub(crate) high: i64,
    #[prost(sint32, tag = "4")]
    pub(crate) exponent: i32,
    /// The bits of an average's bounds as they were given, which may lie between two steps.
    #[prost(fixed64, tag = "5")]
    given_low: u64,
    #[prost(fixed64, tag = "6")]
    given_high: u64,
}

impl Measure {
    pub fn rows() -> Self {
        Self { kind: Kind::Rows.into(), ..Self::default() }
    }

    pub fn units() -> Self {
        Self { kind: Kind::Units.into(), ..Self::default() }
    }

    /// Measures a sum of integers from `low` to `high`. Bounds of over 15 digits get coarser steps.
    pub fn exact_sum(mut low: i128, mut high: i128) -> Option<Self> {
        if low > high {
            return None;
        }
        let mut exponent = 0;
        while low.unsigned_abs().max(high.unsigned_abs()) > MAX_STEPS as u128 {
            (low, high, exponent) = (low / 10, high / 10, exponent + 1);
        }
        let (kind, low, high) = (Kind::ExactSum.into(), low as i64, high as i64);
        Some(Self { kind, low, high, exponent, ..Self::default() })
    }

    /// Measures a sum of doubles. Returns `None` if a bound is too large.
    pub fn real_sum(low: f64, high: f64) -> Option<Self> {
        if !(-MAX_REAL <= low && low <= high && high <= MAX_REAL) {
            return None;
        }
        let exponent = (libm::frexp(high.max(-low)).1 - REAL_BITS).max(MIN_EXPONENT);
        let low = libm::floor(libm::ldexp(low, -exponent)) as i64;
        let high = libm::ceil(libm::ldexp(high, -exponent)) as i64;
        Some(Self { kind: Kind::RealSum.into(), low, high, exponent, ..Self::default() })
    }

    /// Measures an average of doubles. Returns `None` if a bound is too large.
    pub fn mean(low: f64, high: f64) -> Option<Self> {
        let (kind, given_low, given_high) = (Kind::Mean.into(), low.to_bits(), high.to_bits());
        Self::real_sum(low, high).map(|sum| Self { kind, given_low, given_high, ..sum })
    }

    /// Returns the function that clamps an integer, and gives it in steps.
    pub fn clamp_exact(self) -> impl Fn(i128) -> i64 {
        let (step, low, high) = (self.exact_step(), self.low.into(), self.high.into());
        move |value| if step == 1 { value } else { value / step }.clamp(low, high) as i64
    }

    /// Returns the function that clamps a double, and gives it in steps. NaN counts as no value.
    pub fn clamp_real(self) -> impl Fn(f64) -> Option<i64> {
        let steps_in_one = libm::ldexp(1.0, -self.exponent);
        move |value| {
            (!value.is_nan()).then(|| ((value * steps_in_one) as i64).clamp(self.low, self.high))
        }
    }

    /// Returns the value of one step.
    pub fn step(self) -> f64 {
        match self.kind() {
            Kind::ExactSum => self.exact_step() as f64,
            _ => libm::ldexp(1.0, self.exponent),
        }
    }

    /// Brings a noisy average back within its bounds.
    pub(crate) fn within_bounds(self, average: f64) -> f64 {
        average.clamp(f64::from_bits(self.given_low), f64::from_bits(self.given_high))
    }

    pub(crate) fn exact_step(self) -> i128 {
        10_i128.pow(self.exponent.unsigned_abs())
    }

    /// Returns what is taken from each value before it is added. An average is summed about the
    /// middle of its bounds, which halves its noise or better.
    pub(crate) fn centre(self) -> i64 {
        if self.kind() == Kind::Mean { self.low.midpoint(self.high) } else { 0 }
    }

    /// Returns how far from the centre one value can be, in steps.
    pub(crate) fn reach(self) -> u64 {
        self.low.abs_diff(self.centre()).max(self.high.abs_diff(self.centre()))
    }
}
