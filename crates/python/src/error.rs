//! The one place where errors become exceptions.

use davy_error::{Error, Kind};
use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::prelude::*;

create_exception!(davy, DavyError, PyException, "The base of Davy's errors.");
create_exception!(
    davy,
    QueryError,
    DavyError,
    "Bad input, a failed query, or something that is not supported."
);
create_exception!(
    davy,
    StoreError,
    DavyError,
    "The home, the store, a host or the runner could not do its work."
);
create_exception!(
    davy,
    IntegrityError,
    DavyError,
    "Something from an untrusted part was damaged, missing or out of place."
);
create_exception!(
    davy,
    AttestationError,
    DavyError,
    "An enclave did not prove an identity that the policy accepts."
);

pub fn to_python(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error.kind() {
        Kind::Analysis => query_error(message, true),
        Kind::Query | Kind::Unsupported | Kind::Conflict | Kind::Bug => query_error(message, false),
        Kind::Environment => StoreError::new_err(message),
        Kind::Integrity => IntegrityError::new_err(message),
        Kind::Attestation => AttestationError::new_err(message),
        Kind::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// `davy.errors` has Spark's subclasses of `QueryError`, and chooses among them.
fn query_error(message: String, is_from_analysis: bool) -> PyErr {
    Python::attach(|py| {
        let errors = py.import("davy.errors");
        errors
            .and_then(|errors| errors.call_method1("_query_error", (message, is_from_analysis)))
            .map_or_else(|failure| failure, PyErr::from_value)
    })
}
