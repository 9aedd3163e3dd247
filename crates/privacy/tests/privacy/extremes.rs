//! The ends of every range. Overflow checks are on, so an overflow is a panic.

use davy_privacy::{Limits, MISS_RATE, Measure, Mechanism};

use crate::job::ungrouped;
use crate::job::{LIMITS, Row, exact, exact_sum, grouped, mean, real, real_sum, totals_of_one};
use crate::random::draws;

const MOST_NOISE: Limits = Limits {
    epsilon: 1,
    delta: 1e-100,
    max_groups: Limits::MAX_CAP,
    max_rows: Limits::MAX_CAP,
    min_group: 0,
};
const LEAST_NOISE: Limits = Limits { epsilon: Limits::MAX_EPSILON, delta: 0.999, ..LIMITS };
const MOST_UNITS: i128 = u32::MAX as i128;

fn extreme_measures() -> [Measure; 10] {
    [
        Measure::rows(),
        exact_sum(i128::MIN, i128::MAX),
        exact_sum(-(1 << 53), 1 << 53),
        exact_sum(0, 0),
        real_sum(-1e150, 1e150),
        real_sum(0.0, 5e-324),
        mean(-1e150, 1e150),
        mean(1e150, 1e150),
        mean(-1e-140, 1e-140),
        mean(0.0, 0.0),
    ]
}

#[test]
fn the_largest_totals_and_noise_give_ordered_finite_numbers() {
    for limits in [MOST_NOISE, LEAST_NOISE] {
        let measures = extreme_measures().repeat(Mechanism::MAX_MEASURES / 10);
        let mechanism = grouped(limits, &measures);
        for sign in [-1, 0, 1] {
            let largest = mechanism.sensitivities().into_iter();
            let mut totals = Vec::from_iter(largest.map(|most| sign * most as i128 * MOST_UNITS));
            // No real number of units would pass the highest threshold.
            totals[0] = i128::from(u64::MAX);
            for estimate in mechanism.release(&draws(0), &[], &totals).unwrap() {
                let ([low, high], value) =
                    (estimate.interval(MISS_RATE).map(real), real(estimate.value()));
                assert!(low.is_finite() && high.is_finite(), "{estimate:?}");
                assert!(low <= value && value <= high, "{estimate:?}");
            }
        }
        assert!((0..10).all(|at| mechanism.expected_noise(at).is_finite()));
    }
}

#[test]
fn the_most_rows_at_the_widest_bounds_reach_the_sensitivity_and_no_more() {
    let mechanism = ungrouped(MOST_NOISE, &extreme_measures());
    let [lowest, highest] = [f64::MIN, f64::MAX].map(|value| {
        let rows = vec![Row { unit: 0, group: 0, value }; Limits::MAX_CAP as usize + 1];
        totals_of_one(&mechanism, &rows)
    });
    let reached = lowest.iter().zip(highest).map(|(a, b)| a.unsigned_abs().max(b.unsigned_abs()));
    assert_eq!(Vec::from_iter(reached), mechanism.sensitivities());
}

#[test]
fn a_sum_and_its_interval_stay_below_the_largest_sum() {
    for limits in [MOST_NOISE, LIMITS, LEAST_NOISE] {
        let mechanism = ungrouped(limits, &[exact_sum(-3, 1 << 60)]);
        let total = 1000 * mechanism.sensitivities()[0] as i128;
        for seed in 0..1000 {
            let estimates = mechanism.release(&draws(seed), &[], &[total]).unwrap();
            let ends = estimates[0].interval(MISS_RATE).map(exact);
            assert!(ends.iter().all(|end| end.abs() as f64 <= mechanism.largest_sum(0, 1000)));
        }
    }
}

#[test]
fn unsound_limits_and_bounds_are_refused() {
    let over_cap = Limits::MAX_CAP + 1;
    let epsilons = [0, Limits::MAX_EPSILON + 1].map(|epsilon| Limits { epsilon, ..LIMITS });
    let deltas = [0.0, -0.1, 1e-101, 1.0, f64::NAN].map(|delta| Limits { delta, ..LIMITS });
    let groups = [0, over_cap].map(|max_groups| Limits { max_groups, ..LIMITS });
    let rows = [0, over_cap].map(|max_rows| Limits { max_rows, ..LIMITS });
    for limits in [&epsilons[..], &deltas, &groups, &rows].concat() {
        assert_eq!(Mechanism::new(limits, vec![Measure::rows()], true), None, "{limits:?}");
    }
    let too_many = vec![Measure::rows(); Mechanism::MAX_MEASURES + 1];
    assert_eq!(Mechanism::new(LIMITS, too_many, true), None);

    assert_eq!(Measure::exact_sum(1, 0), None);
    for (low, high) in [(1.0, 0.0), (0.0, 1e151), (f64::NEG_INFINITY, 0.0), (0.0, f64::NAN)] {
        assert_eq!([Measure::real_sum(low, high), Measure::mean(low, high)], [None; 2]);
    }
}
