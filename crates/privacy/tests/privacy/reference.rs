//! Holds the crate to `reference.txt`, which `tests/privacy/test_reference.py` holds to OpenDP.

use davy_privacy::{Limits, MISS_RATE, Measure, Mechanism};

use crate::job::{LIMITS, exact, exact_sum};
use crate::random::draws;
use crate::statistics::{ERRORS, at_least, is_laplace, surplus};

const SEEDS: usize = 10_000;
/// A total so large that noise neither withholds its group nor takes it below 0.
const LARGE: i128 = 1 << 80;

struct Job {
    line: &'static str,
    mechanism: Mechanism,
    /// The scale of the noise on the number of units, and the threshold.
    size: Option<(f64, u64)>,
    /// Each measure's scale and margin.
    noises: Vec<(f64, i128)>,
}

fn jobs() -> impl Iterator<Item = Job> {
    let lines = include_str!("reference.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Job::parse)
}

fn large(mechanism: &Mechanism) -> Vec<i128> {
    vec![LARGE; mechanism.sensitivities().len()]
}

impl Job {
    fn parse(line: &'static str) -> Self {
        let fields = Vec::from_iter(line.split_whitespace().map(|field| field.parse::<f64>().ok()));
        let field = |at: usize| fields[at].unwrap();
        let limits = Limits {
            epsilon: (field(0) * 1000.0).round() as u32,
            delta: field(1),
            max_groups: field(2) as u32,
            max_rows: field(3) as u32,
            ..LIMITS
        };
        let size = fields[4].map(|scale| (scale, field(5) as u64));
        let count = fields[6].map(|scale| (Measure::rows(), (scale, field(7) as i128)));
        let sum = fields[8].map(|high| (exact_sum(0, high as i128), (field(9), field(10) as i128)));
        let (measures, noises) = count.into_iter().chain(sum).unzip();
        let mechanism = Mechanism::new(limits, measures, size.is_some()).unwrap();
        Self { line, mechanism, size, noises }
    }
}

#[test]
fn thresholds_and_margins_are_the_tables() {
    for Job { line, mechanism, size, noises } in jobs() {
        assert_eq!(mechanism.threshold(), size.map(|(_, threshold)| threshold), "{line}");
        let estimates = mechanism.release(&draws(0), &[], &large(&mechanism)).unwrap();
        for (at, (_, margin)) in noises.into_iter().enumerate() {
            let value = exact(estimates[at].value());
            let interval = estimates[at].interval(MISS_RATE).map(exact);
            assert_eq!(interval, [value - margin, value + margin], "{line}");
            assert_eq!(mechanism.expected_noise(at), margin as f64, "{line}");
        }
    }
}

#[test]
fn released_noise_has_the_tables_scale() {
    for Job { line, mechanism, noises, .. } in jobs() {
        let release = |seed| mechanism.release(&draws(seed), &[], &large(&mechanism)).unwrap();
        let releases = Vec::from_iter((0..SEEDS as u64).map(release));
        for (at, (scale, _)) in noises.into_iter().enumerate() {
            let samples = releases.iter().map(|estimates| exact(estimates[at].value()) - LARGE);
            assert!(is_laplace(&Vec::from_iter(samples), scale), "{line}");
        }
    }
}

#[test]
fn groups_are_shown_as_often_as_the_tables_scale_and_threshold_say() {
    for Job { line, mechanism, size, .. } in jobs() {
        let Some((scale, threshold)) = size else { continue };
        for short in [0, 1, scale.ceil() as i128] {
            let mut totals = large(&mechanism);
            totals[0] = i128::from(threshold) - short;
            let is_shown = |seed: &u64| mechanism.release(&draws(*seed), &[], &totals).is_some();
            let shown = (0..SEEDS as u64).filter(is_shown).count();
            assert!(surplus(shown, SEEDS, at_least(scale, short)).abs() < ERRORS, "{line}");
        }
    }
}
