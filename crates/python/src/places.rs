//! `Places`: where output may be written.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::error::to_python;

#[pyclass(frozen, module = "davy._native")]
pub struct Places(davy_catalog::Places);

#[pymethods]
impl Places {
    #[new]
    fn new(home: PathBuf, store: &str) -> Self {
        Self(davy_catalog::Places::new(&home, store))
    }

    fn check_file(&self, path: PathBuf) -> PyResult<()> {
        self.0.file(&path).map(drop).map_err(to_python)
    }

    fn write_file(&self, py: Python<'_>, path: PathBuf, contents: &[u8]) -> PyResult<()> {
        py.detach(|| self.0.file(&path)?.write(contents)).map_err(to_python)
    }

    fn folder(&self, path: PathBuf) -> PyResult<PathBuf> {
        self.0.folder(&path).map_err(to_python)
    }
}
