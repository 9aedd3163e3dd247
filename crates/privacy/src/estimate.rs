//! A measure's noisy value, and intervals around it. All of this is computed from noisy totals
//! alone, so it spends no privacy.

use crate::{Kind, Laplace, Measure};

/// One measure of one group, after noise.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    measure: Measure,
    /// Each total with its noise added, and the distribution of that noise.
    pub(crate) count: (i128, Laplace),
    pub(crate) sum: (i128, Laplace),
}

/// A count, the unscaled value of an exact sum, or a double.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Exact(i128),
    Real(f64),
}

impl Estimate {
    pub(crate) fn new(measure: Measure) -> Self {
        let none = (0, Laplace::new(0, 1));
        Self { measure, count: none, sum: none }
    }

    pub fn value(&self) -> Number {
        self.number(self.count.0, self.sum.0)
    }

    /// Returns the ends of an interval that holds the value before noise, except with a probability
    /// of `miss_rate`. It does not cover what clamping and the caps have removed.
    pub fn interval(&self, miss_rate: f64) -> [Number; 2] {
        let is_mean = self.measure.kind() == Kind::Mean;
        let miss_rate = if is_mean { miss_rate / 2.0 } else { miss_rate };
        let [[fewest, most], [least, greatest]] = [self.count, self.sum].map(|(noisy, noise)| {
            let margin = noise.margin(miss_rate);
            [noisy.saturating_sub(margin), noisy.saturating_add(margin)]
        });
        // A ratio is furthest from 0 over the fewest rows.
        let for_low = if is_mean && least > 0 { most } else { fewest };
        let for_high = if is_mean && greatest > 0 { fewest } else { most };
        [self.number(for_low, least), self.number(for_high, greatest)]
    }

    fn number(&self, count: i128, sum: i128) -> Number {
        let measure = self.measure;
        match measure.kind() {
            Kind::Rows | Kind::Units => Number::Exact(count.max(0)),
            Kind::ExactSum => Number::Exact(sum.saturating_mul(measure.exact_step())),
            Kind::RealSum => Number::Real(sum as f64 * measure.step()),
            Kind::Mean => {
                let steps = measure.centre() as f64 + sum as f64 / count.max(1) as f64;
                Number::Real(measure.within_bounds(steps * measure.step()))
            }
        }
    }
}
