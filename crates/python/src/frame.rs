//! `Frame`, an analysed query.

use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow_pyarrow::PyArrowType;
use davy_analyzer::syntax::Node;
use davy_analyzer::{Combine, Group, JoinKind, Matching, Relation, Scope, Select};
use davy_error::Result;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::code::Code;
use crate::expr::{Expr, nodes};
use crate::options::{Declared, declared, parse_mode};
use crate::rows::Rows;
use crate::worker::Worker;

#[pyclass(frozen, module = "davy._native")]
pub struct Frame {
    worker: Arc<Worker>,
    rows: Relation,
}

impl Frame {
    pub fn new(worker: &Arc<Worker>, rows: Relation) -> Self {
        Self { worker: worker.clone(), rows: rows.marked() }
    }

    fn analyse<T: Send>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&Relation, &Scope) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.worker.call(py, async |session| session.analyse(|scope| step(&self.rows, scope)))
    }

    fn derive(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&Relation, &Scope) -> Result<Relation> + Send,
    ) -> PyResult<Self> {
        Ok(Self::new(
            &self.worker,
            self.analyse(py, |rows, scope| step(rows, scope)?.within_limits())?,
        ))
    }

    /// For a step that names columns by `nodes`.
    fn derive_by(
        &self,
        py: Python<'_>,
        nodes: &[Node],
        step: impl FnOnce(&Relation, &Scope) -> Result<Relation> + Send,
    ) -> PyResult<Self> {
        self.derive(py, |rows, scope| {
            rows.check_sides(scope, nodes).and_then(|()| step(rows, scope))
        })
    }

    /// What takes this frame's place gets no marks of its own.
    fn stand_in(&self, rows: Relation) -> Self {
        Self { worker: self.worker.clone(), rows }
    }

    /// Another session's tables are under other keys.
    fn sibling<'f>(&self, other: &'f Self) -> PyResult<&'f Relation> {
        match Arc::ptr_eq(&self.worker, &other.worker) {
            true => Ok(&other.rows),
            false => Err(crate::error::QueryError::new_err(
                "these DataFrames belong to different sessions",
            )),
        }
    }
}

#[pymethods]
impl Frame {
    #[getter]
    fn columns(&self) -> Vec<(String, String)> {
        self.rows
            .columns()
            .iter()
            .map(|column| (column.name.clone(), column.of.to_string()))
            .collect()
    }

    fn arrow_schema(&self) -> PyArrowType<Schema> {
        PyArrowType(self.rows.schema())
    }

    fn column(&self, py: Python<'_>, name: &str) -> PyResult<Expr> {
        self.analyse(py, |rows, scope| rows.column(scope, name)).map(Expr)
    }

    fn outputs(&self) -> Vec<Expr> {
        self.rows.columns().iter().map(|column| Expr(column.node(&column.name))).collect()
    }

    fn positions(&self, py: Python<'_>, column: Expr) -> PyResult<Vec<usize>> {
        self.analyse(py, |rows, scope| Ok(rows.positions(scope, &column.0)))
    }

    fn check_drop(&self, py: Python<'_>, column: Expr) -> PyResult<()> {
        self.analyse(py, |rows, scope| rows.check_drop(scope, &column.0))
    }

    fn select(&self, py: Python<'_>, columns: Vec<Expr>) -> PyResult<Self> {
        let columns = nodes(columns);
        self.derive_by(py, &columns, |rows, scope| Select::of(&*columns).run(scope, rows))
    }

    fn filter(&self, py: Python<'_>, condition: Expr) -> PyResult<Self> {
        let test = [condition.0];
        self.derive_by(py, &test, |rows, scope| rows.filter(scope, &test[0]))
    }

    fn sort(&self, py: Python<'_>, keys: Vec<Expr>) -> PyResult<Self> {
        let keys = nodes(keys);
        self.derive_by(py, &keys, |rows, scope| rows.sort(scope, &keys))
    }

    fn limit(&self, py: Python<'_>, rows: usize) -> PyResult<Self> {
        self.derive(py, |all, _| all.limit(0, Some(rows)))
    }

    fn offset(&self, py: Python<'_>, rows: usize) -> PyResult<Self> {
        self.derive(py, |all, _| all.limit(rows, None))
    }

    fn alias(&self, name: &str) -> Self {
        Self::new(&self.worker, self.rows.alias(name))
    }

    #[pyo3(signature = (on=None))]
    fn distinct(&self, py: Python<'_>, on: Option<Vec<usize>>) -> PyResult<Self> {
        self.derive(py, |rows, _| rows.distinct(on.as_deref()))
    }

    #[pyo3(signature = (keys, values, sets=None))]
    fn aggregate(
        &self,
        py: Python<'_>,
        keys: Vec<Expr>,
        values: Vec<Expr>,
        sets: Option<Vec<Vec<usize>>>,
    ) -> PyResult<Self> {
        let (keys, values) = (nodes(keys), nodes(values));
        self.derive_by(py, &[&*keys, &values].concat(), |rows, scope| {
            Select::grouped(Group { keys, sets }, values).run(scope, rows)
        })
    }

    fn pivot(
        &self,
        py: Python<'_>,
        keys: Vec<Expr>,
        column: Expr,
        cases: Vec<Expr>,
        values: Vec<Expr>,
    ) -> PyResult<Self> {
        let (keys, values) = (nodes(keys), nodes(values));
        self.derive_by(py, &[Node::Several([&*keys, &values].concat())], |rows, scope| {
            rows.pivot(scope, Some(keys), &column.0, &nodes(cases), &values)
        })
    }

    fn unpivot(
        &self,
        py: Python<'_>,
        ids: Vec<Expr>,
        values: Vec<Expr>,
        name: &str,
        value: String,
    ) -> PyResult<Self> {
        let (ids, values) = (nodes(ids), nodes(values));
        self.derive_by(py, &[Node::Several([&*ids, &values].concat())], |rows, scope| {
            rows.unpivot(scope, Some(ids), &values, name, &[value])
        })
    }

    #[pyo3(signature = (other, how, on=None, using=vec![]))]
    fn join(
        &self,
        py: Python<'_>,
        other: &Self,
        how: &str,
        on: Option<Expr>,
        using: Vec<String>,
    ) -> PyResult<Self> {
        let kind = match how {
            "semi" => JoinKind::LeftSemi,
            "anti" => JoinKind::LeftAnti,
            how => how.parse().map_err(|_| PyValueError::new_err(format!("unknown join {how}")))?,
        };
        let (other, matching) =
            (self.sibling(other)?, on.map_or(Matching::Using(using), |on| Matching::On(on.0)));
        self.derive(py, |rows, scope| rows.join(scope, other, kind, &matching))
    }

    fn combine(&self, py: Python<'_>, other: &Self, how: &str, all: bool) -> PyResult<Self> {
        let how = match how {
            "union" => Combine::Union,
            "intersect" => Combine::Intersect,
            "except" => Combine::Except,
            _ => return Err(PyValueError::new_err(format!("unknown set operation {how}"))),
        };
        let other = self.sibling(other)?;
        self.derive(py, |rows, scope| rows.combine(scope, other, how, all))
    }

    fn count(&self, py: Python<'_>) -> PyResult<Self> {
        self.derive(py, Relation::count)
    }

    fn run(&self, py: Python<'_>) -> PyResult<Rows> {
        self.worker.call(py, async |session| session.collect(&self.rows).await).map(Rows)
    }

    fn run_for_export(&self, py: Python<'_>) -> PyResult<Rows> {
        Ok(Rows(self.run(py)?.0.with_offsets()))
    }

    #[pyo3(signature = (table, mode, layout=None))]
    fn save(
        &self,
        py: Python<'_>,
        table: &str,
        mode: &str,
        layout: Option<&Declared>,
    ) -> PyResult<()> {
        let mode = parse_mode(mode)?;
        self.worker
            .call(py, async |session| session.save(&self.rows, table, mode, declared(layout)).await)
    }

    fn insert(&self, py: Python<'_>, table: &str, overwrite: bool) -> PyResult<()> {
        self.worker.call(py, async |session| session.insert(&self.rows, table, overwrite).await)
    }

    #[pyo3(signature = (rows=None))]
    fn checkpoint(&self, py: Python<'_>, rows: Option<usize>) -> PyResult<Self> {
        let kept = self.worker.call(py, async |session| session.checkpoint(&self.rows, rows).await);
        Ok(self.stand_in(kept?))
    }

    fn cached(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(self.stand_in(self.worker.call(py, async |session| session.cache(&self.rows).await)?))
    }

    fn uncache(&self, py: Python<'_>) -> PyResult<()> {
        self.worker.call(py, async |session| session.uncache(&self.rows).await)
    }

    fn refuse_if_oblivious(&self, py: Python<'_>, what: &str) -> PyResult<()> {
        self.worker.call(py, async |session| session.refuse_if_oblivious(&self.rows, what).await)
    }

    fn save_stage(
        &self,
        py: Python<'_>,
        interpreter: &Code,
        payload: &[u8],
        partitions: u32,
        grouped: bool,
        returns: &str,
    ) -> PyResult<Self> {
        let stage = interpreter.stage(payload, partitions, grouped, returns)?;
        let rows =
            self.worker.call(py, async |session| session.save_stage(&self.rows, &stage).await)?;
        Ok(Self::new(&self.worker, rows))
    }

    fn collect_stage(
        &self,
        py: Python<'_>,
        interpreter: &Code,
        payload: &[u8],
        partitions: u32,
        grouped: bool,
        returns: &str,
    ) -> PyResult<Rows> {
        let stage = interpreter.stage(payload, partitions, grouped, returns)?;
        self.worker
            .call(py, async |session| session.collect_stage(&self.rows, &stage).await)
            .map(Rows)
    }

    fn create_view(&self, py: Python<'_>, name: &str, replace: bool) -> PyResult<()> {
        self.worker.call(py, async |session| session.create_view(name, self.rows.clone(), replace))
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        self.worker.call(py, async |session| session.explain(&self.rows).await)
    }
}
