//! `Settings`: the client's table of settings, parsed from names and text.

use std::cell::OnceCell;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(
    davy.settings,
    SettingError,
    PyValueError,
    "A setting does not exist, or cannot take the value given."
);

#[pyclass(frozen, module = "davy._native")]
pub struct Settings(pub davy_client::Settings);

#[pymethods]
impl Settings {
    #[new]
    fn new(
        py: Python<'_>,
        given: &Bound<'_, PyAny>,
        environment: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let expanduser = py.import("os.path")?.getattr("expanduser")?;
        let failure = OnceCell::new();
        let text = |called: PyResult<Bound<'_, PyAny>>| {
            let text = called.and_then(|value| value.extract::<Option<String>>());
            text.map_err(|error| failure.set(error)).ok().flatten()
        };
        let settings = davy_client::Settings::resolve(
            |name| text(given.call_method1("get", (name,))),
            |name| text(environment.call_method1("get", (name,))),
            |path| text(expanduser.call1((path,))).unwrap_or_default(),
        );
        failure.into_inner().map_or_else(|| settings.map(Self).map_err(refused), Err)
    }

    #[staticmethod]
    fn name_in(key: &str) -> PyResult<&'static str> {
        davy_client::Settings::name_in(key).map_err(refused)
    }

    fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("settings hold only text, numbers and flags")
    }
}

#[pyfunction]
pub fn parse_size(text: &str) -> Option<u64> {
    davy_client::parse_size(text).ok()
}

fn refused(error: davy_error::Error) -> PyErr {
    SettingError::new_err(error.to_string())
}
