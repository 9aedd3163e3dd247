//! Takes a table through the mechanism's steps, as an operator does.

use davy_privacy::{Contributions, Draws, Estimate, Kind, Limits, Measure, Mechanism, Number};

/// An offer's defaults.
pub const LIMITS: Limits =
    Limits { epsilon: 1000, delta: 1e-9, max_groups: 1, max_rows: 1, min_group: 0 };

/// Every measure reads the one value. To an exact sum and to a count, NaN is NULL.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub unit: usize,
    pub group: usize,
    pub value: f64,
}

/// Returns a row in `group` for each value, of the units from 0 up.
pub fn one_each(group: usize, values: &[f64]) -> Vec<Row> {
    values.iter().enumerate().map(|(unit, &value)| Row { unit, group, value }).collect()
}

pub fn grouped(limits: Limits, measures: &[Measure]) -> Mechanism {
    Mechanism::new(limits, measures.to_vec(), true).unwrap()
}

pub fn ungrouped(limits: Limits, measures: &[Measure]) -> Mechanism {
    Mechanism::new(limits, measures.to_vec(), false).unwrap()
}

pub fn exact_sum(low: i128, high: i128) -> Measure {
    Measure::exact_sum(low, high).unwrap()
}

pub fn real_sum(low: f64, high: f64) -> Measure {
    Measure::real_sum(low, high).unwrap()
}

pub fn mean(low: f64, high: f64) -> Measure {
    Measure::mean(low, high).unwrap()
}

/// Steps 1 and 2, for one batch of rows.
pub fn add(contributions: &mut Contributions, mechanism: &Mechanism, rows: &[Row]) {
    let (units, groups): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row.unit, row.group)).unzip();
    let values = mechanism.measures().iter().map(|measure| {
        Vec::from_iter(rows.iter().map(|row| match measure.kind() {
            Kind::RealSum | Kind::Mean => measure.clamp_real()(row.value),
            _ if row.value.is_nan() => None,
            Kind::ExactSum => Some(measure.clamp_exact()(row.value as i128)),
            Kind::Rows | Kind::Units => Some(0),
        }))
    });
    contributions.add(&units, &groups, &Vec::from_iter(values));
}

/// Returns the one encoding of a unit or a group.
pub fn name(number: usize) -> [u8; 8] {
    (number as u64).to_le_bytes()
}

/// Step 3. Returns each group's totals.
pub fn finish<R: Ord>(
    contributions: Contributions,
    groups: usize,
    rank: impl FnMut(usize, usize) -> R,
) -> Vec<Vec<i128>> {
    let quantities = contributions.totals(groups, rank);
    (0..groups).map(|group| quantities.iter().map(|totals| totals[group]).collect()).collect()
}

/// Steps 1 to 3. Returns each group's totals.
pub fn totals(
    mechanism: &Mechanism,
    draws: &mut Draws,
    groups: usize,
    rows: &[Row],
) -> Vec<Vec<i128>> {
    let mut contributions = Contributions::new(mechanism);
    add(&mut contributions, mechanism, rows);
    finish(contributions, groups, |unit, group| draws.rank(&name(unit), &name(group)))
}

/// Steps 1 to 3 for rows that are all in group 0, whose totals depend on no draw.
pub fn totals_of_one(mechanism: &Mechanism, rows: &[Row]) -> Vec<i128> {
    totals(mechanism, &mut Draws::new(&[0; 32]), 1, rows).remove(0)
}

/// Steps 1 to 5. Returns the estimates of each group that is shown.
pub fn run(
    mechanism: &Mechanism,
    mut draws: Draws,
    groups: usize,
    rows: &[Row],
) -> Vec<Option<Vec<Estimate>>> {
    let totals = totals(mechanism, &mut draws, groups, rows);
    (0..groups).map(|group| mechanism.release(&draws, &name(group), &totals[group])).collect()
}

pub fn real(number: Number) -> f64 {
    match number {
        Number::Exact(exact) => exact as f64,
        Number::Real(real) => real,
    }
}

pub fn exact(number: Number) -> i128 {
    let Number::Exact(exact) = number else { panic!("{number:?} is not exact") };
    exact
}
