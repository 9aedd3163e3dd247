//! Whole jobs on two tables that differ by one unit, which breaks every limit that it can.

use davy_privacy::{Limits, Measure, Mechanism, ONE_EPSILON};

use crate::job::{LIMITS, Row, exact_sum, grouped, mean, one_each, real, real_sum, run, ungrouped};
use crate::random::draws;
use crate::statistics::breach;

const SEEDS: u64 = 10_000;
const WITHHELD: f64 = f64::NEG_INFINITY;

/// For each seed and each of the two tables, every number that the job shows.
struct Outcomes {
    limits: Limits,
    seeds: Vec<[Vec<f64>; 2]>,
}

impl Outcomes {
    /// The second table also has a unit with the values `added` in each group.
    fn new(
        limits: Limits,
        mechanism: &Mechanism,
        groups: usize,
        others: &[Row],
        added: &[f64],
    ) -> Self {
        let unit = others.iter().map(|row| row.unit + 1).max().unwrap_or(0);
        let added = (0..groups)
            .flat_map(|group| added.iter().map(move |&value| Row { unit, group, value }));
        let with = Vec::from_iter(others.iter().copied().chain(added));
        let shown = |seed, rows| {
            let numbers = run(mechanism, draws(seed), groups, rows).into_iter().flat_map(|group| {
                let value =
                    move |at: usize| group.as_ref().map_or(WITHHELD, |all| real(all[at].value()));
                (0..mechanism.measures().len()).map(value)
            });
            numbers.collect()
        };
        let seeds = (0..SEEDS).map(|seed| [shown(seed, others), shown(seed, &with)]).collect();
        Self { limits, seeds }
    }

    /// Tests each number, how many are shown, and how many are above their median. The last is
    /// what adds up the loss over measures and groups, if the unit raises them all.
    fn breach(&self, share_of_epsilon: f64) -> Option<String> {
        let epsilon = share_of_epsilon * f64::from(self.limits.epsilon) / f64::from(ONE_EPSILON);
        let judge = |statistic: &dyn Fn(&[f64]) -> f64| {
            let pairs = self.seeds.iter().map(|[a, b]| [statistic(a), statistic(b)]);
            breach(&Vec::from_iter(pairs), epsilon, self.limits.delta)
        };
        let medians = Vec::from_iter((0..self.seeds[0][0].len()).map(|at| self.median(at)));
        (0..medians.len())
            .find_map(|at| judge(&|numbers| numbers[at]))
            .or_else(|| judge(&|numbers| numbers.iter().filter(|x| **x != WITHHELD).count() as f64))
            .or_else(|| {
                judge(&|numbers| {
                    numbers.iter().zip(&medians).filter(|(x, m)| x >= m).count() as f64
                })
            })
    }

    fn median(&self, at: usize) -> f64 {
        let mut numbers = Vec::from_iter(self.seeds.iter().map(|[_, with]| with[at]));
        *numbers.select_nth_unstable_by(self.seeds.len() / 2, f64::total_cmp).1
    }

    fn assert_private(&self) {
        assert_eq!(self.breach(1.0), None);
    }

    /// The tables come near the promise, so the test has power, and the noise is not wasteful.
    fn assert_private_but_not_at(&self, share_of_epsilon: f64) {
        self.assert_private();
        assert!(self.breach(share_of_epsilon).is_some());
    }
}

fn without_groups(limits: Limits, measures: &[Measure], others: &[f64], added: &[f64]) -> Outcomes {
    Outcomes::new(limits, &ungrouped(limits, measures), 1, &one_each(0, others), added)
}

/// Each group has `size` units of its own, with a 1 each.
fn with_groups(
    limits: Limits,
    measures: &[Measure],
    groups: usize,
    size: usize,
    added: &[f64],
) -> Outcomes {
    let others = Vec::from_iter((0..groups * size).map(|unit| Row {
        unit,
        group: unit % groups,
        value: 1.0,
    }));
    Outcomes::new(limits, &grouped(limits, measures), groups, &others, added)
}

#[test]
fn a_unit_with_many_rows_is_hidden() {
    let limits = Limits { max_rows: 3, ..LIMITS };
    for measure in [Measure::rows(), Measure::units(), exact_sum(-2, 10), real_sum(0.0, 2.5)] {
        without_groups(limits, &[measure], &[1.0; 5], &[10.0; 40]).assert_private_but_not_at(0.7);
    }
}

#[test]
fn a_unit_with_values_out_of_bounds_is_hidden() {
    for measure in [exact_sum(-10, 10), real_sum(-0.1, 0.1)] {
        for value in [1e6, f64::NEG_INFINITY] {
            without_groups(LIMITS, &[measure], &[0.0; 3], &[value]).assert_private_but_not_at(0.7);
        }
    }
}

/// Its noise must follow the larger bound, and not the distance between the two.
#[test]
fn a_unit_is_hidden_between_bounds_that_are_far_from_zero() {
    for measure in [exact_sum(-101, -100), real_sum(100.0, 101.0)] {
        without_groups(LIMITS, &[measure], &[0.0; 3], &[0.0]).assert_private_but_not_at(0.7);
    }
}

#[test]
fn a_unit_with_nans_is_hidden() {
    let added = [f64::NAN, f64::INFINITY, f64::NAN];
    without_groups(LIMITS, &[real_sum(0.0, 1.0)], &[0.5], &added).assert_private_but_not_at(0.7);

    let measures = [real_sum(1.0, 2.0), mean(1.0, 2.0)];
    let outcomes = without_groups(LIMITS, &measures, &[1.5], &[f64::NAN]);
    assert!(outcomes.seeds.iter().all(|[without, with]| without == with));
}

#[test]
fn a_unit_is_hidden_in_an_average() {
    let limits = Limits { max_rows: 2, ..LIMITS };
    for others in [&[][..], &[10.0; 30]] {
        without_groups(limits, &[mean(10.0, 20.0)], others, &[1e9; 9])
            .assert_private_but_not_at(0.3);
    }
}

#[test]
fn several_measures_share_epsilon() {
    let all = [Measure::rows(), Measure::units(), exact_sum(0, 7)];
    for measures in [all, [Measure::rows(); 3]] {
        without_groups(LIMITS, &measures, &[1.0; 9], &[7.0]).assert_private_but_not_at(0.6);
    }
}

#[test]
fn a_unit_in_many_groups_is_hidden() {
    for (max_groups, groups) in [(1, 5), (3, 3), (2, 4)] {
        let limits = Limits { epsilon: 2000, delta: 1e-3, max_groups, ..LIMITS };
        let measures = [Measure::rows()];
        let size = 2 * grouped(limits, &measures).threshold().unwrap() as usize;
        with_groups(limits, &measures, groups, size, &[1.0; 3]).assert_private();
    }
}

#[test]
fn a_unit_is_hidden_in_groups_at_the_threshold() {
    let limits = Limits { epsilon: 2000, delta: 1e-3, max_groups: 2, ..LIMITS };
    let measures = [exact_sum(0, 1)];
    let size = grouped(limits, &measures).threshold().unwrap() as usize - 1;
    with_groups(limits, &measures, 2, size, &[1.0]).assert_private_but_not_at(0.5);
}

#[test]
fn a_unit_that_is_alone_in_many_groups_is_hidden() {
    let limits = Limits { delta: 0.05, max_groups: 2, ..LIMITS };
    with_groups(limits, &[Measure::rows()], 20, 0, &[1.0]).assert_private();
}
