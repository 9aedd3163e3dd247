//! The one place where errors become exceptions. `davy.errors` declares their classes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use davy_error::{Error, Kind};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(davy.errors, DavyError);
import_exception!(davy.errors, QueryError);
import_exception!(davy.errors, StoreError);
import_exception!(davy.errors, IntegrityError);
import_exception!(davy.errors, AttestationError);

pub fn to_python(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let kind = match error.kind() {
        Kind::Analysis => "analysis",
        Kind::Query => "query",
        Kind::Unsupported => "unsupported",
        Kind::Conflict => "conflict",
        Kind::Environment => "environment",
        Kind::Integrity => "integrity",
        Kind::Attestation => "attestation",
        Kind::Bug => "bug",
        Kind::Interrupted => return PyKeyboardInterrupt::new_err(()),
    };
    let details = (error.to_string(), kind, error.class(), error.target_type());
    Python::attach(|py| {
        py.import("davy.errors")
            .and_then(|errors| errors.call_method1("_exception", details))
            .map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Runs work on users' values outside the `Worker`, and like it reports a panic as a bug.
pub fn catching_panics<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|panic| Err(to_python(Error::from_panic(panic))))
}
