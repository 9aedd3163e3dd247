//! A job's mechanism: which totals it keeps, and how much noise each gets.

use prost::Message;

use crate::{Draws, Estimate, Kind, Laplace, MISS_RATE, Measure, ONE_EPSILON};

/// What a job may spend, and the most that one unit may add to it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// In thousandths.
    pub epsilon: u32,
    pub delta: f64,
    /// The most groups in which one unit counts.
    pub max_groups: u32,
    /// The most rows for which one unit counts, in each of those groups.
    pub max_rows: u32,
    /// The threshold is raised to this, if it would be lower.
    pub min_group: u64,
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Mechanism {
    #[prost(uint32, tag = "1")]
    epsilon: u32,
    #[prost(uint32, tag = "2")]
    pub(crate) max_groups: u32,
    #[prost(uint32, tag = "3")]
    pub(crate) max_rows: u32,
    /// The least noisy number of units that a group is shown with. `None` without `GROUP BY`.
    #[prost(uint64, optional, tag = "4")]
    pub(crate) least_units: Option<u64>,
    #[prost(message, repeated, tag = "5")]
    measures: Vec<Measure>,
}

/// One total that is kept for each group. A measure is given by its index.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Quantity {
    /// The number of units that have any row there.
    Size,
    Units(usize),
    Rows(usize),
    Sum(usize),
}

impl Limits {
    pub const MAX_EPSILON: u32 = 1_000_000 * ONE_EPSILON;
    pub const MAX_CAP: u32 = 100_000;

    pub fn are_sound(&self) -> bool {
        (1..=Self::MAX_EPSILON).contains(&self.epsilon)
            && (1e-100..1.0).contains(&self.delta)
            && [self.max_groups, self.max_rows].iter().all(|cap| (1..=Self::MAX_CAP).contains(cap))
    }
}

impl Mechanism {
    /// With the [`Limits`], this keeps a scale's numerator under 2^110.
    pub const MAX_MEASURES: usize = 1000;

    /// Returns `None` if the limits are not sound, or if there are too many measures.
    pub fn new(limits: Limits, measures: Vec<Measure>, is_grouped: bool) -> Option<Self> {
        if !limits.are_sound() || measures.len() > Self::MAX_MEASURES {
            return None;
        }
        let Limits { epsilon, delta, max_rows, min_group, .. } = limits;
        let max_groups = if is_grouped { limits.max_groups } else { 1 };
        let least_units = is_grouped.then_some(0);
        let mut mechanism = Self { epsilon, max_groups, max_rows, least_units, measures };
        // A unit is alone in at most `max_groups` groups. Each is shown with a probability under
        // `delta / max_groups`. The logarithm is `libm`'s, since every owner must get this number.
        let scale = mechanism.noise(Quantity::Size).scale();
        let steps = libm::ceil(scale * libm::log(f64::from(max_groups) / delta)) as u64;
        mechanism.least_units = is_grouped.then_some(min_group.max(1 + steps));
        Some(mechanism)
    }

    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Returns the least noisy number of units that a group is shown with, if there are groups.
    pub fn threshold(&self) -> Option<u64> {
        self.least_units
    }

    /// Returns, for each of a group's totals, the most that one unit can add to it or take from it.
    pub fn sensitivities(&self) -> Vec<u128> {
        self.quantities().map(|quantity| self.sensitivity(quantity)).collect()
    }

    /// Adds noise to a group's totals, and returns an estimate of each measure. Returns `None` if
    /// the group is to be withheld. `group` is the one encoding of the group's key.
    pub fn release(&self, draws: &Draws, group: &[u8], totals: &[i128]) -> Option<Vec<Estimate>> {
        let mut estimates = Vec::from_iter(self.measures.iter().copied().map(Estimate::new));
        for (number, quantity) in self.quantities().enumerate() {
            let (total, noise) = (totals.get(number)?, self.noise(quantity));
            let noisy = total.saturating_add(noise.sample(&mut draws.noise(number, group)));
            match quantity {
                // A group that every unit has given up does not exist, or one unit could be behind
                // any number of groups.
                Quantity::Size if *total == 0 || noisy < self.least_units?.into() => return None,
                Quantity::Size => {}
                Quantity::Units(at) | Quantity::Rows(at) => estimates[at].count = (noisy, noise),
                Quantity::Sum(at) => estimates[at].sum = (noisy, noise),
            }
        }
        Some(estimates)
    }

    /// Returns how far the noise takes a count or a sum from its total, 19 times in 20. For an
    /// average, divide it by the number of rows that count.
    pub fn expected_noise(&self, at: usize) -> f64 {
        let measure = self.measures[at];
        let margin = |quantity, miss_rate| self.noise(quantity).margin(miss_rate) as f64;
        match measure.kind() {
            Kind::Rows => margin(Quantity::Rows(at), MISS_RATE),
            Kind::Units => margin(Quantity::Units(at), MISS_RATE),
            Kind::ExactSum | Kind::RealSum => margin(Quantity::Sum(at), MISS_RATE) * measure.step(),
            // The count's noise can move an average as far as the sum's, if it is near a bound.
            Kind::Mean => 2.0 * margin(Quantity::Sum(at), MISS_RATE / 2.0) * measure.step(),
        }
    }

    /// Returns a size that a sum over this many units stays below, with its noise and its interval.
    pub fn largest_sum(&self, at: usize, units: u64) -> f64 {
        let total = units as f64 * self.sensitivity(Quantity::Sum(at)) as f64;
        (total + 100.0 * self.noise(Quantity::Sum(at)).scale()) * self.measures[at].step()
    }

    /// Lists a group's totals, in their order.
    pub(crate) fn quantities(&self) -> impl Iterator<Item = Quantity> {
        let own = self.measures.iter().enumerate().flat_map(|(at, measure)| match measure.kind() {
            Kind::Rows => [Some(Quantity::Rows(at)), None],
            Kind::Units => [Some(Quantity::Units(at)), None],
            Kind::ExactSum | Kind::RealSum => [Some(Quantity::Sum(at)), None],
            Kind::Mean => [Some(Quantity::Rows(at)), Some(Quantity::Sum(at))],
        });
        self.least_units.map(|_| Quantity::Size).into_iter().chain(own.flatten())
    }

    fn sensitivity(&self, quantity: Quantity) -> u128 {
        match quantity {
            Quantity::Size | Quantity::Units(_) => 1,
            Quantity::Rows(_) => self.max_rows.into(),
            Quantity::Sum(at) => u128::from(self.max_rows) * u128::from(self.measures[at].reach()),
        }
    }

    /// Each quantity has an equal share of epsilon, and one unit moves it in `max_groups` groups.
    fn noise(&self, quantity: Quantity) -> Laplace {
        let moved = u128::from(self.max_groups) * self.sensitivity(quantity);
        let shares = self.quantities().count() as u128;
        Laplace::new(moved * shares * u128::from(ONE_EPSILON), self.epsilon.into())
    }
}
