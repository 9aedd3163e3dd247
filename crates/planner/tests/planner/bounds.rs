//! A job lists only the files whose statistics its filters can match.

use std::path::Path;

use davy_planner::{Code, Options, Placement, Planned, Planner, Query, RddStage, explain};
use davy_sealed::chunks::FileRef;
use davy_sealed::manifest::FileEntry;
use davy_sealed::statistics::{Bound, ColumnStats, Form};
use davy_tables::Table;

use crate::fixture::{self, Tables, block_on, enclaves, partitions, tasks};

const COLUMNS: &str =
    "id INT, name STRING, score DOUBLE, cost DECIMAL(30,2), day DATE, paid BOOLEAN";

/// Makes the table `t`, whose files have ten rows and are named by their numbers.
fn with_files(count: usize, columns: impl Fn(usize) -> Vec<ColumnStats>) -> Table {
    let entry = |at: usize| {
        let name = at.to_string().parse().unwrap();
        FileEntry::without_key(
            &FileRef { name, size: 999, root: blake3::hash(b"") },
            10,
            columns(at),
        )
    };
    let mut table = fixture::table("t", COLUMNS, 0, &[]);
    table.manifest.files = (0..count).map(entry).collect();
    table
}

/// File `n` has the ids, scores, costs and days from `10n` to `10n + 9`, and names made of them.
/// But file 1 has a NULL in each column, the scores of file 2 include NaN, and only in file 3 is
/// anything paid.
fn rising(count: usize) -> Table {
    with_files(count, |at| {
        let column = |form, place: &dyn Fn(i128) -> Bound| {
            let nulls = Some((at == 1).into());
            let range = (place(10 * at as i128), place(10 * at as i128 + 9));
            ColumnStats { nulls, stored_bytes: 99, ..ColumnStats::default() }
                .with_range(form, Some(range))
        };
        vec![
            column(Form::Integer, &Bound::Whole),
            column(Form::Text, &|n| Bound::text(format!("n{n:06}").as_bytes())),
            column(Form::Real, &|n| Bound::real(if n == 29 { f64::NAN } else { n as f64 })),
            column(Form::Whole(16), &|n| Bound::Whole(100 * n)),
            column(Form::Integer, &Bound::Whole),
            column(Form::Whole(1), &|_| Bound::Whole((at == 3).into())),
        ]
    })
}

fn listed(planned: &Planned) -> Vec<usize> {
    let number = |file: &FileEntry| file.file().unwrap().name.as_str().parse().unwrap();
    planned.tables.files.iter().map(number).collect()
}

fn read(tables: &Tables, sql: &str) -> Vec<usize> {
    listed(&tables.plan(sql, &enclaves(1)))
}

#[test]
fn each_kind_of_test_rules_out_the_files_that_it_can() {
    let (tables, all) = (Tables::new([rising(4)]), &[0, 1, 2, 3][..]);
    for (test, files) in [
        ("id = 19", &[1][..]),
        ("id = 40", &[]),
        ("id > 19", &[2, 3]),
        ("id >= 19", &[1, 2, 3]),
        ("20 > id", &[0, 1]),
        ("id BETWEEN 9 AND 10", &[0, 1]),
        ("NOT (id < 10 OR id > 29)", &[1, 2]),
        ("id <=> 5", &[0]),
        ("id IN (35, 1, 2, 3, 4, 77, NULL)", &[0, 3]),
        ("id NOT IN (0, 1, 2, 3, 9)", all),
        ("id = 5L", &[0]),
        ("id > 19.5D AND id < 20.5D", &[2]),
        ("id IS NULL", &[1]),
        ("id IS NULL OR id = 0", &[0, 1]),
        ("id = 0 OR id % 7 = 1", all),
        ("100 / id > 1 AND id = 12", &[1]),
        ("name = 'n000025'", &[2]),
        ("name > 'n000029'", &[3]),
        ("name LIKE 'n00001_'", &[1]),
        ("name NOT LIKE 'n00001%'", all),
        ("name LIKE '%1'", all),
        ("name ILIKE 'N00001%'", all),
        ("name LIKE 'n00001!' ESCAPE '!'", all),
        ("startswith(name, 'n00003')", &[3]),
        ("score = -0.0D", &[0]),
        ("score > 1 AND score < 2", &[0]),
        ("score > 1000", &[2]),
        ("score = double('NaN')", &[2]),
        ("cost = 10", &[1]),
        ("cost > 29.001", &[3]),
        ("day < '1970-01-11'", &[0]),
        ("paid", &[3]),
        ("NOT paid", &[0, 1, 2]),
        ("NOT (paid <=> false)", &[1, 3]),
    ] {
        assert_eq!(read(&tables, &format!("SELECT name FROM t WHERE {test}")), files, "{test}");
    }
}

#[test]
fn a_cut_string_rules_out_nothing_that_shares_its_start() {
    let long = "x".repeat(40);
    let tables = Tables::new([with_files(1, |_| {
        let place = Bound::text(long.as_bytes());
        vec![
            ColumnStats::default(),
            ColumnStats::default().with_range(Form::Text, Some((place, place))),
        ]
    })]);
    for op in ["<", ">", "=", "!="] {
        assert_eq!(read(&tables, &format!("SELECT id FROM t WHERE name {op} '{long}'")), [0]);
    }
    assert!(read(&tables, "SELECT id FROM t WHERE name > 'y'").is_empty());
}

#[test]
fn a_column_of_nulls_passes_no_comparison() {
    let nulls = |at| vec![ColumnStats { nulls: Some(9 + at as u64), ..ColumnStats::default() }];
    let tables = Tables::new([with_files(2, nulls)]);
    assert_eq!(read(&tables, "SELECT id FROM t WHERE id != 1"), [0]);
    assert_eq!(read(&tables, "SELECT id FROM t WHERE id IS NOT NULL"), [0]);
}

#[test]
fn scans_of_one_table_share_the_files_that_the_job_lists() {
    let tables = Tables::new([rising(6)]);
    let sql = "SELECT id FROM t WHERE id IN (15, 45) UNION ALL SELECT id FROM t WHERE id > 40";
    let planned = tables.plan(sql, &enclaves(1));
    assert_eq!(listed(&planned), [1, 4, 5]);
    let text = explain(&planned);
    assert!(text.contains("Files read: 3 of 6."), "{text}");
    assert!(
        text.contains("[[0:0..999, 1:0..999]]") && text.contains("[[1:0..999, 2:0..999]]"),
        "{text}"
    );
    assert_eq!(read(&tables, "SELECT id FROM t WHERE id = 15 UNION ALL SELECT id FROM t").len(), 6);
}

#[test]
fn a_job_on_many_files_is_as_small_as_one_on_few() {
    let job = |count, options: &Options| {
        let planned = Tables::new([rising(count)]).plan("SELECT * FROM t WHERE id = 55", options);
        assert_eq!(listed(&planned), [5]);
        planned.encode().unwrap().0.iter().map(|stage| stage.plan.len()).sum::<usize>()
    };
    let local = Options { placement: Placement::Client, ..enclaves(1) };
    for options in [enclaves(4), partitions(3), local] {
        // The internal names of columns hold a counter, whose digits vary.
        assert!(job(10_000, &options) < 2 * job(10, &options));
    }
}

#[test]
fn nothing_is_pruned_where_the_place_of_a_row_matters() {
    let tables = Tables::new([rising(4)]);
    for sql in [
        "SELECT rand(1) FROM t WHERE id = 35",
        "SELECT monotonically_increasing_id() FROM t WHERE id = 35",
        "SELECT * FROM (SELECT id FROM t LIMIT 5) WHERE id = 35",
        "SELECT * FROM (SELECT id, row_number() OVER (ORDER BY day) FROM t) WHERE id = 35",
    ] {
        assert_eq!(read(&tables, sql).len(), 4, "{sql}");
    }
}

#[test]
fn nothing_is_pruned_without_the_optimizer_or_for_modes_that_list_every_file() {
    let (tables, sql) = (Tables::new([rising(4)]), "SELECT id FROM t WHERE id = 35");
    assert_eq!(listed(&tables.plan(sql, &Options { optimizer: false, ..enclaves(1) })).len(), 4);

    let (query, options) = (tables.query(sql), enclaves(1));
    let prepared = block_on(Planner::default().prepare(&query, &options)).unwrap();
    assert_eq!(listed(&block_on(prepared.lay_out((&query).into(), &options)).unwrap()).len(), 4);

    let mut cells = fixture::table("t", "id INT", 0, &[]);
    cells.manifest = rising(4).manifest;
    let cells = Tables::new([fixture::oblivious(cells, &[])]);
    assert_eq!(listed(&cells.plan_obliviously(sql, None).unwrap()).len(), 4);
    assert_eq!(read(&cells, sql).len(), 4);
}

#[test]
fn malformed_statistics_rule_out_nothing_and_break_no_plan() {
    let wrong = |min, max, len| ColumnStats {
        nulls: Some(u64::MAX),
        min: Some(min),
        max: Some(max),
        stored_bytes: u64::MAX,
        bounds: vec![0xff; len],
    };
    let sql = "SELECT a.name FROM t a JOIN t b ON a.id = b.id \
               WHERE a.id > 5 AND a.name < 'x' AND b.score = 1 AND b.cost < 2 AND b.day > '2000-01-01'";
    for columns in [
        vec![],
        vec![wrong(9, 1, 3)],
        vec![wrong(i64::MAX, i64::MIN, 65); 6],
        vec![wrong(i64::MIN, i64::MAX, 1); 60],
        vec![wrong(9, (1 << 32) + 1, 1); 6],
    ] {
        let tables = Tables::new([with_files(2, |_| columns.clone())]);
        for options in [enclaves(1), partitions(3)] {
            let planned = tables.plan(sql, &options);
            assert_eq!(listed(&planned), [0, 1]);
            assert!(!tasks(&planned).is_empty());
        }
    }
}

#[test]
fn nothing_is_pruned_for_an_rdd_whose_code_sees_its_partitions() {
    let module = Path::new(env!("CARGO_TARGET_TMPDIR")).join("empty.wasm");
    std::fs::write(&module, b"\0asm\x01\0\0\0").unwrap();
    let (interpreter, payload) = (Code::open(&module).unwrap(), Default::default());
    let stage = RddStage { interpreter, payload, partitions: 2, grouped: false, returns: vec![] };
    let rows = Tables::new([rising(4)]).query("SELECT id FROM t WHERE id = 35");
    let query = Query { rows: &rows, stage: Some(&stage) };
    let planned = block_on(Planner::default().plan(query, None, &enclaves(1))).unwrap();
    assert_eq!(listed(&planned).len(), 4);
}
