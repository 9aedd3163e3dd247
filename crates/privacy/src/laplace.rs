//! The discrete Laplace distribution, sampled exactly.
//!
//! The algorithms are 1 and 2 of Canonne, Kamath and Steinke, *The Discrete Gaussian for
//! Differential Privacy* (2020). They use only integers, since the gaps between floating-point
//! numbers would show in the noise (Mironov, 2012).

use crate::Stream;

/// The distribution that gives each integer `x` a probability in proportion to `exp(-|x| / t)`. Its
/// scale `t` is a ratio of integers.
#[derive(Debug, Clone, Copy)]
pub struct Laplace {
    numerator: u128,
    denominator: u128,
}

impl Laplace {
    /// The denominator must not be 0. With a numerator of 0 there is no noise.
    pub fn new(numerator: u128, denominator: u128) -> Self {
        Self { numerator, denominator }
    }

    pub fn scale(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    pub fn sample(self, bits: &mut Stream) -> i128 {
        if self.numerator == 0 {
            return 0;
        }
        loop {
            let size = (geometric(self.numerator, bits) / self.denominator) as i128;
            match bits.chance(1, 2) {
                false => return size,
                true if size > 0 => return -size,
                // Zero must not count once for each sign.
                true => {}
            }
        }
    }

    /// Returns the least `w` such that a sample is outside `-w..=w` with a probability of at most
    /// `miss_rate`. That probability is `2 exp(-(w + 1) / t) / (1 + exp(-1 / t))`.
    pub fn margin(self, miss_rate: f64) -> i128 {
        let scale = self.scale();
        let steps = libm::log(2.0 / miss_rate) - libm::log1p(libm::exp(-1.0 / scale));
        (libm::ceil(scale * steps) as i128 - 1).max(0)
    }
}

/// Draws `x` from 0 up, with a probability in proportion to `exp(-x / scale)`. A mechanism's scale
/// is under 2^110, so reaching the cap has a probability under `exp(-60000)`.
fn geometric(scale: u128, bits: &mut Stream) -> u128 {
    let mut drawn = bits.below(scale);
    while !chance_of_exp(drawn, scale, bits) {
        drawn = bits.below(scale);
    }
    while chance_of_exp(1, 1, bits) {
        drawn = drawn.saturating_add(scale);
    }
    drawn.min(1 << 126)
}

/// Returns true with a probability of `exp(-numerator / denominator)`, for a ratio of at most 1.
fn chance_of_exp(numerator: u128, denominator: u128, bits: &mut Stream) -> bool {
    let mut round = 1;
    while bits.chance(numerator, denominator) && bits.chance(1, round) {
        round += 1;
    }
    round % 2 == 1
}
