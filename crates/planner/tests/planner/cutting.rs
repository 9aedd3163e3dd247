//! Where a plan is cut into stages, and how many tasks each gets.

use davy_error::Kind;
use davy_planner::{Options, Placement, Planned, Planner, Work, explain};

use crate::fixture::{Tables, block_on, enclaves, partitions, table, tasks};

const BY_SHOP: &str = "SELECT shop, max(note) FROM sales GROUP BY shop";

/// Returns each input of the last stage: the stage that it reads, and whether it is a broadcast.
fn last_inputs(planned: &Planned) -> Vec<(u32, bool)> {
    let last = planned.encode().unwrap().0.pop().unwrap();
    last.inputs.iter().map(|input| (input.stage, input.broadcast)).collect()
}

#[test]
fn one_enclave_runs_a_query_as_one_task() {
    let planned = Tables::shop().plan(BY_SHOP, &enclaves(1));
    assert_eq!((tasks(&planned), planned.one_task), (vec![1], None));
}

#[test]
fn a_filter_needs_no_second_stage() {
    let planned = Tables::shop().plan("SELECT note FROM sales WHERE cost > 5", &partitions(3));
    assert_eq!(tasks(&planned), [3]);
}

#[test]
fn groups_are_shuffled_by_their_key() {
    let planned = Tables::shop().plan(BY_SHOP, &partitions(3));
    assert_eq!((tasks(&planned), last_inputs(&planned)), (vec![3, 3], vec![(0, false)]));
    assert!(explain(&planned).contains("rows by a secret hash of their key, from stage 0"));
}

#[test]
fn a_total_is_gathered_in_one_task() {
    let planned = Tables::shop().plan("SELECT max(cost) FROM sales", &partitions(3));
    assert_eq!((tasks(&planned), last_inputs(&planned)), (vec![3, 1], vec![(0, true)]));
}

#[test]
fn a_small_side_of_a_join_is_broadcast() {
    let sql = "SELECT note, size FROM sales JOIN shops ON shop = id";
    let planned = Tables::shop().plan(sql, &partitions(3));
    assert_eq!((tasks(&planned), last_inputs(&planned)), (vec![3, 3], vec![(0, true)]));
}

#[test]
fn an_outer_join_that_keeps_the_small_side_shuffles_both() {
    let sql = "SELECT note, size FROM shops LEFT JOIN sales ON shop = id";
    let planned = Tables::shop().plan(sql, &partitions(3));
    assert_eq!(last_inputs(&planned), [(0, false), (1, false)]);
}

#[test]
fn a_sort_is_divided_by_ranges_unless_it_has_a_limit() {
    let (tables, sql) = (Tables::shop(), "SELECT cost FROM sales ORDER BY cost");
    let planned = tables.plan(sql, &partitions(3));
    assert_eq!(tasks(&planned), [3, 3, 3]);
    assert!(explain(&planned).contains("rows by range of their key, from stage 1"));
    assert_eq!(tasks(&tables.plan(&format!("{sql} LIMIT 5"), &partitions(3))), [3, 1]);
}

#[test]
fn an_operator_that_cannot_be_shared_makes_one_task_and_is_named() {
    let sql = "SELECT note FROM sales JOIN stream ON shop = n";
    let planned = Tables::shop().plan(sql, &partitions(3));
    let reason = "its StreamingTableExec cannot be shared among tasks";
    assert_eq!(planned.one_task.as_deref(), Some(reason));
    let text = explain(&planned);
    assert!(text.contains(&format!("The query is one task, since {reason}.")), "{text}");
    assert!(text.contains("Stage 0: 1 task\n") && !text.contains("Stage 1"), "{text}");
}

#[test]
fn with_no_enclave_nothing_is_cut() {
    let options = Options { placement: Placement::Client, ..partitions(3) };
    assert!(matches!(Tables::shop().plan(BY_SHOP, &options).work, Work::Local(_)));
}

#[test]
fn a_table_whose_version_is_not_pinned_is_not_planned() {
    let query = Tables::shop().unpinned(BY_SHOP);
    let planned = block_on(Planner::default().plan((&query).into(), None, &enclaves(1)));
    assert_eq!(planned.err().map(|error| error.kind()), Some(Kind::Bug));
}

#[test]
fn sizes_that_no_table_has_overflow_nothing() {
    let tables = Tables::new([table("t", "a BIGINT, b STRING", 1 << 62, &[1 << 62, 1 << 62])]);
    let planned = tables.plan("SELECT * FROM t UNION ALL SELECT * FROM t", &partitions(2));
    assert_eq!(tasks(&planned), [4]);
}
