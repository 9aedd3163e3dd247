//! What the owner is told of a task that fails, in a job of its own and in a joint one.

use datafusion_common::{DataFusionError, Result};
use davy_error::{Error, Kind};
use davy_operators::failure::report;

const SECRET: &str = "another owner's value";

type Work = fn() -> Result<()>;

const BUGS: [Work; 3] = [
    || panic!("{SECRET}"),
    || Err(DataFusionError::Internal(SECRET.into())),
    || Err(DataFusionError::Internal(SECRET.into()).context("in a join")),
];

fn failure(work: Work, is_joint: bool) -> Error {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let reported = report(async move { work() }, is_joint, Error::query("raise --memory"));
    runtime.block_on(reported).unwrap_err()
}

#[test]
fn a_panic_or_an_internal_error_is_a_bug_with_its_text() {
    for bug in BUGS {
        let error = failure(bug, false);
        assert_eq!((error.kind(), error.class()), (Kind::Bug, Some("INTERNAL_ERROR")));
        assert_eq!(error.message(), SECRET);
    }
}

#[test]
fn in_a_joint_job_a_bug_gives_no_text() {
    for bug in BUGS {
        let error = failure(bug, true);
        assert_eq!((error.kind(), error.class()), (Kind::Bug, Some("INTERNAL_ERROR")));
        assert!(!format!("{error:?}").contains(SECRET));
    }
}

#[test]
fn in_a_joint_job_the_class_comes_from_the_error_and_not_from_its_text() {
    let classed: Work = || Err(Error::query(SECRET).with_class("DIVIDE_BY_ZERO").into());
    let worded: Work = || Err(Error::query(format!("[DIVIDE_BY_ZERO] {SECRET}")).into());
    for (work, class) in [(classed, "DIVIDE_BY_ZERO"), (worded, "QUERY_FAILED")] {
        let error = failure(work, true);
        assert_eq!(error.class(), Some(class));
        assert!(!format!("{error:?}").contains(SECRET));
        assert!(failure(work, false).message().contains(SECRET));
    }
}

#[test]
fn a_refusal_of_memory_names_the_remedy_and_nothing_else() {
    for is_joint in [false, true] {
        let error = failure(|| Err(DataFusionError::ResourcesExhausted(SECRET.into())), is_joint);
        assert_eq!(error.to_string(), "raise --memory");
    }
}
