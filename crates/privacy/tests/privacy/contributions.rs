//! The totals before noise, for random rows and limits.

use davy_privacy::{Contributions, Limits, Measure, Mechanism};

use crate::job::{LIMITS, Row, add, exact_sum, finish, grouped, mean, name, real_sum};
use crate::job::{totals, totals_of_one, ungrouped};
use crate::random::{Random, draws};

const TABLES: u64 = 2000;
const UNITS: usize = 6;
const GROUPS: usize = 5;
const BOUNDS: [f64; 9] = [-1e30, -1000.0, -7.0, -0.3, 0.0, 1.0, 2.5, 99.99, 1e17];
const ODD_VALUES: [f64; 5] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324];

fn random_job(random: &mut Random) -> (Limits, Mechanism, Vec<Row>) {
    let [max_groups, max_rows] = [(); 2].map(|()| random.pick(&[1, 2, 3, 7]));
    let limits = Limits { max_groups, max_rows, ..LIMITS };
    let measures = Vec::from_iter((0..=random.below(4)).map(|_| {
        let [a, b] = [(); 2].map(|()| random.pick(&BOUNDS));
        let (low, high) = (a.min(b), a.max(b));
        let exact = exact_sum(low as i128, high as i128);
        random.pick(&[
            Measure::rows(),
            Measure::units(),
            exact,
            real_sum(low, high),
            mean(low, high),
        ])
    }));
    let rows = (0..random.below(150)).map(|_| {
        // Low numbers are the more likely, so that some cells are over the caps and some under.
        let [unit, group] = [UNITS, GROUPS].map(|end| random.below(end).min(random.below(end)));
        let any = random.below(4001) as f64 / 16.0 - 125.0;
        let choices = [any, random.pick(&BOUNDS), random.pick(&ODD_VALUES)];
        Row { unit, group, value: random.pick(&choices) }
    });
    (limits, grouped(limits, &measures), rows.collect())
}

#[test]
fn one_unit_moves_few_groups_and_each_by_at_most_the_sensitivity() {
    for seed in 0..TABLES {
        let (limits, mechanism, rows) = random_job(&mut Random::new(seed));
        let with = totals(&mechanism, &mut draws(seed), GROUPS, &rows);
        for unit in 0..UNITS {
            let others = Vec::from_iter(rows.iter().copied().filter(|row| row.unit != unit));
            let without = totals(&mechanism, &mut draws(seed), GROUPS, &others);
            let moved = Vec::from_iter(with.iter().zip(&without).filter(|(a, b)| a != b));
            let has_rows =
                |group: &usize| rows.iter().any(|row| (row.unit, row.group) == (unit, *group));
            let own = (0..GROUPS).filter(has_rows).count();
            assert_eq!(moved.len(), own.min(limits.max_groups as usize), "seed {seed}");
            for (with, without) in moved {
                for (at, most) in mechanism.sensitivities().into_iter().enumerate() {
                    assert!(with[at].abs_diff(without[at]) <= most, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn totals_depend_on_no_order_batch_or_numbering() {
    for seed in 0..TABLES {
        let mut random = Random::new(seed);
        let (_, mechanism, mut rows) = random_job(&mut random);
        let mut draws = draws(seed);
        let expected = totals(&mechanism, &mut draws, GROUPS, &rows);

        // These give the unit and the group that each new number stands for.
        let [mut units, mut groups] = [UNITS, GROUPS].map(|end| Vec::from_iter(0..end));
        random.shuffle(&mut units);
        random.shuffle(&mut groups);
        random.shuffle(&mut rows);
        for row in &mut rows {
            row.unit = units.iter().position(|unit| *unit == row.unit).unwrap();
            row.group = groups.iter().position(|group| *group == row.group).unwrap();
        }
        let mut contributions = Contributions::new(&mechanism);
        for batch in rows.chunks(1 + random.below(40)) {
            add(&mut contributions, &mechanism, batch);
        }
        let rank = |unit: usize, group: usize| draws.rank(&name(units[unit]), &name(groups[group]));
        let expected = Vec::from_iter(groups.iter().map(|group| expected[*group].clone()));
        assert_eq!(finish(contributions, GROUPS, rank), expected, "seed {seed}");
    }
}

#[test]
fn a_unit_with_too_many_rows_counts_as_the_cap_times_its_average() {
    let measures = [Measure::rows(), Measure::units(), exact_sum(-100, 100)];
    let mechanism = ungrouped(Limits { max_rows: 2, ..LIMITS }, &measures);
    let cases: [(&[f64], _); 7] = [
        (&[f64::NAN], [0, 0, 0]),
        (&[7.0], [1, 1, 7]),
        (&[7.0, f64::NAN, 500.0], [2, 1, 107]),
        (&[10.0, 20.0, 60.0], [2, 1, 60]),
        (&[0.0, 0.0, 10.0], [2, 1, 7]),
        (&[0.0, 0.0, -10.0], [2, 1, -7]),
        (&[-500.0; 9], [2, 1, -200]),
    ];
    for (values, expected) in cases {
        let rows = Vec::from_iter(values.iter().map(|&value| Row { unit: 0, group: 0, value }));
        assert_eq!(totals_of_one(&mechanism, &rows), expected, "{values:?}");
    }
}

/// Rows wait in a shard until there are thousands of them, which no other test here reaches.
#[test]
fn a_unit_is_bounded_over_all_its_rows_however_many() {
    let mechanism = ungrouped(Limits { max_rows: 2, ..LIMITS }, &[exact_sum(0, 100)]);
    let mut contributions = Contributions::new(&mechanism);
    for value in [10, 20, 60] {
        contributions.add(&[7; 5000], &[0; 5000], &[vec![Some(value); 5000]]);
    }
    assert_eq!(contributions.totals(1, |_, _| 0), [[60]]);
}
