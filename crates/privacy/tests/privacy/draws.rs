//! Draws are equal for one key, quantity and group, and independent otherwise.

use davy_privacy::{Draws, Laplace, Limits};

use crate::job::{LIMITS, exact, exact_sum, grouped, mean, name, real, ungrouped};
use crate::random::draws;
use crate::statistics::fits;

const SEEDS: u64 = 4000;

/// Each seed gives two numbers below 4, and all 16 pairs must be as likely as each other.
fn are_independent(pair: impl Fn(u64) -> [usize; 2]) -> bool {
    let mut counts = [0; 16];
    (0..SEEDS).map(pair).for_each(|[a, b]| counts[4 * a + b] += 1);
    fits(&counts, &[1.0 / 16.0; 16])
}

/// Returns which quarter of its distribution a sample is in, for a large scale.
fn quarter(noise: f64, scale: f64) -> usize {
    2 * usize::from(noise < 0.0) + usize::from(noise.abs() < scale * 2_f64.ln())
}

fn noise(draws: &Draws, quantity: usize, group: &[u8]) -> usize {
    quarter(
        Laplace::new(1 << 40, 1).sample(&mut draws.noise(quantity, group)) as f64,
        2_f64.powi(40),
    )
}

fn rank(draws: &mut Draws, unit: &[u8], group: &[u8]) -> usize {
    usize::from(draws.rank(unit, group)[0] >> 6)
}

#[test]
fn a_draw_does_not_depend_on_earlier_draws() {
    let mechanism = grouped(LIMITS, &[exact_sum(0, 1 << 40)]);
    let sum = |draws: &Draws, group| {
        mechanism.release(draws, &name(group), &[999, 0]).unwrap()[0].value()
    };
    let mut used = draws(7);
    for group in 0..100 {
        assert_eq!(used.rank(b"unit", &name(group)), draws(7).rank(b"unit", &name(group)));
        assert_eq!(sum(&used, group), sum(&draws(7), group));
    }
}

#[test]
fn every_byte_of_the_key_changes_the_draws() {
    for at in 0..32 {
        let mut key = [0; 32];
        key[at] = 1;
        assert_ne!(Draws::new(&key).rank(b"", b""), Draws::new(&[0; 32]).rank(b"", b""));
    }
    assert!(are_independent(|seed| [0, 1].map(|bit| noise(&draws(2 * seed + bit), 0, b""))));
}

#[test]
fn noise_is_independent_across_quantities_and_groups() {
    let purposes: [(usize, &[u8]); 6] =
        [(0, b""), (1, b""), (256, b""), (0, b"\0"), (0, b"\x01"), (1, b"\0")];
    for (at, first) in purposes.iter().enumerate() {
        for second in &purposes[at..] {
            let pair = |seed| {
                [first, second].map(|(quantity, group)| noise(&draws(seed), *quantity, group))
            };
            assert_eq!(are_independent(pair), first != second, "{first:?} and {second:?}");
        }
    }
}

#[test]
fn ranks_are_independent_across_units_and_groups() {
    let cells: [(&[u8], &[u8]); 5] =
        [(b"a", b"b"), (b"a", b"c"), (b"b", b"b"), (b"ab", b""), (b"", b"ab")];
    for (at, first) in cells.iter().enumerate() {
        for second in &cells[at..] {
            let pair =
                |seed| [first, second].map(|(unit, group)| rank(&mut draws(seed), unit, group));
            assert_eq!(are_independent(pair), first != second, "{first:?} and {second:?}");
        }
    }
}

#[test]
fn a_release_draws_anew_for_each_measure_and_group() {
    let mechanism = grouped(LIMITS, &[exact_sum(0, 1 << 40); 2]);
    let sum = |seed, group, at: usize| {
        let estimates = mechanism.release(&draws(seed), &name(group), &[999, 0, 0]).unwrap();
        quarter(exact(estimates[at].value()) as f64, 3.0 * 2_f64.powi(40))
    };
    assert!(are_independent(|seed| [sum(seed, 0, 0), sum(seed, 0, 1)]));
    assert!(are_independent(|seed| [sum(seed, 0, 0), sum(seed, 1, 0)]));
}

#[test]
fn an_averages_count_and_sum_each_have_their_own_noise() {
    const ROWS: i128 = 1_000_000_000;
    let mechanism = ungrouped(Limits { epsilon: 1, ..LIMITS }, &[mean(-1.0, 1.0)]);
    let half = ROWS * mechanism.sensitivities()[1] as i128 / 2;
    assert!(are_independent(|seed| {
        let average =
            |sum| real(mechanism.release(&draws(seed), &[], &[ROWS, sum]).unwrap()[0].value());
        // The two averages share their noise, so their difference is `ROWS / 2` over the count.
        let count = ROWS as f64 / 2.0 / (average(half) - average(0));
        [count - ROWS as f64, average(0) * count].map(|noise| quarter(noise, 2000.0))
    }));
}
