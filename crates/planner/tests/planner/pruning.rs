//! A job reads only the tables, columns and row groups that its query needs.

use davy_planner::explain;

use crate::fixture::{Tables, enclaves, tasks};

#[test]
fn only_the_columns_that_are_read_count_towards_the_tasks() {
    let tables = Tables::shop();
    let tasks_for = |sql| tasks(&tables.plan(sql, &enclaves(4)));
    assert_eq!(tasks_for("SELECT max(cost) FROM (SELECT * FROM sales)"), [1]);
    assert_eq!(tasks_for("SELECT max(note) FROM (SELECT * FROM sales)"), [4, 1]);
}

#[test]
fn a_filter_reaches_the_scan_to_skip_row_groups() {
    let tables = Tables::shop();
    let skips = |sql| explain(&tables.plan(sql, &enclaves(1))).contains("pruning_predicate=");
    assert!(skips("SELECT note FROM (SELECT * FROM sales) WHERE cost > 5"));
    assert!(!skips("SELECT note FROM sales"));
}

#[test]
fn a_job_lists_each_file_that_it_reads_once_and_no_other() {
    let tables = Tables::shop();
    let read = |sql| {
        let read = tables.plan(sql, &enclaves(1)).tables;
        (Vec::from_iter(read.versions().into_keys()), read.files.len())
    };
    let self_join = "SELECT a.size FROM shops a JOIN shops b ON a.size = b.id";
    assert_eq!(read(self_join), (vec!["shops".to_owned()], 1));
    let dead_branch = "SELECT id FROM shops UNION ALL SELECT shop FROM sales WHERE false";
    assert_eq!(read(dead_branch), (vec!["shops".to_owned()], 1));
}
