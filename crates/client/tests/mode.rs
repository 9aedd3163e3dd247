//! The table of which mode a query gets, from the settings, its purpose and the tables that it reads.

use std::sync::Arc;

use arrow::datatypes::Schema;
use davy_client::{Mode, Purpose, Settings};
use davy_planner::Placement;
use davy_sealed::manifest::{Layout, Manifest};
use davy_tables::{Snapshot, Table};

const RESULT: Purpose = Purpose::Result;
const WRITE: Purpose = Purpose::Table { is_oblivious: false };
const OBLIVIOUS_WRITE: Purpose = Purpose::Table { is_oblivious: true };
const PIVOT: Purpose = Purpose::ColumnNames;
const RDD: Purpose = Purpose::Rdd;
const JOINT: Purpose = Purpose::Joint;

/// Whether the query reads an oblivious table.
const PLAIN: bool = false;
const OBLIVIOUS: bool = true;

/// An outcome is the mode's name, or `refused`, and then words that the remark or the error has.
const CASES: &[(&str, Purpose, bool, &str)] = &[
    ("", RESULT, PLAIN, "default"),
    ("", WRITE, PLAIN, "default"),
    ("", RDD, PLAIN, "default"),
    ("no_enclave", RESULT, PLAIN, "default on the client"),
    // Oblivious mode is asked for, or follows from a table.
    ("oblivious", RESULT, PLAIN, "oblivious"),
    ("", RESULT, OBLIVIOUS, "oblivious"),
    ("", WRITE, OBLIVIOUS, "oblivious"),
    ("", OBLIVIOUS_WRITE, PLAIN, "oblivious"),
    ("oblivious=false", RESULT, OBLIVIOUS, "default"),
    ("oblivious=false", OBLIVIOUS_WRITE, PLAIN, "oblivious"),
    ("oblivious reuse", RESULT, PLAIN, "oblivious: nor reuses results"),
    ("trust_host runner=sc://a", RESULT, OBLIVIOUS, "oblivious: neither trusts the host"),
    ("oblivious", RDD, PLAIN, "refused: RDDs"),
    ("", RDD, OBLIVIOUS, "refused: it reads the oblivious table t"),
    ("", PIVOT, OBLIVIOUS, "refused: pivot without a list of values"),
    ("no_enclave", RESULT, OBLIVIOUS, "refused: --no-enclave"),
    ("no_enclave", OBLIVIOUS_WRITE, PLAIN, "refused: --no-enclave"),
    // Only a result on a Spark runner may trust the host.
    ("trust_host runner=sc://a", RESULT, PLAIN, "exposed, or else default"),
    ("trust_host runner=spark:yarn reuse", RESULT, PLAIN, "exposed, or else reuse"),
    (
        "trust_host runner=sc://a no_enclave",
        RESULT,
        PLAIN,
        "exposed, or else default on the client",
    ),
    ("runner=sc://a", RESULT, PLAIN, "default"),
    ("trust_host", RESULT, PLAIN, "default: needs a Spark runner"),
    ("trust_host runner=hadoop", RESULT, PLAIN, "default: needs a Spark runner"),
    ("trust_host runner=sc://a", WRITE, PLAIN, "default: only for a query's result"),
    ("trust_host runner=sc://a", RDD, PLAIN, "default: only for a query's result"),
    ("trust_host runner=sc://a", PIVOT, PLAIN, "default: only for a query's result"),
    ("reuse", RESULT, PLAIN, "reuse"),
    ("reuse", WRITE, PLAIN, "reuse"),
    ("reuse no_enclave", RESULT, PLAIN, "reuse on the client"),
    // A joint job comes before every other mode.
    ("", JOINT, PLAIN, "joint"),
    ("reuse", JOINT, PLAIN, "joint"),
    ("oblivious", JOINT, PLAIN, "refused: oblivious mode"),
    ("no_enclave", JOINT, PLAIN, "refused: --no-enclave"),
    ("trust_host runner=sc://a", JOINT, PLAIN, "refused: --trust-host"),
];

#[test]
fn each_request_gets_its_mode() {
    for &(given, purpose, is_oblivious, expected) in CASES {
        let (outcome, detail) = choose(&settings(given), purpose, &snapshot(is_oblivious));
        let (expected, words) = expected.split_once(": ").unwrap_or((expected, ""));
        let case = format!("{given:?}, {purpose:?}, {is_oblivious}: {detail}");
        assert_eq!(outcome, expected, "{case}");
        assert!(detail.contains(words) && detail.is_empty() == words.is_empty(), "{case}");
    }
}

/// Returns the outcome, and the remark or the error.
fn choose(settings: &Settings, purpose: Purpose, snapshot: &Snapshot) -> (String, String) {
    let choice = match Mode::choose(settings, purpose, snapshot) {
        Ok(choice) => choice,
        Err(error) => return ("refused".to_owned(), error.to_string()),
    };
    let mut outcome = choice.mode.name().to_owned();
    if let Mode::Exposed { otherwise } = &choice.mode {
        outcome += &format!(", or else {}", otherwise.name());
    }
    if choice.placement == Placement::Client {
        outcome += " on the client";
    }
    (outcome, choice.remark.unwrap_or_default().to_owned())
}

/// Parses words of the form `name=value`, or `name` for a flag that is on.
fn settings(given: &str) -> Settings {
    let value = |wanted: &str| {
        let mut pairs = given.split(' ').map(|word| word.split_once('=').unwrap_or((word, "true")));
        pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
    };
    Settings::resolve(value, |_| None, str::to_owned).unwrap()
}

fn snapshot(is_oblivious: bool) -> Snapshot {
    let layout = is_oblivious.then(Layout::default);
    let table = Arc::new(Table {
        schema: Arc::new(Schema::empty()),
        manifest: Manifest { name: "t".to_owned(), layout, ..Manifest::default() },
        id: Default::default(),
        follows: true,
        faults: 0,
    });
    let mut snapshot = Snapshot::default();
    snapshot.insert(table.clone(), table);
    snapshot
}
