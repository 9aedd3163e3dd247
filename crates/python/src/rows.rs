//! `Rows`, a checked result.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use arrow_pyarrow::PyArrowType;
use davy_client::output::Style;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::{StoreError, to_python};

#[pyclass(frozen, module = "davy._native")]
pub struct Rows(pub davy_client::Rows);

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn to_arrow(&self) -> PyResult<PyArrowType<arrow_pyarrow::Table>> {
        let (batches, schema) = self.0.exported().map_err(to_python)?;
        arrow_pyarrow::Table::try_new(batches, schema).map(PyArrowType).map_err(to_python)
    }

    fn cells(&self) -> io::Result<Vec<Vec<Option<String>>>> {
        self.0.cells().collect()
    }

    fn write(&self, py: Python<'_>, format: &str, path: Option<PathBuf>) -> PyResult<()> {
        let style = match format {
            "table" => Style::Table,
            "csv" => Style::Csv,
            "spreadsheet" => Style::Spreadsheet,
            "parquet" => Style::Parquet,
            "json" => Style::Json,
            _ => return Err(PyValueError::new_err(format!("unknown format {format}"))),
        };
        py.detach(|| match path {
            Some(path) => self.0.write_file(style, &path).map_err(to_python),
            None => self.0.print(style, io::stdout().lock()).map_err(|error| match error.kind() {
                ErrorKind::BrokenPipe => error.into(),
                _ => StoreError::new_err(format!("cannot write the result: {error}")),
            }),
        })
    }
}
