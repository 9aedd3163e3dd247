//! Judges samples: against the exact distribution, and against the promise of privacy.

/// A result is taken for chance unless it is this many standard errors out.
pub const ERRORS: f64 = 5.0;

/// Returns the probability that discrete Laplace noise is at least `x`.
pub fn at_least(scale: f64, x: i128) -> f64 {
    match x {
        1.. => (-x as f64 / scale).exp() / (1.0 + (-1.0 / scale).exp()),
        _ => 1.0 - at_least(scale, 1 - x),
    }
}

/// Returns by how many standard errors the hits exceed what their probability would give.
pub fn surplus(hits: usize, trials: usize, probability: f64) -> f64 {
    let expected = trials as f64 * probability;
    (hits as f64 - expected) / (expected * (1.0 - probability)).sqrt()
}

/// Pearson's test. Wilson and Hilferty's cube root makes its statistic nearly normal.
pub fn fits(counts: &[usize], probabilities: &[f64]) -> bool {
    let trials = counts.iter().sum::<usize>() as f64;
    let term = |(count, p): (&usize, &f64)| (*count as f64 - trials * p).powi(2) / (trials * p);
    let statistic: f64 = counts.iter().zip(probabilities).map(term).sum();
    let freedom = (counts.len() - 1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    (statistic / freedom).cbrt() < 1.0 - variance + ERRORS * variance.sqrt()
}

/// Tests samples against the discrete Laplace distribution, in bins of a quarter of its scale or of
/// one integer. They reach as far into each tail as leaves 50 samples beyond them.
pub fn is_laplace(samples: &[i128], scale: f64) -> bool {
    let width = (scale / 4.0).ceil() as i128;
    let is_reached = |start: &i128| at_least(scale, *start) * samples.len() as f64 >= 50.0;
    let right = Vec::from_iter((0..).map(|bin| 1 + bin * width).take_while(is_reached));
    let mut starts = Vec::from_iter(right.iter().rev().map(|start| 1 - start));
    starts.extend(&right);
    // At a large scale, zero alone would be too rare for a bin.
    if width > 1 {
        starts.retain(|start| *start != 0);
    }
    let mut counts = vec![0; starts.len() + 1];
    samples.iter().for_each(|x| counts[starts.partition_point(|start| start <= x)] += 1);
    let tails = starts.iter().map(|start| at_least(scale, *start));
    let tails = Vec::from_iter([1.0].into_iter().chain(tails).chain([0.0]));
    fits(&counts, &Vec::from_iter(tails.windows(2).map(|ends| ends[0] - ends[1])))
}

/// Looks for an event that is more likely on one table than `exp(epsilon)` times its probability
/// on the other, plus `delta`. Each pair is one seed's outcome on the two tables.
///
/// The events are `x >= c` and `x < c`. No others tell two shifted Laplace distributions apart
/// better. Sharing seeds changes neither table's probabilities, and cancels most of the error.
pub fn breach(pairs: &[[f64; 2]], epsilon: f64, delta: f64) -> Option<String> {
    let mut cuts = Vec::from_iter(pairs.iter().take(500).flatten().copied());
    cuts.sort_by(f64::total_cmp);
    cuts = cuts.into_iter().step_by(25).collect();
    cuts.dedup();
    let (trials, factor) = (pairs.len() as f64, epsilon.exp());
    cuts.into_iter().find_map(|cut| {
        let mut seen = [[0.0; 2]; 2];
        pairs.iter().for_each(|[a, b]| seen[usize::from(*a >= cut)][usize::from(*b >= cut)] += 1.0);
        let [[neither, second], [first, both]] = seen;
        let events = [
            (">=", first, both, second),
            (">=", second, both, first),
            ("<", first, neither, second),
            ("<", second, neither, first),
        ];
        events.into_iter().find_map(|(sign, here, shared, there): (_, f64, f64, f64)| {
            let excess = here + shared - factor * (there + shared) - trials * delta;
            // An event that the other table happened not to show would seem to have no variance.
            let there_at_most = there + ERRORS * ERRORS;
            let variance = here + shared * (factor - 1.0).powi(2) + there_at_most * factor.powi(2);
            (excess > ERRORS * variance.sqrt()).then(|| {
                format!("x {sign} {cut} came {} times against {}", here + shared, there + shared)
            })
        })
    })
}
