//! Which groups are shown.

use davy_privacy::{Limits, Measure};

use crate::job::{LIMITS, Row, grouped, run, totals, ungrouped};
use crate::random::draws;
use crate::statistics::{ERRORS, at_least, surplus};

fn alone_in(groups: usize) -> Vec<Row> {
    (0..groups).map(|group| Row { unit: 0, group, value: 1.0 }).collect()
}

#[test]
fn the_threshold_of_one_count_is_43_at_the_defaults() {
    assert_eq!(grouped(LIMITS, &[Measure::rows()]).threshold(), Some(43));
}

#[test]
fn min_group_raises_the_threshold_and_never_lowers_it() {
    for (min_group, threshold) in [(1, 43), (43, 43), (44, 44), (u64::MAX, u64::MAX)] {
        let mechanism = grouped(Limits { min_group, ..LIMITS }, &[Measure::rows()]);
        assert_eq!(mechanism.threshold(), Some(threshold));
    }
}

/// No sample can show a probability as small as a real delta, so this computes it.
#[test]
fn the_threshold_keeps_a_lone_unit_within_any_delta() {
    for epsilon in [1, 100, 1000, 7777, Limits::MAX_EPSILON] {
        for delta in [0.999, 0.01, 1e-9, 1e-100] {
            for (max_groups, counts) in [(1, 0), (1, 1), (7, 3), (Limits::MAX_CAP, 1)] {
                let limits = Limits { epsilon, delta, max_groups, ..LIMITS };
                let threshold =
                    grouped(limits, &vec![Measure::rows(); counts]).threshold().unwrap();
                let groups = f64::from(max_groups);
                let scale = groups * (1 + counts) as f64 * 1000.0 / f64::from(epsilon);
                assert!(groups * at_least(scale, i128::from(threshold) - 1) <= delta, "{limits:?}");
            }
        }
    }
}

#[test]
fn a_lone_unit_is_shown_with_a_probability_of_at_most_delta() {
    const SEEDS: usize = 20_000;
    for (delta, max_groups) in [(0.2, 1), (0.02, 1), (0.1, 4)] {
        let mechanism = grouped(Limits { delta, max_groups, ..LIMITS }, &[Measure::rows()]);
        let rows = alone_in(6);
        let is_shown =
            |seed: &u64| run(&mechanism, draws(*seed), 6, &rows).iter().any(Option::is_some);
        let rate = (0..SEEDS as u64).filter(is_shown).count() as f64 / SEEDS as f64;
        assert!(delta / 4.0 < rate && rate <= delta, "{rate} for {delta}");
    }
}

#[test]
fn a_group_that_every_unit_gave_up_is_never_shown() {
    // At this delta, noise alone would take about one empty group in five over the threshold.
    let mechanism = grouped(Limits { delta: 0.9, ..LIMITS }, &[Measure::rows()]);
    let rows = alone_in(10);
    let mut shown = 0;
    for seed in 0..1000 {
        let totals = totals(&mechanism, &mut draws(seed), 10, &rows);
        assert_eq!(totals.iter().filter(|totals| totals[0] > 0).count(), 1);
        for (estimates, totals) in run(&mechanism, draws(seed), 10, &rows).iter().zip(totals) {
            assert!(estimates.is_none() || totals[0] > 0, "seed {seed}");
            shown += usize::from(estimates.is_some());
        }
    }
    assert!(surplus(shown, 1000, at_least(2.0, 1)).abs() < ERRORS);
}

#[test]
fn without_groups_there_is_always_a_row_and_a_unit_is_in_one_group() {
    let limits = Limits { max_groups: 50, min_group: 10, ..LIMITS };
    let mechanism = ungrouped(limits, &[Measure::rows()]);
    assert_eq!(mechanism, ungrouped(LIMITS, &[Measure::rows()]));
    assert_eq!(mechanism.threshold(), None);
    assert!((0..100).all(|seed| run(&mechanism, draws(seed), 1, &[])[0].is_some()));
}
