//! `Joint` and `Proposal`: jobs of several owners.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use davy_joint::{Record, Reviewed, Rules};
use davy_runtime::Report;
use pyo3::prelude::*;

use crate::error::{QueryError, to_python};
use crate::rows::Rows;
use crate::worker::Worker;

#[pyclass(frozen, module = "davy._native")]
pub struct Joint(pub Arc<Worker>);

#[pyclass(frozen, module = "davy._native")]
pub struct Proposal(Arc<Worker>, Reviewed);

#[pymethods]
impl Joint {
    /// `rules` is a JSON object of the options of `davy job offer`.
    fn offer(
        &self,
        py: Python<'_>,
        table: &str,
        to: PathBuf,
        name: Option<&str>,
        rules: &str,
    ) -> PyResult<()> {
        self.0.call(py, async |session| {
            session.offer(table, name, Rules::from_json(rules)?, &to).await
        })
    }

    fn describe(&self, py: Python<'_>, path: PathBuf) -> PyResult<String> {
        let stop = &self.0.interrupt;
        self.0
            .call(py, async |session| stop.or(davy_joint::describe(session.catalog(), &path)).await)
    }

    fn propose(
        &self,
        py: Python<'_>,
        sql: &str,
        offers: Vec<PathBuf>,
        recipients: Vec<String>,
        to: PathBuf,
    ) -> PyResult<()> {
        self.0.call(py, async |session| session.propose(sql, &offers, &recipients, &to).await)
    }

    fn review(&self, py: Python<'_>, path: PathBuf) -> PyResult<Proposal> {
        let stop = &self.0.interrupt;
        let job = self.0.call(py, async |session| {
            stop.or(davy_joint::review(session.catalog(), &path)).await
        })?;
        Ok(Proposal(self.0.clone(), job))
    }

    fn approvals(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(self.records(py)?.into_iter().map(|record| record.json).collect())
    }

    fn describe_approvals(&self, py: Python<'_>, full: bool) -> PyResult<Vec<String>> {
        Ok(self.records(py)?.iter().map(|record| record.describe(full)).collect())
    }

    fn describe_budgets(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let stop = &self.0.interrupt;
        self.0.call(py, async |session| stop.or(davy_joint::budgets(session.catalog())).await)
    }
}

impl Joint {
    fn records(&self, py: Python<'_>) -> PyResult<Vec<Record>> {
        self.0.call(py, async |session| davy_joint::approvals(&session.catalog().home))
    }
}

#[pymethods]
impl Proposal {
    #[getter]
    fn summary(&self) -> String {
        self.1.to_json()
    }

    #[getter]
    fn description(&self) -> String {
        self.1.describe()
    }

    fn warning(&self, py: Python<'_>) -> PyResult<Option<&'static str>> {
        self.0.call(py, async |session| Ok(session.approval_warning()))
    }

    fn check_budgets(&self) -> PyResult<()> {
        self.1.check_budgets().map_err(to_python)
    }

    fn approve(
        &self,
        py: Python<'_>,
        wait: f64,
        accepts_changes: bool,
        on_result: Py<PyAny>,
    ) -> PyResult<()> {
        let (wait, mut wants_more) = (seconds(wait)?, Ok(true));
        let on_result = |rows, report: &Report| {
            let given = (Rows(rows), report.to_json());
            wants_more = Python::attach(|py| on_result.call1(py, given)?.is_truthy(py));
            if matches!(wants_more, Ok(true)) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        self.0.call(py, async move |session| {
            session.approve(&self.1, wait, accepts_changes, on_result).await
        })?;
        wants_more.map(drop)
    }

    fn run(&self, py: Python<'_>, wait: f64, accepts_changes: bool) -> PyResult<Option<Rows>> {
        let wait = seconds(wait)?;
        Ok(self
            .0
            .call(py, async |session| session.run_jointly(&self.1, wait, accepts_changes).await)?
            .map(Rows))
    }
}

fn seconds(wait: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(wait)
        .map_err(|_| QueryError::new_err(format!("cannot wait for {wait} seconds")))
}
