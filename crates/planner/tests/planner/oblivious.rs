//! Oblivious plans follow from public values alone, and what has no oblivious form is refused.

use davy_error::Kind;
use davy_planner::explain;
use davy_tables::oblivious::is_refusal;

use crate::fixture::{Tables, oblivious, table};

const BY_SIZE: &str = "SELECT size, sum(cost) FROM sales JOIN shops ON shop = id GROUP BY size";

/// `bytes` is each column's stored size, which is not public. `unique` is of columns of `shops`.
fn tables(rows: u64, bytes: u64, unique: &[u32]) -> Tables {
    Tables::new([
        oblivious(table("sales", "shop INT, cost INT", rows, &[bytes; 2]), &[]),
        oblivious(table("shops", "id INT, size INT", 1000, &[bytes; 2]), unique),
        table("ordinary", "n INT", 10, &[bytes]),
    ])
}

#[test]
fn a_job_depends_on_row_counts_and_not_on_statistics() {
    let programs = |rows, bytes| {
        let planned = tables(rows, bytes, &[0]).plan_obliviously(BY_SIZE, None).unwrap();
        assert!(planned.oblivious().is_some());
        Vec::from_iter(planned.encode().unwrap().0.into_iter().map(|stage| stage.plan))
    };
    assert!(programs(10_000, 100) == programs(10_000, 1 << 30));
    assert!(programs(10_000, 100) != programs(10_001, 100));
}

#[test]
fn a_join_without_a_unique_key_needs_a_bound_which_is_public() {
    let tables = tables(10_000, 100, &[]);
    let error = tables.plan_obliviously(BY_SIZE, None).err().unwrap();
    assert!(error.is(Kind::Query) && error.message().contains("needs a bound"), "{error}");
    let text = explain(&tables.plan_obliviously(BY_SIZE, Some(20_000)).unwrap());
    assert!(text.contains("table sales, version 1: 10000 rows in 1 file"), "{text}");
    assert!(text.contains("the bound on each join without a unique key: 20000 rows"), "{text}");
}

#[test]
fn what_has_no_oblivious_form_is_refused_by_name() {
    for (sql, name) in [
        ("SELECT rank() OVER (ORDER BY cost) FROM sales", "window functions"),
        ("SELECT cast(cost AS STRING) FROM sales", "a cast from int to string"),
        ("SELECT n FROM ordinary", "the table ordinary, which was not sealed with --oblivious"),
    ] {
        let error = tables(10, 100, &[]).plan_obliviously(sql, None).err().unwrap();
        assert!(is_refusal(&error) && error.message().contains(name), "{sql}: {error}");
    }
}

#[test]
fn a_job_too_large_for_any_cluster_is_refused() {
    let sql = "SELECT cost FROM sales ORDER BY cost";
    let error = tables(1 << 62, 100, &[]).plan_obliviously(sql, None).err().unwrap();
    assert!(error.message().contains("at most 256 tasks a stage"), "{error}");
}
