//! A number as its decimal digits: the form in which Java prints, reads and rounds floats.

use std::cmp::Ordering;
use std::fmt::LowerExp;
use std::str::FromStr;

use super::Rounding;
use crate::scanner::Scanner;

/// `0.DIGITS * 10^point`. The digits are ASCII, and neither start nor end with a zero.
#[derive(Default)]
pub struct Digits {
    pub negative: bool,
    digits: String,
    point: i64,
}

impl Digits {
    /// Reads a number such as `-1.5e3`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut text = Scanner::new(text);
        let negative = text.sign() < 0;
        let whole = text.digits();
        let fraction = if text.eat(".") { text.digits() } else { "" };
        let exponent = if text.eat_any_case("e") { text.sign() * text.number(1, 10)? } else { 0 };
        (text.is_done() && whole.len() + fraction.len() > 0)
            .then(|| Self::new(negative, [whole, fraction].concat(), whole.len() as i64 + exponent))
    }

    pub fn from_decimal(value: i128, scale: u8) -> Self {
        let digits = value.unsigned_abs().to_string();
        let point = digits.len() as i64 - i64::from(scale);
        Self::new(value < 0, digits, point)
    }

    /// Returns the digits that Java prints for a finite double.
    pub fn from_double(value: f64) -> Self {
        Self::from_real(value, f64::MANTISSA_DIGITS)
    }

    pub fn from_float(value: f32) -> Self {
        Self::from_real(value, f32::MANTISSA_DIGITS)
    }

    /// Returns the power of ten of the first digit.
    pub fn exponent(&self) -> i64 {
        if self.digits.is_empty() { 0 } else { self.point - 1 }
    }

    /// Returns how many digits follow the point.
    pub fn places(&self) -> usize {
        (self.digits.len() as i64 - self.point).max(0) as usize
    }

    /// Multiplies the number by `10^power`.
    pub fn shifted(self, power: i64) -> Self {
        Self::new(self.negative, self.digits, self.point + power)
    }

    /// Rounds to `places` after the point. A zero keeps the sign.
    pub fn rounded(mut self, places: i64, rounding: Rounding) -> Self {
        let kept = self.point + places;
        if kept >= self.digits.len() as i64 || self.digits.is_empty() {
            return self;
        }
        let lost = self.digits.split_off(kept.max(0) as usize);
        let half = if kept < 0 { Ordering::Less } else { lost.as_str().cmp("5") };
        let odd = self.digits.ends_with(['1', '3', '5', '7', '9']);
        if rounding.grows(self.negative, odd, half) {
            self.digits.truncate(self.digits.trim_end_matches('9').len());
            match self.digits.pop() {
                Some(last) => self.digits.push((last as u8 + 1).into()),
                None => (self.digits, self.point) = ("1".into(), self.point.max(-places) + 1),
            }
        }
        Self::new(self.negative, self.digits, self.point)
    }

    /// Returns the unscaled value of the nearest decimal with this scale, or `None` if it has over
    /// 38 digits.
    pub fn into_decimal(self, scale: u8) -> Option<i128> {
        let whole = self.shifted(scale.into()).rounded(0, Rounding::HalfUp);
        if whole.point > 38 {
            return None;
        }
        let magnitude: i128 = whole.plain(0).parse().ok()?;
        Some(if whole.negative { -magnitude } else { magnitude })
    }

    /// Returns the nearest float or double.
    pub fn to_float<T: FromStr + Default>(&self) -> T {
        format!("{}0.{}e{}", self.sign(), self.digits, self.point).parse().unwrap_or_default()
    }

    pub fn sign(&self) -> &'static str {
        if self.negative { "-" } else { "" }
    }

    /// Writes the magnitude, cut or padded to `places` after the point.
    pub fn plain(&self, places: usize) -> String {
        let digit = |place: i64| {
            let digit = usize::try_from(place).ok().and_then(|at| self.digits.as_bytes().get(at));
            digit.map_or('0', |&digit| digit.into())
        };
        let mut text: String = (0.min(self.point - 1)..self.point).map(digit).collect();
        text.extend((places > 0).then_some('.'));
        text.extend((self.point..self.point + places as i64).map(digit));
        text
    }

    /// Writes the number as Java's `Double.toString` does.
    pub fn java(self) -> String {
        let (sign, exponent) = (self.sign(), self.exponent());
        if (-3..7).contains(&exponent) {
            return format!("{sign}{}", self.plain(self.places().max(1)));
        }
        let mantissa = self.shifted(-exponent);
        format!("{sign}{}E{exponent}", mantissa.plain(mantissa.places().max(1)))
    }

    fn new(negative: bool, mut digits: String, point: i64) -> Self {
        digits.truncate(digits.trim_end_matches('0').len());
        let zeros = digits.len() - digits.trim_start_matches('0').len();
        digits.drain(..zeros);
        let point = if digits.is_empty() { 0 } else { point - zeros as i64 };
        Self { negative, digits, point }
    }

    fn from_real(value: impl LowerExp + Into<f64> + Copy, bits: u32) -> Self {
        let wide: f64 = value.into();
        // Java 17 prints these as integers, rounding away only digits that are surely noise.
        if ((1_u64 << bits) as f64..i64::MAX as f64).contains(&wide.abs()) {
            let spare_bits = (wide.abs() as u64).ilog2().saturating_sub(bits + 1);
            let noise = (1_u64 << spare_bits).ilog10();
            return Self::from_decimal(wide as i128, 0)
                .rounded(-i64::from(noise), Rounding::HalfUp);
        }
        let shortest = Self::parse(&format!("{value:e}")).unwrap_or_default();
        match shortest.digits.len() {
            // Java prints at least two digits, and of those the nearest.
            1 => Self::parse(&format!("{value:.1e}")).unwrap_or_default(),
            _ => shortest,
        }
    }
}
