//! Runs the files in `cases/`.
//!
//! A blank line ends a case, and `#` starts a comment line. A case is a statement, then `=>` and one
//! of: its columns, `error` and a class, `unsupported`, or `plan` and the plan on the next lines.

use std::fs;
use std::path::Path;

use davy_analyzer::{Change, Relation, Scope, functions};
use davy_error::{Kind, Result};
use davy_syntax::{Node, Plan, Statement, Transform};

use crate::{analyse, outcome, table};

/// Returns the rows that a query gives or a statement writes, and what is done with them.
fn resolve(scope: &Scope, text: &str) -> Result<(String, Relation)> {
    match Statement::parse(text)? {
        Statement::Query(plan) => Ok((String::new(), scope.relation(&plan)?)),
        Statement::Write(write) => {
            let (name, change) = scope.change(&write, &table)?;
            let verb = match change {
                Change::Create { .. } => "create",
                Change::Append(_) => "append",
                Change::Overwrite(_) => "overwrite",
                Change::Rewrite { operation, .. } => operation,
            };
            Ok((format!("{verb} {name}; "), change.rows().clone()))
        }
        other => panic!("the analyzer does not take {other:?}"),
    }
}

fn answer(text: &str, as_plan: bool) -> String {
    analyse(table, |scope| match resolve(scope, text) {
        Ok((_, rows)) if as_plan => format!("plan\n{}", rows.finish().unwrap().display_indent()),
        Ok((action, rows)) => action + &outcome(&Ok(rows)),
        Err(error) => outcome(&Err(error)),
    })
}

#[test]
fn each_case_gives_what_its_file_says() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/analyzer/cases");
    let (mut count, mut failures) = (0, Vec::new());
    for file in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        for case in lines.join("\n").trim().split("\n\n") {
            let (statement, expected) = case.split_once("\n=> ").expect(case);
            let got = answer(statement, expected.starts_with("plan"));
            if got != expected {
                failures.push(format!("{case}\nbut got\n=> {got}"));
            }
            count += 1;
        }
    }
    assert!(count > 0 && failures.is_empty(), "of {count} cases:\n\n{}", failures.join("\n\n"));
}

/// A library entry is parsed only when it is called, so nothing else finds a typo in a rare one.
#[test]
fn every_listed_function_is_defined() {
    analyse(table, |scope| {
        // This one takes no argument, and is refused on a row that is not from a file.
        for name in functions().into_iter().filter(|name| *name != "input_file_name") {
            let call = Plan::OneRow.then(Transform::Project(vec![Node::call(name, [])]));
            let Err(error) = scope.relation(&call) else { continue };
            let is_broken =
                matches!(error.class(), Some("UNRESOLVED_ROUTINE" | "PARSE_SYNTAX_ERROR"));
            assert!(error.is(Kind::Analysis) && !is_broken, "{name}: {error}");
        }
    });
}
