//! Intervals hold the truth 19 times in 20, and are no wider than that needs.

use davy_privacy::{Limits, MISS_RATE, Measure, Mechanism};

use crate::job::{LIMITS, exact_sum, mean, one_each, real, real_sum, totals_of_one, ungrouped};
use crate::random::draws;
use crate::statistics::{ERRORS, surplus};

const SEEDS: usize = 10_000;

struct Intervals(Vec<[f64; 2]>);

impl Intervals {
    fn new(mechanism: &Mechanism, values: &[f64]) -> Self {
        let totals = totals_of_one(mechanism, &one_each(0, values));
        let interval = |seed| {
            let estimate = mechanism.release(&draws(seed), &[], &totals).unwrap()[0];
            let [low, high] = estimate.interval(MISS_RATE).map(real);
            assert!((low..=high).contains(&real(estimate.value())), "{estimate:?}");
            [low, high]
        };
        Self((0..SEEDS as u64).map(interval).collect())
    }

    /// Returns by how many standard errors the misses exceed one in 20.
    fn surplus_of_misses(&self, truth: f64) -> f64 {
        let misses = self.0.iter().filter(|[low, high]| !(low..=high).contains(&&truth));
        surplus(misses.count(), SEEDS, 0.05)
    }

    fn mean_radius(&self) -> f64 {
        self.0.iter().map(|[low, high]| (high - low) / 2.0).sum::<f64>() / SEEDS as f64
    }

    fn are_within(&self, least: f64, most: f64) -> bool {
        self.0.iter().all(|[low, high]| least <= *low && *high <= most)
    }
}

#[test]
fn a_count_is_held_and_is_never_negative() {
    for measure in [Measure::rows(), Measure::units()] {
        for (epsilon, count) in [(1000, 0), (1000, 2), (100, 1), (1000, 500), (5000, 3)] {
            let mechanism = ungrouped(Limits { epsilon, ..LIMITS }, &[measure]);
            let intervals = Intervals::new(&mechanism, &vec![1.0; count]);
            assert!(intervals.surplus_of_misses(count as f64) < ERRORS, "{count} at {epsilon}");
            assert!(intervals.are_within(0.0, f64::MAX));
        }
    }
}

/// With this much noise one step hardly changes the rate, so a narrower interval would not do.
#[test]
fn counts_and_sums_are_missed_one_time_in_20() {
    let cases: [(_, &[f64], _); 7] = [
        (Measure::rows(), &[1.0; 1000], 1000.0),
        (exact_sum(-20, 100), &[], 0.0),
        (exact_sum(-20, 100), &[100.0; 50], 5000.0),
        (exact_sum(-20, 100), &[-20.0, 3.0], -17.0),
        (exact_sum(0, 10_i128.pow(30)), &[1e30; 64], 64e30),
        (real_sum(-0.3, 0.1), &[-0.3; 200], -60.0),
        (real_sum(1e9, 2e9), &[1.5e9], 1.5e9),
    ];
    for (measure, values, truth) in cases {
        let mechanism = ungrouped(Limits { epsilon: 100, max_rows: 5, ..LIMITS }, &[measure]);
        let intervals = Intervals::new(&mechanism, values);
        assert!(intervals.surplus_of_misses(truth).abs() < ERRORS, "{measure:?}");
        assert!((intervals.mean_radius() / mechanism.expected_noise(0) - 1.0).abs() < 1e-6);
    }
}

#[test]
fn an_average_is_held_and_stays_within_its_bounds() {
    let mechanism = ungrouped(LIMITS, &[mean(-10.0, 30.0)]);
    for count in [1, 3, 20, 1000] {
        for value in [-10.0, -9.5, 0.0, 10.0, 25.0, 30.0] {
            let intervals = Intervals::new(&mechanism, &vec![value; count]);
            assert!(intervals.surplus_of_misses(value) < ERRORS, "{count} of {value}");
            assert!(intervals.are_within(-10.0, 30.0));
        }
    }
    assert!(Intervals::new(&mechanism, &[]).are_within(-10.0, 30.0));
}

#[test]
fn an_average_is_held_at_a_bound_between_two_steps() {
    for high in [99.99, 0.3] {
        let mechanism = ungrouped(LIMITS, &[mean(-high, high)]);
        for value in [-high, high] {
            let intervals = Intervals::new(&mechanism, &[value; 20]);
            assert!(
                intervals.surplus_of_misses(value) < ERRORS && intervals.are_within(-high, high)
            );
        }
    }
}

#[test]
fn an_averages_interval_is_as_wide_as_its_two_noises() {
    let mechanism = ungrouped(Limits { max_rows: 10, ..LIMITS }, &[mean(1000.0, 1040.0)]);
    // Each total has half of epsilon and half of the misses. A value is within 20 of the middle.
    let of_count = 10.0 * 2.0 * (2.0 / MISS_RATE).ln();
    let of_sum = 20.0 * of_count;
    for offset in [0.0_f64, -10.0, 18.0] {
        let radius = Intervals::new(&mechanism, &[1020.0 + offset; 10_000]).mean_radius();
        let needed = (of_sum + offset.abs() * of_count) / 10_000.0;
        assert!((radius / needed - 1.0).abs() < 0.02, "{radius} at {offset}");
        assert!(radius < mechanism.expected_noise(0) / 10_000.0);
    }
}
