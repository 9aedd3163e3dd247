//! Compiled programs against plain Rust, on seeded rows, in one task and in several.

mod runner;

use std::collections::BTreeMap;

use davy_circuits::{Aggregate, Data, Ending, Fault, Flow, Int, Key, Piece, Real, Rounding};
use davy_circuits::{Table, Text, Value};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::runner::Job;

const TASKS: [usize; 2] = [1, 3];

/// Returns pairs of numbers of every magnitude and sign, and the pairs of the extremes.
fn pairs() -> Vec<[i64; 2]> {
    let mut random = StdRng::seed_from_u64(1);
    let mut number = || random.random::<i64>() >> random.random_range(0..64);
    let ends = [i64::MIN, -1, 1, i64::MAX];
    let extremes = ends.into_iter().flat_map(|a| ends.map(|b| [a, b]));
    (0..300).map(|_| [number(), number()]).chain(extremes).filter(|[_, b]| *b != 0).collect()
}

/// Returns rows of a key below `keys` and a value that numbers the row.
fn keyed(seed: u64, rows: i64, keys: i64) -> Vec<[i64; 2]> {
    let mut random = StdRng::seed_from_u64(seed);
    (0..rows).map(|row| [random.random_range(0..keys), row - 50]).collect()
}

fn int(int: Int) -> Value {
    Value::new(Data::Int(int))
}

fn row<const N: usize>(values: [impl Into<i128>; N]) -> Vec<Option<i128>> {
    values.map(|value| Some(value.into())).into()
}

fn sorted<T: Ord>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

#[test]
fn integer_arithmetic_is_exact() {
    let (mut job, pairs) = (Job::new(1), pairs());
    let mut table = job.table(&pairs);
    let [a, b] = [0, 1].map(|at| table.columns[at].int());
    let by_seven = a.quotient(&Int::constant(7), Rounding::Floor);
    let quotient = a.quotient(&b, Rounding::Down);
    table.columns =
        [a.add(&b), a.sub(&b), a.mul(&b), quotient, a.remainder(&b), by_seven].map(int).into();
    let expected = pairs.iter().map(|pair| {
        let [a, b] = pair.map(i128::from);
        row([a + b, a - b, a * b, a / b, a % b, a.div_euclid(7)])
    });
    assert_eq!(job.run(table), Ok(expected.collect()));
}

#[test]
fn doubles_convert_and_divide_as_the_processor_does() {
    let (mut job, pairs) = (Job::new(1), pairs());
    let mut table = job.table(&pairs);
    let [a, b] = [0, 1].map(|at| Real::from_decimal(&table.columns[at].int(), 0));
    let (whole, fits) = a.div(b).mul(Real::constant(1e6)).whole(Rounding::Floor);
    table.columns = vec![int(whole).only_if(fits)];
    let expected = pairs.iter().map(|&[a, b]| {
        let scaled = (a as f64 / b as f64 * 1e6).floor();
        vec![(scaled.abs() <= i64::MAX as f64).then_some((scaled as i64).into())]
    });
    assert_eq!(job.run(table), Ok(expected.collect()));
}

#[test]
fn strings_count_characters_and_not_bytes() {
    let mut job = Job::new(1);
    let mut table = job.table(&[[0], [1]]);
    let [short, long] =
        ["a", "añ"].map(|text| Value::new(Data::Text(Text::constant(text.as_bytes()))));
    let first = Value::choose(table.columns[0].int().equals(&Int::constant(0)), &short, &long);
    let text = first.text().concat(&Text::constant("€z".as_bytes()));
    let matches = text.like(&[Piece::One, Piece::One, Piece::Literal("€".into()), Piece::Any]);
    table.columns = vec![
        int(text.char_count()),
        int(text.substring(1, 2).byte_count()),
        int(Int::choose(matches, &Int::constant(1), &Int::constant(0))),
    ];
    assert_eq!(job.run(table), Ok(vec![row([3, 4, 0]), row([4, 5, 1])]));
}

#[test]
fn a_sort_orders_the_live_rows_across_tasks() {
    let rows = keyed(2, 200, 20);
    for (tasks, fetch) in TASKS.into_iter().flat_map(|tasks| [(tasks, None), (tasks, Some(9))]) {
        let mut job = Job::new(tasks);
        let mut table = job.table(&rows);
        table.live = !table.columns[1].int().is_negative();
        let key = |at: usize| Key {
            value: table.columns[at].clone(),
            descending: at == 0,
            nulls_first: true,
        };
        let keys = [key(0), key(1)];
        let table = job.flow.sort(table, &keys, fetch);
        let live = sorted(rows.iter().filter(|[_, value]| *value >= 0).map(|[k, v]| (-k, *v)));
        let expected = live.into_iter().take(fetch.unwrap_or(usize::MAX));
        assert_eq!(job.run(table), Ok(expected.map(|(k, v)| row([-k, v])).collect()));
    }
}

#[test]
fn slots_and_sorting_give_the_same_groups() {
    let (rows, mut groups) = (keyed(3, 200, 5), BTreeMap::<_, Vec<_>>::new());
    rows.iter().for_each(|[key, value]| groups.entry(*key).or_default().push(*value));
    let expected = groups.iter().map(|(key, values)| {
        row([*key, values.len() as i64, values.iter().sum(), values[0], values[values.len() - 1]])
    });
    let expected: Vec<_> = expected.collect();
    let group = |tasks, bound| {
        let mut job = Job::new(tasks);
        let table = job.table(&rows);
        let (key, value) = (table.columns[0].clone(), &table.columns[1]);
        let aggregates = [Aggregate::Count, Aggregate::Sum, Aggregate::Min, Aggregate::Max]
            .map(|aggregate| aggregate(value.clone()));
        let table = job.flow.aggregate(table, &[key], &aggregates, bound);
        job.run(table).map(sorted)
    };
    for tasks in TASKS {
        assert_eq!(group(tasks, 5), Ok(expected.clone()));
        assert_eq!(group(tasks, usize::MAX), Ok(expected.clone()));
        assert_eq!(group(tasks, 4), Err(Fault::RowBound));
    }
}

#[test]
fn a_join_gives_every_pair_or_says_that_its_bound_is_too_low() {
    let (left, right) = (keyed(4, 70, 30), keyed(5, 80, 30));
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
    let matches = pairs.filter(|(a, b)| a[0] == b[0]);
    let expected = sorted(matches.map(|(a, b)| row([a[0], a[1], b[0], b[1]])));
    let join = |tasks, bound| {
        let mut job = Job::new(tasks);
        let with_key = |table: Table| (table.clone(), table.columns[..1].to_vec());
        let [left, right] = [&left, &right].map(|rows| with_key(job.table(rows)));
        let table = job.flow.join(left, right, false, bound);
        job.run(table).map(sorted)
    };
    for tasks in TASKS {
        assert_eq!(join(tasks, expected.len()), Ok(expected.clone()));
        assert_eq!(join(tasks, expected.len() - 1), Err(Fault::JoinBound));
    }
}

#[test]
fn row_counts_saturate_instead_of_overflowing() {
    for (tasks, rows) in [(1, 64), (3, 64), (3, usize::MAX)] {
        let mut flow = Flow::new(tasks, true, 1);
        let one = runner::scan(&mut flow, (0, rows), 1);
        let product = (0..12).fold(one.clone(), |table, _| flow.product(table, one.clone()));
        let table = flow.union(&[product.clone(), product]);
        let (key, sum) = (table.columns[0].clone(), Aggregate::Sum(table.columns[1].clone()));
        let table = flow.aggregate(table, &[key], &[sum], usize::MAX);
        flow.finish(table, &[(1, 8), (1, 16)], Ending::Result);
        assert!(flow.largest_table() > 1 << 46);
    }
}
