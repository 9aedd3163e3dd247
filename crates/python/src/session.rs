//! `Session`, and the values that only it takes or gives.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_pyarrow::PyArrowType;
use davy_analyzer::Relation;
use davy_client::Attachments;
use davy_runtime::{Binaries, Progress};
use davy_syntax::{Plan, ZoneChoice};
use pyo3::prelude::*;

use crate::code::Function;
use crate::expr::Expr;
use crate::frame::Frame;
use crate::joint::Joint;
use crate::key_admin::KeyAdmin;
use crate::options::{Declared, ReadOptions, declared, parse_mode};
use crate::settings::Settings;
use crate::worker::Worker;
use crate::zone::TimeZone;

#[pyclass(frozen, module = "davy._native")]
pub struct Session(Arc<Worker>);

#[pyclass(frozen, get_all, module = "davy._native")]
pub struct Table {
    name: String,
    version: u64,
    rows: u64,
    files: usize,
    bytes: u64,
    columns: Vec<(String, String)>,
    public: Option<Vec<String>>,
    exposed: Vec<String>,
}

#[pymethods]
impl Session {
    #[new]
    #[pyo3(signature = (*, home, store, host, enclave, passphrase=None))]
    fn new(
        py: Python<'_>,
        home: PathBuf,
        store: &str,
        host: PathBuf,
        enclave: PathBuf,
        passphrase: Option<&str>,
    ) -> PyResult<Self> {
        let worker = Worker::default();
        worker.with_slot(py, async |slot| {
            davy_catalog::Places::new(&home, store).check_home()?;
            *slot = Some(davy_client::Session::open(
                davy_catalog::Home::open(&home, passphrase)?,
                store,
                Binaries { host, enclave },
                worker.interrupt.clone(),
            )?);
            Ok(())
        })?;
        Ok(Self(Arc::new(worker)))
    }

    #[pyo3(signature = (settings, runner_command=None, progress=None))]
    fn configure(
        &self,
        py: Python<'_>,
        settings: &Settings,
        runner_command: Option<Vec<String>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        // A bar that cannot be drawn is no reason to stop a job.
        let progress = progress.map(|show| -> Progress {
            Arc::new(move |stage, finished, tasks| {
                Python::attach(|py| drop(show.call1(py, (stage, finished, tasks))))
            })
        });
        let attachments = Attachments { runner_command, progress, ..Attachments::default() };
        self.0.call(py, async |session| session.configure(settings.0.clone(), attachments).await)
    }

    #[getter]
    fn time_zone(&self, py: Python<'_>) -> PyResult<TimeZone> {
        self.0.call(py, async |session| session.time_zone()).map(TimeZone)
    }

    fn set_time_zone(&self, py: Python<'_>, name: Option<String>) -> PyResult<()> {
        let choice = name.map_or(ZoneChoice::Default, ZoneChoice::Named);
        self.0.call(py, async |session| session.set_time_zone(&choice))
    }

    #[getter]
    fn key_admin(&self) -> KeyAdmin {
        KeyAdmin(self.0.clone())
    }

    #[getter]
    fn joint(&self) -> Joint {
        Joint(self.0.clone())
    }

    #[getter]
    fn store(&self, py: Python<'_>) -> PyResult<String> {
        self.0.call(py, async |session| Ok(session.store().to_owned()))
    }

    #[getter]
    fn owner(&self, py: Python<'_>) -> PyResult<String> {
        self.0.call(py, async |session| Ok(session.owner()))
    }

    #[pyo3(signature = (text, parameters=HashMap::new()))]
    fn sql(
        &self,
        py: Python<'_>,
        text: &str,
        parameters: HashMap<String, Expr>,
    ) -> PyResult<Frame> {
        let parameters = parameters.into_iter().map(|(name, value)| (name, value.0)).collect();
        self.frame(py, async |session| {
            Ok(session.sql(text, &parameters).await?.unwrap_or(Relation::empty(&[])?))
        })
    }

    fn range(&self, py: Python<'_>, start: i64, end: i64, step: i64) -> PyResult<Frame> {
        self.frame(py, async |session| {
            session.analyse(|scope| scope.relation(&Plan::range(start, end, step)))
        })
    }

    fn explain(&self, py: Python<'_>, text: &str) -> PyResult<String> {
        self.0.call(py, async |session| session.explain_sql(text).await)
    }

    fn table(&self, py: Python<'_>, name: &str) -> PyResult<Frame> {
        self.frame(py, async |session| session.table(name))
    }

    #[pyo3(signature = (paths, table, mode, options, layout=None))]
    fn seal(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        table: &str,
        mode: &str,
        options: &ReadOptions,
        layout: Option<&Declared>,
    ) -> PyResult<Table> {
        let mode = parse_mode(mode)?;
        self.0
            .call(py, async |session| {
                session.seal(&paths, table, mode, &options.0, declared(layout)).await
            })
            .map(Table::from)
    }

    fn set_parquet_options(&self, py: Python<'_>, options: Vec<(String, String)>) -> PyResult<()> {
        self.0.call(py, async |session| {
            session.set_parquet_options(options);
            Ok(())
        })
    }

    fn read_files(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        format: &str,
        schema: Option<String>,
        options: Vec<(String, String)>,
    ) -> PyResult<Frame> {
        self.frame(py, async |session| session.read_files(&paths, format, schema, options).await)
    }

    fn read_arrow(
        &self,
        py: Python<'_>,
        table: PyArrowType<arrow_pyarrow::Table>,
    ) -> PyResult<Frame> {
        let (batches, schema) = table.0.into_inner();
        self.frame(py, async |session| session.read_batches(&schema, batches).await)
    }

    fn tables(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.0.call(py, async |session| session.tables().await)
    }

    fn views(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.0.call(py, async |session| Ok(session.views()))
    }

    fn describe(&self, py: Python<'_>, name: &str) -> PyResult<Table> {
        self.0.call(py, async |session| session.describe(name).await).map(Table::from)
    }

    fn members(&self, py: Python<'_>, table: &str) -> PyResult<Frame> {
        self.frame(py, async |session| session.show_members(table).await)
    }

    fn drop(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.0.call(py, async |session| session.drop_table(name).await)
    }

    fn drop_view(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.0.call(py, async |session| Ok(session.drop_view(name)))
    }

    fn refresh(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.0.call(py, async |session| session.refresh(name).await)
    }

    fn clear_caches(&self, py: Python<'_>) -> PyResult<()> {
        self.0.call(py, async |session| {
            session.clear_caches().await;
            Ok(())
        })
    }

    fn set_cached(&self, py: Python<'_>, name: &str, is_cached: bool) -> PyResult<()> {
        self.0.call(py, async |session| {
            session.set_cached(name, is_cached);
            Ok(())
        })
    }

    fn is_cached(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.0.call(py, async |session| Ok(session.is_cached(name)))
    }

    fn register(&self, py: Python<'_>, name: &str, function: &Function) -> PyResult<()> {
        self.0.call(py, async |session| {
            session.register(name, function.0.clone());
            Ok(())
        })
    }

    fn take_accumulator_updates(&self, py: Python<'_>) -> PyResult<Vec<Vec<u8>>> {
        self.0.call(py, async |session| Ok(session.take_accumulator_updates()))
    }

    #[getter]
    fn parallelism(&self, py: Python<'_>) -> PyResult<usize> {
        self.0.call(py, async |session| Ok(session.parallelism()))
    }

    fn last_report(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.0
            .call(py, async |session| Ok(session.last_report().map(davy_runtime::Report::to_json)))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with_slot(py, async |slot| match slot.take() {
            Some(session) => session.close().await,
            None => Ok(()),
        })
    }
}

impl Session {
    fn frame(
        &self,
        py: Python<'_>,
        query: impl AsyncFnOnce(&mut davy_client::Session) -> davy_error::Result<Relation> + Send,
    ) -> PyResult<Frame> {
        Ok(Frame::new(&self.0, self.0.call(py, query)?))
    }
}

impl From<Arc<davy_tables::Table>> for Table {
    fn from(table: Arc<davy_tables::Table>) -> Self {
        let manifest = &table.manifest;
        Self {
            name: manifest.name.clone(),
            version: manifest.version,
            rows: manifest.rows(),
            files: manifest.files.len(),
            bytes: manifest.stored_bytes(),
            columns: davy_tables::schema::describe(&table.schema),
            public: table.is_oblivious().then(|| davy_tables::oblivious::facts(&table)),
            exposed: davy_tables::exposed::facts(&table),
        }
    }
}
