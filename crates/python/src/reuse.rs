//! `ReuseWarning`: something that reuse could not do, and that did not fail the call.

use std::ffi::CString;

use pyo3::create_exception;
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;

create_exception!(
    davy,
    ReuseWarning,
    PyUserWarning,
    "A result could not be reused, kept or removed. The answer is right all the same."
);

pub fn warn(py: Python<'_>, warnings: Vec<String>) -> PyResult<()> {
    warnings.into_iter().try_for_each(|warning| {
        let message = CString::new(warning.replace('\0', " ")).expect("it has no zero byte");
        PyErr::warn(py, &py.get_type::<ReuseWarning>(), &message, 1)
    })
}
