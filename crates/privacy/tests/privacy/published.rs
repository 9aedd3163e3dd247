//! The Laplace cases for counts and integer sums of Google's `differential-privacy` (Apache-2.0).
//!
//! The numbers are from `count_dp_test_cases.textproto` and
//! `long_bounded_sum_dp_test_cases.textproto` in its `proto/testing`. There a unit in `k`
//! partitions moves one result by `k` contributions, as one with `max_rows` of `k` does here.
//!
//! The cases' tolerances hold only for a million seeds, which take minutes, so those tests run only
//! with `-- --ignored`. The others judge the same cases by [`breach`], which needs fewer.

use std::collections::BTreeMap;
use std::ops::Range;

use davy_privacy::{Limits, Measure, ONE_EPSILON};

use crate::job::{LIMITS, Row, exact_sum, one_each, real, totals_of_one, ungrouped};
use crate::random::draws;
use crate::statistics::breach;

const MILLION: u64 = 1_000_000;
const QUICK_SEEDS: u64 = 60_000;

/// ln 3 and twice that, rounded down to thousandths.
const LN_3: u32 = 1098;
const LN_9: u32 = 2197;

/// Epsilon, the added unit's rows, and the tolerance for delta.
type Setting = (u32, u32, f64);

/// The other units' values, and the rest of the count.
const COUNTS: [(&[f64], i128); 3] = [(&[], 0), (&[1.0; 28], 0), (&[], 9_814_072_356)];
const COUNT_SETTINGS: [Setting; 5] =
    [(LN_3, 1, 0.0025), (LN_3, 2, 0.0035), (LN_3, 250, 0.02), (10, 1, 0.0131), (LN_9, 1, 0.0035)];

const NARROW: [Setting; 4] =
    [(LN_3, 1, 0.02), (LN_3, 25, 0.04), (100, 1, 0.0135), (LN_9, 1, 0.0135)];
const WIDE: [Setting; 4] = [(LN_3, 1, 0.04), (LN_3, 25, 0.04), (100, 1, 0.023), (LN_9, 1, 0.023)];

/// The bounds, the other units' values, and the added unit's value.
type Sum = ([i128; 2], &'static [f64], f64);

const SUMS: [(Sum, &[Setting]); 5] = [
    (([0, 1], &[], 1000.0), &NARROW),
    (([-50, 50], &[], -50_000.0), &[(LN_3, 1, 0.04)]),
    (([0, 1], &[1.0, 0.0, 0.0, 0.0, 1.0], 1000.0), &NARROW),
    (([0, 50], &[32.0, 35.0, 41.0, 33.0, 7.0], 50_000.0), &WIDE),
    (([-50, 50], &[-32.0, 35.0, -41.0, -33.0, 7.0], -50_000.0), &WIDE),
];

#[derive(Debug)]
struct Case {
    setting: Setting,
    measure: Measure,
    others: &'static [f64],
    /// The total of yet more units. The large count has too many to give as rows.
    rest: i128,
    added: f64,
}

fn counts() -> Vec<Case> {
    let measure = Measure::rows();
    let cases = COUNTS.into_iter().flat_map(|(others, rest)| {
        COUNT_SETTINGS.map(|setting| Case { setting, measure, others, rest, added: 1.0 })
    });
    cases.collect()
}

fn sums() -> Vec<Case> {
    let cases = SUMS.into_iter().flat_map(|(([low, high], others, added), settings)| {
        let measure = exact_sum(low, high);
        settings.iter().map(move |&setting| Case { setting, measure, others, rest: 0, added })
    });
    cases.collect()
}

impl Case {
    fn epsilon(&self) -> f64 {
        f64::from(self.setting.0) / f64::from(ONE_EPSILON)
    }

    /// Returns each seed's answers on the two tables, with the noise divided by `divisor`.
    fn answers(&self, divisor: u32, seeds: Range<u64>) -> Vec<[f64; 2]> {
        let (epsilon, max_rows, _) = self.setting;
        let limits = Limits { epsilon: divisor * epsilon, max_rows, ..LIMITS };
        let mechanism = ungrouped(limits, &[self.measure]);
        let without = one_each(0, self.others);
        let added = Row { unit: without.len(), group: 0, value: self.added };
        let with = [without.clone(), vec![added; max_rows as usize]].concat();
        let totals = [without, with].map(|rows| totals_of_one(&mechanism, &rows)[0] + self.rest);
        let answers = seeds.map(draws).map(|draws| {
            totals.map(|total| real(mechanism.release(&draws, &[], &[total]).unwrap()[0].value()))
        });
        answers.collect()
    }

    fn breach(&self, divisor: u32, seeds: u64) -> Option<String> {
        breach(&self.answers(divisor, 0..seeds), self.epsilon(), 0.0)
    }

    /// The published test: the least delta with which the two histograms would be private is under
    /// the tolerance. The cases' granularities are at most 1, so each integer has a bin.
    fn is_tolerated(&self, answers: &[[f64; 2]]) -> bool {
        let mut bins = BTreeMap::<i64, [f64; 2]>::new();
        for pair in answers {
            (0..2).for_each(|table| bins.entry(pair[table] as i64).or_default()[table] += 1.0);
        }
        let factor = self.epsilon().exp();
        (0..2).all(|table| {
            let excess = bins.values().map(|bin| (bin[table] - factor * bin[1 - table]).max(0.0));
            excess.sum::<f64>() / (answers.len() as f64) < self.setting.2
        })
    }

    /// A sound mechanism may fail one run in ten, so the cases take the majority of nine. Here only
    /// a case that fails its first run goes to that vote.
    fn passes_in_full(&self) -> bool {
        let run = |at| self.answers(1, at * MILLION..(at + 1) * MILLION);
        let first = run(0);
        let mut later_passes = (1..9).filter(|at| self.is_tolerated(&run(*at)));
        (self.is_tolerated(&first) || later_passes.nth(4).is_some())
            && breach(&first, self.epsilon(), 0.0).is_none()
    }
}

#[test]
fn counts_pass() {
    assert_eq!(counts().len(), 15);
    counts().iter().for_each(|case| assert_eq!(case.breach(1, QUICK_SEEDS), None, "{case:?}"));
}

#[test]
fn sums_pass() {
    assert_eq!(sums().len(), 17);
    sums().iter().for_each(|case| assert_eq!(case.breach(1, QUICK_SEEDS), None, "{case:?}"));
}

#[test]
fn halved_noise_fails_every_case() {
    for case in counts().iter().chain(&sums()) {
        // Most need few seeds.
        let fails = [5000, QUICK_SEEDS].into_iter().any(|seeds| case.breach(2, seeds).is_some());
        assert!(fails, "{case:?}");
    }
}

#[test]
#[ignore = "a million seeds for each case are too slow for every run"]
fn counts_pass_with_a_million_seeds() {
    counts().iter().for_each(|case| assert!(case.passes_in_full(), "{case:?}"));
}

#[test]
#[ignore = "a million seeds for each case are too slow for every run"]
fn sums_pass_with_a_million_seeds() {
    sums().iter().for_each(|case| assert!(case.passes_in_full(), "{case:?}"));
}

#[test]
#[ignore = "goes with the other tests of a million seeds"]
fn halved_noise_is_not_tolerated() {
    for case in [&counts()[0], &sums()[0]] {
        assert!(!case.is_tolerated(&case.answers(2, 0..MILLION)), "{case:?}");
    }
}
