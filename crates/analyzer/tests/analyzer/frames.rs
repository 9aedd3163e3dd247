//! The plans that only DataFrame calls build.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use davy_syntax::{
    GroupType, JoinKind, Literal, Matching, Node, Plan, Transform, parse_expression,
};

use crate::{analyse, outcome, table};

fn node(text: &str) -> Node {
    parse_expression(text).unwrap()
}

fn strings<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(str::to_owned).into()
}

fn select<const N: usize>(columns: [&str; N]) -> Plan {
    Plan::read("people").then(Transform::Project(columns.map(node).into()))
}

/// Returns the outcome of `transform` on three columns of `people`.
fn after(transform: Transform) -> String {
    let plan = select(["id", "name", "score"]).then(transform);
    analyse(table, |scope| outcome(&scope.relation(&plan)))
}

#[test]
fn a_frames_ancestors_are_not_resolved_again() {
    let lookups = AtomicUsize::new(0);
    let counted = |name: &str| {
        lookups.fetch_add(1, Ordering::Relaxed);
        table(name)
    };
    analyse(counted, |scope| {
        let mut rows = scope.relation(&Plan::read("people")).unwrap();
        for _ in 0..3 {
            let child = Arc::new(rows).into_plan().then(Transform::Filter(node("id > 1")));
            rows = scope.relation(&child).unwrap();
        }
        assert_eq!(rows.plan().to_string().matches("Filter").count(), 3);
    });
    assert_eq!(lookups.into_inner(), 1);
}

#[test]
fn columns_are_matched_by_whole_names_in_any_case() {
    let values = vec![("ID".to_owned(), node("id / 2")), ("a.b".to_owned(), node("true"))];
    assert_eq!(
        after(Transform::WithColumns(values)),
        "ID: double, name: string, score: double, a.b: boolean"
    );
    let renames = [("id", "n"), ("N", "m")].map(|(old, new)| (old.to_owned(), new.to_owned()));
    assert_eq!(
        after(Transform::WithColumnsRenamed(renames.into())),
        "m: int, name: string, score: double"
    );
    let drop = |names, columns| after(Transform::Drop { names, columns });
    assert_eq!(drop(strings(["NAME", "absent"]), vec![node("score")]), "id: int");
    assert_eq!(drop(strings(["id", "name", "score"]), vec![]), "unsupported");
}

#[test]
fn a_union_by_name_fills_missing_columns_only_if_asked() {
    let union = |allow_missing| {
        let (left, right) = (select(["id", "name"]).into(), select(["score", "id"]).into());
        let plan = Plan::UnionByName { left, right, allow_missing };
        analyse(table, |scope| outcome(&scope.relation(&plan)))
    };
    assert_eq!(union(true), "id: int, name: string, score: double");
    assert_eq!(union(false), "error there is no column score; the columns are id, name");
}

#[test]
fn a_fill_changes_only_the_columns_of_its_kind() {
    let fill = Transform::NaFill { columns: None, value: Literal::double(0.5) };
    let plan = select(["id", "name", "score"]).then(fill);
    let rows = analyse(table, |scope| scope.relation(&plan));
    assert_eq!(outcome(&rows), "id: int, name: string, score: double");
    let plan = rows.unwrap().plan().to_string();
    let is_filled = |name| plan.contains(&format!("END AS {name}#"));
    assert_eq!(["id", "name", "score"].map(is_filled), [true, false, true], "{plan}");
}

#[test]
fn statistics_name_their_columns_and_check_their_arguments() {
    assert_eq!(
        after(Transform::StatSummary(vec![])),
        "summary: string, id: string, name: string, score: string"
    );
    assert_eq!(after(Transform::StatSummary(strings(["mode"]))), "unsupported");
    assert_eq!(after(Transform::StatCorr(node("id"), node("name"))), "error NON_NUMERIC_COLUMN");
    let (down, across) = ("id".to_owned(), "name".to_owned());
    let crosstab = Transform::StatCrosstab { down, across, values: vec![Node::string("Ada")] };
    assert_eq!(after(crosstab), "id_name: string, Ada: bigint");
}

#[test]
fn a_grouping_set_holds_only_keys() {
    let grouped = |member| {
        let group_type = GroupType::GroupingSets(vec![vec![node(member)], vec![]]);
        let (keys, aggregates) = (vec![node("id")], vec![node("max(score)")]);
        after(Transform::Aggregate { keys, group_type, aggregates })
    };
    assert_eq!(grouped("ID"), "id: int, max(score): double");
    assert_eq!(grouped("name"), "error name is in a grouping set; add it to the grouping columns");
}

#[test]
fn a_frames_column_is_ambiguous_when_the_frame_is_joined_to_itself() {
    analyse(table, |scope| {
        let people = Arc::new(scope.relation(&Plan::read("people")).unwrap().marked());
        let id = people.column(scope, "id").unwrap();
        let side = people.into_plan();
        let both = side.clone().join(side, JoinKind::Inner, Matching::All);
        let ids = scope.relation(&both.then(Transform::Project(vec![id])));
        assert_eq!(outcome(&ids), "error AMBIGUOUS_COLUMN_REFERENCE");
    });
}
