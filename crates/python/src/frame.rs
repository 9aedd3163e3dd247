//! `Frame`, a planned query, and `Rows`, its checked result.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_pyarrow::PyArrowType;
use davy_client::output::Style;
use davy_client::{self as client, Query, types};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::{QueryError, StoreError, to_python};
use crate::session::parse_mode;
use crate::worker::Worker;

#[pyclass(frozen, module = "davy._native")]
pub struct Frame {
    worker: Arc<Worker>,
    /// `None` for a statement that has already run.
    query: Option<Query>,
}

#[pyclass(frozen, module = "davy._native")]
pub struct Rows(client::Rows);

impl Frame {
    pub fn new(worker: &Arc<Worker>, query: Option<Query>) -> Self {
        Self { worker: worker.clone(), query }
    }

    fn query(&self) -> PyResult<&Query> {
        self.query
            .as_ref()
            .ok_or_else(|| QueryError::new_err("this statement gave no rows to work with"))
    }
}

#[pymethods]
impl Frame {
    #[getter]
    fn columns(&self) -> Vec<(String, String)> {
        self.query.as_ref().map_or(vec![], |query| types::describe(&query.schema()))
    }

    fn limit(&self, rows: usize) -> PyResult<Self> {
        let limited = self.query.as_ref().map(|query| query.limit(rows)).transpose();
        Ok(Self::new(&self.worker, limited.map_err(to_python)?))
    }

    fn count(&self) -> PyResult<Self> {
        Ok(Self::new(&self.worker, Some(self.query()?.count().map_err(to_python)?)))
    }

    fn run(&self, py: Python<'_>) -> PyResult<Rows> {
        let Some(query) = &self.query else {
            return Ok(Rows(client::Rows {
                schema: Arc::new(arrow::datatypes::Schema::empty()),
                batches: vec![],
            }));
        };
        self.worker.call(py, async |session| session.collect(query).await).map(Rows)
    }

    fn save(&self, py: Python<'_>, table: &str, mode: &str) -> PyResult<()> {
        let (query, mode) = (self.query()?, parse_mode(mode)?);
        self.worker.call(py, async |session| session.save(query, table, mode).await)
    }

    fn cached(&self, py: Python<'_>) -> PyResult<Self> {
        let query = self.query()?;
        Ok(Self::new(
            &self.worker,
            Some(self.worker.call(py, async |session| session.cache(query).await)?),
        ))
    }

    fn create_view(&self, py: Python<'_>, name: &str, replace: bool) -> PyResult<()> {
        let query = self.query()?.clone();
        self.worker.call(py, async |session| session.create_view(name, query, replace))
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        let query = self.query()?;
        self.worker.call(py, async |session| session.explain(query, None).await)
    }
}

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn to_arrow(&self) -> PyResult<PyArrowType<arrow_pyarrow::Table>> {
        let table = arrow_pyarrow::Table::try_new(self.0.batches.clone(), self.0.schema.clone());
        table.map(PyArrowType).map_err(|error| to_python(error.into()))
    }

    fn cells(&self) -> Vec<Vec<Option<String>>> {
        self.0.cells().collect()
    }

    fn write(&self, py: Python<'_>, format: &str, path: Option<PathBuf>) -> PyResult<()> {
        let style = match format {
            "table" => Style::Table,
            "csv" => Style::Csv,
            "json" => Style::Json,
            _ => return Err(PyValueError::new_err(format!("unknown format {format}"))),
        };
        py.detach(|| match path {
            Some(path) => self.0.write_file(style, &path).map_err(to_python),
            None => self.0.write(style, io::stdout().lock()).map_err(|error| match error.kind() {
                ErrorKind::BrokenPipe => error.into(),
                _ => StoreError::new_err(format!("cannot write the result: {error}")),
            }),
        })
    }
}
