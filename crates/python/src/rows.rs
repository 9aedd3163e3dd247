//! `Rows`, a checked result.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use arrow_pyarrow::PyArrowType;
use davy_files::write as output;
use davy_syntax::{Statement, ZoneChoice};
use pyo3::prelude::*;

use crate::error::{StoreError, catching_panics, to_python};
use crate::options::WriteOptions;
use crate::worker::on_deep_stack;

#[pyclass(frozen, module = "davy._native")]
pub struct Rows(pub davy_files::write::ResultRows);

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn to_arrow(&self) -> PyResult<PyArrowType<arrow_pyarrow::Table>> {
        let (batches, schema) = catching_panics(|| self.0.exported().map_err(to_python))?;
        arrow_pyarrow::Table::try_new(batches, schema).map(PyArrowType).map_err(to_python)
    }

    fn cells(&self) -> PyResult<Vec<Vec<Option<String>>>> {
        catching_panics(|| Ok(self.0.cells()?))
    }

    fn find_formula(&self, py: Python<'_>) -> PyResult<Option<&str>> {
        py.detach(|| catching_panics(|| self.0.find_formula().map_err(to_python)))
    }

    #[pyo3(signature = (format, path, escape_formulas=false))]
    fn write(
        &self,
        py: Python<'_>,
        format: &str,
        path: Option<PathBuf>,
        escape_formulas: bool,
    ) -> PyResult<()> {
        let options =
            output::WriteOptions::of_command(format, escape_formulas).map_err(to_python)?;
        let write = || match path {
            Some(path) => self.0.write_file(&options, &path).map_err(to_python),
            None => {
                self.0.print(&options, io::stdout().lock()).map_err(|error| match error.kind() {
                    ErrorKind::BrokenPipe => error.into(),
                    _ => StoreError::new_err(format!("cannot write the result: {error}")),
                })
            }
        };
        py.detach(|| catching_panics(write))
    }

    fn write_parts(
        &self,
        py: Python<'_>,
        options: &WriteOptions,
        keys: usize,
        job: &str,
        folder: PathBuf,
    ) -> PyResult<Vec<PathBuf>> {
        let write = || self.0.write_parts(&options.0, keys, &folder, job);
        py.detach(|| catching_panics(|| Ok(write()?)))
    }
}

#[pyfunction]
pub fn escape_formula(text: String) -> String {
    output::escape_formula(text)
}

#[pyfunction]
pub fn gives_rows(py: Python<'_>, statement: &str) -> PyResult<bool> {
    use Statement::{Describe, History, Query, ShowTables, TimeZone};
    on_deep_stack(py, || {
        Ok(matches!(
            Statement::parse(statement)?,
            Query(_) | History(_) | ShowTables | Describe(_) | TimeZone(ZoneChoice::Unchanged)
        ))
    })
}
