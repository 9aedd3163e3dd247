//! The sampler and its margins, against the exact probabilities.

use davy_privacy::Laplace;

use crate::random::draws;
use crate::statistics::{ERRORS, at_least, fits, is_laplace, surplus};

const SMALL: [(u128, u128); 4] = [(1, 4), (1, 1), (2, 1), (40, 1)];
const FRACTIONAL: [(u128, u128); 4] = [(2, 3), (7, 2), (1000, 1098), ((3 << 100) + 1, 1 << 101)];
/// The last is as large as a mechanism's can be.
const LARGE: [(u128, u128); 3] = [(1_000_003, 1), ((1 << 64) + 1, 3), ((1 << 110) - 1, 1)];

fn samples((numerator, denominator): (u128, u128), count: usize) -> Vec<i128> {
    let mut bits = draws(1).noise(0, &numerator.to_le_bytes());
    (0..count).map(|_| Laplace::new(numerator, denominator).sample(&mut bits)).collect()
}

fn scale((numerator, denominator): (u128, u128)) -> f64 {
    numerator as f64 / denominator as f64
}

fn ratios() -> impl Iterator<Item = (u128, u128)> {
    SMALL.into_iter().chain(FRACTIONAL).chain(LARGE)
}

#[test]
fn samples_have_their_scales_distribution_and_not_a_nearby_one() {
    for ratio in ratios() {
        let samples = samples(ratio, 100_000);
        let verdicts = [0.93, 1.0, 1.07].map(|factor| is_laplace(&samples, scale(ratio) * factor));
        assert_eq!(verdicts, [false, true, false], "{ratio:?}");

        let margin = Laplace::new(ratio.0, ratio.1).margin(0.05);
        let misses = samples.iter().filter(|x| x.abs() > margin).count();
        assert!(surplus(misses, samples.len(), 0.05) < ERRORS, "{ratio:?}");
    }
}

/// Noise that had passed through a double would leave a large total's last digits bare.
#[test]
fn large_noise_hides_the_lowest_bits() {
    for ratio in LARGE {
        let mut counts = [0; 64];
        samples(ratio, 10_000).iter().for_each(|x| counts[x.rem_euclid(64) as usize] += 1);
        assert!(fits(&counts, &[1.0 / 64.0; 64]), "{ratio:?}");
    }
}

#[test]
fn a_vanishing_scale_gives_no_noise() {
    for ratio in [(0, 1), (1, 1_000_000)] {
        assert_eq!(samples(ratio, 1000), [0; 1000]);
        assert_eq!(Laplace::new(ratio.0, ratio.1).margin(1e-9), 0);
    }
}

#[test]
fn a_margin_is_the_least_that_holds() {
    for ratio in ratios().chain((1..2000).map(|numerator| (numerator, 97))) {
        for miss_rate in [0.9, 0.5, 0.05, 0.025, 1e-9] {
            let margin = Laplace::new(ratio.0, ratio.1).margin(miss_rate);
            let outside = |margin: i128| 2.0 * at_least(scale(ratio), margin + 1) / miss_rate;
            // At the largest scales a double cannot tell one margin from the next.
            assert!(outside(margin) <= 1.0 + 1e-12, "{ratio:?} at {miss_rate}");
            assert!(outside(margin - 1) > 1.0 - 1e-12, "{ratio:?} at {miss_rate}");
        }
    }
}
