//! Each kernel against the standard library, at awkward lengths, with and without AVX2.

use davy_oblivious::program::Route;
use davy_oblivious::{FILLER, Machine, WordRows, compact, expand, smallest, sort};

const LENGTHS: [usize; 14] = [0, 1, 3, 4, 7, 8, 9, 31, 64, 100, 777, 4096, 5003, 40_001];

fn machines() -> [Machine; 3] {
    [Machine::new(1), Machine::new(3), Machine::portable(2)]
}

/// Seeded rows with many ties. About half are live, and some start like filler.
fn table(width: usize, len: usize) -> Vec<Vec<i64>> {
    let mut state = (width * 1000 + len) as u64;
    let mut word = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match state >> 61 {
            0 => FILLER as i64,
            1..5 => (state >> 40) as i64 % 5 - 3,
            _ => state.rotate_left(20) as i64,
        }
    };
    (0..len).map(|_| (0..width).map(|_| word()).collect()).collect()
}

fn rows(width: usize, table: &[Vec<i64>]) -> WordRows {
    let mut rows = WordRows::zeroed(width, table.len());
    for (at, row) in table.iter().enumerate() {
        row.iter().enumerate().for_each(|(word, value)| rows.set(at, word, *value as u64));
    }
    rows
}

fn listed(rows: &WordRows) -> Vec<Vec<i64>> {
    (0..rows.len())
        .map(|row| (0..rows.width()).map(|word| rows.get(row, word) as i64).collect())
        .collect()
}

fn sorted(mut table: Vec<Vec<i64>>) -> Vec<Vec<i64>> {
    table.sort();
    table
}

#[test]
fn sorting_orders_the_keys_and_keeps_every_row() {
    for (width, key) in [(1, 1), (2, 1), (2, 2), (3, 2), (5, 3), (400, 2)] {
        for len in LENGTHS.into_iter().filter(|len| len * width < 250_000) {
            for machine in machines() {
                let mut made = rows(width, &table(width, len));
                sort(machine, &mut made, key);
                assert!(listed(&made).is_sorted_by_key(|row| &row[..key]), "{width} {len}");
                assert_eq!(sorted(listed(&made)), sorted(table(width, len)));
            }
        }
    }
}

#[test]
fn the_smallest_are_the_first_of_a_sort() {
    for (len, count) in
        LENGTHS.into_iter().flat_map(|len| [0, 1, 10, 600].map(|count| (len, count)))
    {
        for machine in machines() {
            let found = smallest(machine, rows(3, &table(3, len)), 3, count);
            assert_eq!(listed(&found), sorted(table(3, len))[..count.min(len)]);
        }
    }
}

#[test]
fn compaction_keeps_the_order_and_expansion_undoes_it() {
    for (len, machine) in
        LENGTHS.into_iter().flat_map(|len| machines().map(|machine| (len, machine)))
    {
        let mut placed = table(3, len);
        placed
            .iter_mut()
            .zip(i64::MIN..)
            .filter(|(row, _)| row[0] < 0)
            .for_each(|(row, place)| row[0] = place);
        let live: Vec<_> = placed.iter().filter(|row| row[0] < 0).cloned().collect();
        let mut made = rows(3, &placed);
        compact(machine, &mut made);
        assert_eq!(listed(&made)[..live.len()], live);

        let mut spread = rows(3, &live);
        expand(machine, &mut spread, len);
        let only_live = |table: Vec<Vec<i64>>| {
            table.into_iter().map(|row| (row[0] < 0).then_some(row)).collect::<Vec<_>>()
        };
        assert_eq!(only_live(listed(&spread)), only_live(placed));
    }
}

#[test]
fn two_exchanges_sort_across_tasks() {
    for lens in [vec![0, 0], vec![1000, 3, 70], vec![500; 4], vec![9, 2000, 0, 40, 41, 1, 300]] {
        let tasks = lens.len();
        let in_order = |mut rows: WordRows| {
            sort(Machine::new(1), &mut rows, 2);
            rows
        };
        let exchange = |parts: Vec<WordRows>, route: Route| -> Vec<WordRows> {
            let to = |to| {
                WordRows::concat(
                    2,
                    parts
                        .iter()
                        .enumerate()
                        .map(|(from, rows)| route.select(rows, from, to, tasks)),
                )
            };
            (0..tasks).map(to).map(in_order).collect()
        };
        let parts = lens.iter().map(|len| in_order(rows(2, &table(2, *len)))).collect();
        let windows = exchange(exchange(parts, Route::Deal), Route::Windows);
        let trimmed = windows
            .iter()
            .enumerate()
            .map(|(task, rows)| rows.slice(Route::trimmed(rows.len(), task, tasks)));
        let found = listed(&WordRows::concat(2, trimmed));

        let mut expected = sorted(lens.iter().flat_map(|len| table(2, *len)).collect());
        expected.resize(found.len().max(expected.len()), vec![FILLER as i64; 2]);
        assert_eq!(found, expected);
    }
}
