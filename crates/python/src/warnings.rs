//! The warnings of a call that did not fail.

use std::ffi::CString;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, create_exception};

create_exception!(
    davy,
    ReuseWarning,
    PyUserWarning,
    "A result could not be reused, kept or removed. The answer is right all the same."
);

create_exception!(
    davy,
    PlanWarning,
    PyUserWarning,
    "A query did not run as the settings asked. The answer is right all the same."
);

create_exception!(
    davy,
    TableWarning,
    PyUserWarning,
    "A change to a table is committed, and has an effect that the user may not expect."
);

/// Issues each of `warnings` as a `W`.
pub fn warn<W: PyTypeInfo>(py: Python<'_>, warnings: Vec<String>) -> PyResult<()> {
    warnings.into_iter().try_for_each(|warning| {
        let message = CString::new(warning.replace('\0', " ")).expect("it has no zero byte");
        PyErr::warn(py, &py.get_type::<W>(), &message, 1)
    })
}
