//! Escaping for the text that the command line prints.

use pyo3::prelude::*;
use pyo3::types::PyString;

#[pyfunction]
pub fn escape_controls(text: &Bound<'_, PyString>) -> PyResult<String> {
    // A file's name that is not UTF-8 reaches Python as lone surrogates, which no `&str` can hold.
    let encoded = text.call_method1("encode", ("utf-8", "backslashreplace"))?;
    let text = String::from_utf8_lossy(encoded.extract::<&[u8]>()?);
    Ok(davy_control::terminal::escape_controls_in_lines(&text))
}
