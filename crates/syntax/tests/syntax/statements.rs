//! Statements, and the plans of queries.

use davy_syntax::statement::Write;
use davy_syntax::{Plan, Statement, Transform, ZoneChoice, listed};

use crate::failure;

/// Writes a plan's steps, with its inputs in brackets.
fn outline(plan: &Plan) -> String {
    match plan {
        Plan::Read { table, .. } => table.clone(),
        Plan::Transform(input, transform) => format!("{}({})", variant(transform), outline(input)),
        Plan::Join { left, right, kind, .. } => {
            format!("{kind:?}({}, {})", outline(left), outline(right))
        }
        Plan::SetOperation { left, right, operator, .. } => {
            format!("{operator:?}({}, {})", outline(left), outline(right))
        }
        Plan::WithRelations { tables, body } => {
            format!("With({}; {})", listed(tables.iter().map(|(name, _)| name)), outline(body))
        }
        leaf => variant(leaf),
    }
}

fn variant(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

fn query(text: &str) -> Plan {
    let Statement::Query(plan) = Statement::parse(text).unwrap() else { panic!("{text}") };
    plan
}

fn write(text: &str) -> Write {
    let Statement::Write(write) = Statement::parse(text).unwrap() else { panic!("{text}") };
    write
}

#[test]
fn a_query_becomes_a_plan() {
    for (text, steps) in [
        ("SELECT 1", "Select(OneRow)"),
        ("TABLE default.t", "Select(t)"),
        ("VALUES 1, 2", "Values"),
        ("SELECT * FROM range(3) r LIMIT 1", "Limit(Select(SubqueryAlias(Range)))"),
        ("SELECT * FROM a, b LEFT JOIN c USING (k)", "Select(Left(Inner(a, b), c))"),
        ("SELECT * FROM t LATERAL VIEW explode(xs) e AS x", "Select(Generate(t))"),
        ("SELECT * FROM t PIVOT (sum(v) + 1 FOR k IN (1))", "Select(Pivot(t))"),
        ("TABLE a UNION TABLE b ORDER BY 1", "Sort(Union(Select(a), Select(b)))"),
        ("WITH a AS (TABLE t), b AS (TABLE a) SELECT * FROM b", "With(a, b; Select(b))"),
    ] {
        assert_eq!(outline(&query(text)), steps, "{text}");
    }
}

#[test]
fn grouping_sets_are_spelled_out() {
    let Plan::Transform(_, step) = query("SELECT 1 FROM t GROUP BY a, ROLLUP(b, c)") else {
        panic!()
    };
    let Transform::Select { select, .. } = *step else { panic!() };
    let group = select.group.unwrap();
    assert_eq!(listed(&group.keys), "a, b, c");
    assert_eq!(group.sets.unwrap(), [vec![0, 1, 2], vec![0, 1], vec![0]]);
}

#[test]
fn an_insert_sees_the_tables_of_a_leading_with() {
    let Write::Insert(insert) =
        write("WITH s AS (SELECT 1) INSERT OVERWRITE t (a) SELECT * FROM s")
    else {
        panic!()
    };
    assert_eq!((&*insert.table, insert.overwrite, insert.by_name), ("t", true, false));
    assert_eq!(insert.columns, ["a"]);
    assert_eq!(outline(&insert.query), "With(s; Select(s))");
}

#[test]
fn truncate_is_a_delete_with_no_condition() {
    let condition = |text| match write(text) {
        Write::Delete(delete) => delete.condition.map(|test| test.to_string()),
        other => panic!("{other:?}"),
    };
    assert_eq!(condition("DELETE FROM t WHERE a > 1").as_deref(), Some(">(a, 1)"));
    assert_eq!(condition("TRUNCATE TABLE t"), None);
}

#[test]
fn history_alone_is_a_tables_name() {
    assert!(matches!(Statement::parse("DESC history"), Ok(Statement::Describe(_))));
    assert!(matches!(Statement::parse("DESC HISTORY t"), Ok(Statement::History(_))));
}

#[test]
fn a_zone_is_a_name_or_an_offset() {
    for (text, expected) in [
        ("SET TIME ZONE 'Asia/Tokyo'", "Asia/Tokyo"),
        ("SET spark.sql.session.timeZone = Asia/Tokyo", "Asia/Tokyo"),
        ("SET TIME ZONE INTERVAL -90 MINUTES", "-01:30"),
    ] {
        let Ok(Statement::TimeZone(ZoneChoice::Named(zone))) = Statement::parse(text) else {
            panic!("{text}")
        };
        assert_eq!(zone, expected);
    }
}

#[test]
fn a_clause_that_would_not_be_honoured_is_refused() {
    for text in [
        "MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN DELETE",
        "CREATE TABLE t (a INT) PARTITIONED BY (a)",
        "CREATE TABLE t (a INT NOT NULL)",
        "INSERT INTO t PARTITION (a = 1) SELECT 2",
        "TRUNCATE TABLE t WHERE a > 1",
        "DROP TABLE t PURGE",
        "SELECT * FROM other.t",
        "SELECT '${name}'",
        "WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r",
    ] {
        assert_eq!(failure(Statement::parse(text)), "unsupported", "{text}");
    }
}

#[test]
fn a_bad_statement_has_a_class() {
    for (text, class) in [
        ("SELECT 1; SELECT 2", "PARSE_SYNTAX_ERROR"),
        ("SELECT * FROM t FETCH FIRST 1 ROW ONLY", "PARSE_SYNTAX_ERROR"),
        ("WITH a AS (SELECT 1), A AS (SELECT 2) SELECT 3", "DUPLICATED_CTE_NAMES"),
        ("SELECT * FROM range(1, 2, 3, 4, 5)", "WRONG_NUM_ARGS"),
        ("SET TIME ZONE INTERVAL 19 HOURS", "INVALID_INTERVAL_FORMAT"),
    ] {
        assert_eq!(failure(Statement::parse(text)), class, "{text}");
    }
}
