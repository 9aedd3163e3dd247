//! `Frame`, an analysed query. Each method that derives a frame only builds a plan on top of this one.

use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow_pyarrow::PyArrowType;
use davy_analyzer::{Relation, Scope};
use davy_error::Result;
use davy_syntax::{GroupType, JoinKind, Matching, Node, Plan, SetOperator, Transform};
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
    rows: Arc<Relation>,
}

impl Frame {
    pub fn new(worker: &Arc<Worker>, rows: Relation) -> Self {
        Self { worker: worker.clone(), rows: rows.marked().into() }
    }

    fn analyse<T: Send>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&Relation, &Scope) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.worker.call(py, async |session| session.analyse(|scope| step(&self.rows, scope)))
    }

    fn plan(&self) -> Plan {
        self.rows.clone().into_plan()
    }

    fn derive(&self, py: Python<'_>, plan: Plan) -> PyResult<Self> {
        Ok(Self::new(&self.worker, self.analyse(py, move |_, scope| scope.relation(&plan))?))
    }

    fn then(&self, py: Python<'_>, transform: Transform) -> PyResult<Self> {
        self.derive(py, self.plan().then(transform))
    }

    /// Makes a frame that takes this one's place. Its columns keep their marks, and so their identity.
    fn stand_in(&self, rows: Relation) -> Self {
        Self { worker: self.worker.clone(), rows: rows.into() }
    }

    /// Returns another frame's plan. Another session's is refused: its tables are under other keys.
    fn sibling(&self, other: &Self) -> PyResult<Plan> {
        match Arc::ptr_eq(&self.worker, &other.worker) {
            true => Ok(other.plan()),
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
            .map(|column| (column.name.clone(), column.ty.to_string()))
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

    fn select(&self, py: Python<'_>, columns: Vec<Expr>) -> PyResult<Self> {
        self.then(py, Transform::Project(nodes(columns)))
    }

    fn filter(&self, py: Python<'_>, condition: Expr) -> PyResult<Self> {
        self.then(py, Transform::Filter(condition.0))
    }

    fn sort(&self, py: Python<'_>, keys: Vec<Expr>) -> PyResult<Self> {
        self.then(py, Transform::Sort { keys: nodes(keys), positional: false })
    }

    fn limit(&self, py: Python<'_>, rows: i64) -> PyResult<Self> {
        self.then(py, Transform::Limit { offset: None, count: Some(Node::long(rows)) })
    }

    fn offset(&self, py: Python<'_>, rows: i64) -> PyResult<Self> {
        self.then(py, Transform::Limit { offset: Some(Node::long(rows)), count: None })
    }

    fn alias(&self, py: Python<'_>, name: String) -> PyResult<Self> {
        self.then(py, Transform::SubqueryAlias { name: Some(name), columns: vec![] })
    }

    #[pyo3(signature = (on=None))]
    fn distinct(&self, py: Python<'_>, on: Option<Vec<String>>) -> PyResult<Self> {
        self.then(py, Transform::Deduplicate(on))
    }

    fn count(&self, py: Python<'_>) -> PyResult<Self> {
        self.then(py, Transform::Project(vec![Node::call("count", [Node::long(1)]).alias("count")]))
    }

    fn with_names(&self, py: Python<'_>, names: Vec<String>) -> PyResult<Self> {
        self.then(py, Transform::ToDf(names))
    }

    fn with_columns(&self, py: Python<'_>, values: Vec<(String, Expr)>) -> PyResult<Self> {
        let values = values.into_iter().map(|(name, value)| (name, value.0));
        self.then(py, Transform::WithColumns(values.collect()))
    }

    fn with_columns_renamed(
        &self,
        py: Python<'_>,
        renames: Vec<(String, String)>,
    ) -> PyResult<Self> {
        self.then(py, Transform::WithColumnsRenamed(renames))
    }

    fn drop(&self, py: Python<'_>, names: Vec<String>, columns: Vec<Expr>) -> PyResult<Self> {
        self.then(py, Transform::Drop { names, columns: nodes(columns) })
    }

    fn aggregate(
        &self,
        py: Python<'_>,
        keys: Vec<Expr>,
        group_type: &str,
        sets: Vec<Vec<Expr>>,
        aggregates: Vec<Expr>,
    ) -> PyResult<Self> {
        let group_type = match group_type {
            "groupBy" => GroupType::GroupBy,
            "rollup" => GroupType::Rollup,
            "cube" => GroupType::Cube,
            "groupingSets" => GroupType::GroupingSets(sets.into_iter().map(nodes).collect()),
            _ => return Err(PyValueError::new_err(format!("unknown grouping {group_type}"))),
        };
        self.then(
            py,
            Transform::Aggregate { keys: nodes(keys), group_type, aggregates: nodes(aggregates) },
        )
    }

    fn pivot(
        &self,
        py: Python<'_>,
        keys: Vec<Expr>,
        column: Expr,
        values: Vec<Expr>,
        aggregates: Vec<Expr>,
    ) -> PyResult<Self> {
        let [keys, values, aggregates] = [keys, values, aggregates].map(nodes);
        self.then(py, Transform::Pivot { keys: Some(keys), column: column.0, values, aggregates })
    }

    fn pivot_values(&self, py: Python<'_>, column: Expr) -> PyResult<Vec<Expr>> {
        let found =
            self.worker.call(py, async |session| session.pivot_values(self.plan(), column.0).await);
        Ok(found?.into_iter().map(Expr).collect())
    }

    fn unpivot(
        &self,
        py: Python<'_>,
        ids: Vec<Expr>,
        values: Option<Vec<Expr>>,
        name_column: String,
        value_column: String,
    ) -> PyResult<Self> {
        let unpivot = Transform::Unpivot {
            ids: Some(nodes(ids)),
            values: values.map(nodes),
            name_column,
            value_columns: vec![value_column],
            keep_nulls: true,
        };
        self.then(py, unpivot)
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
            "inner" => JoinKind::Inner,
            "left" => JoinKind::Left,
            "right" => JoinKind::Right,
            "full" => JoinKind::Full,
            "semi" => JoinKind::Semi,
            "anti" => JoinKind::Anti,
            _ => return Err(PyValueError::new_err(format!("unknown join {how}"))),
        };
        let matching = on.map_or(Matching::Using(using), |on| Matching::On(on.0));
        self.derive(py, self.plan().join(self.sibling(other)?, kind, matching))
    }

    fn combine(&self, py: Python<'_>, other: &Self, how: &str, all: bool) -> PyResult<Self> {
        let operator = match how {
            "union" => SetOperator::Union,
            "intersect" => SetOperator::Intersect,
            "except" => SetOperator::Except,
            _ => return Err(PyValueError::new_err(format!("unknown set operation {how}"))),
        };
        self.derive(py, self.plan().combine(self.sibling(other)?, operator, all))
    }

    fn union_by_name(&self, py: Python<'_>, other: &Self, allow_missing: bool) -> PyResult<Self> {
        let (left, right) = (self.plan().into(), self.sibling(other)?.into());
        self.derive(py, Plan::UnionByName { left, right, allow_missing })
    }

    fn sample(&self, py: Python<'_>, fraction: f64, random: Expr) -> PyResult<Self> {
        self.then(py, Transform::Sample { fraction, random: random.0 })
    }

    fn random_split(
        &self,
        py: Python<'_>,
        lower: f64,
        upper: f64,
        random: Expr,
        sorted: bool,
    ) -> PyResult<Self> {
        self.then(py, Transform::RandomSplit { lower, upper, random: random.0, sorted })
    }

    fn sample_by(
        &self,
        py: Python<'_>,
        column: Expr,
        fractions: Vec<(Expr, f64)>,
        random: Expr,
    ) -> PyResult<Self> {
        let fractions = fractions.into_iter().map(|(value, odds)| (value.0, odds)).collect();
        self.then(py, Transform::StatSampleBy { column: column.0, fractions, random: random.0 })
    }

    fn na_drop(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        min_present: Option<i64>,
    ) -> PyResult<Self> {
        self.then(py, Transform::NaDrop { columns, min_present })
    }

    fn na_fill(&self, py: Python<'_>, columns: Option<Vec<String>>, value: Expr) -> PyResult<Self> {
        self.then(py, Transform::NaFill { columns, value: value.into_literal()? })
    }

    fn na_fill_each(&self, py: Python<'_>, values: Vec<(String, Expr)>) -> PyResult<Self> {
        let values = values.into_iter().map(|(name, value)| Ok((name, value.into_literal()?)));
        self.then(py, Transform::NaFillEach(values.collect::<PyResult<_>>()?))
    }

    fn na_replace(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        pairs: Vec<(Expr, Expr)>,
    ) -> PyResult<Self> {
        let pairs =
            pairs.into_iter().map(|(old, new)| Ok((old.into_literal()?, new.into_literal()?)));
        self.then(
            py,
            Transform::NaReplace { columns, replacements: pairs.collect::<PyResult<_>>()? },
        )
    }

    fn summary(&self, py: Python<'_>, statistics: Vec<String>) -> PyResult<Self> {
        self.then(py, Transform::StatSummary(statistics))
    }

    fn describe(&self, py: Python<'_>, columns: Vec<Expr>) -> PyResult<Self> {
        self.then(py, Transform::StatDescribe(nodes(columns)))
    }

    fn crosstab(&self, py: Python<'_>, down: String, across: String) -> PyResult<Self> {
        let counts =
            self.worker.call(py, async |session| session.crosstab(self.plan(), down, across).await);
        Ok(Self::new(&self.worker, counts?))
    }

    fn cov(&self, py: Python<'_>, first: Expr, second: Expr) -> PyResult<Self> {
        self.then(py, Transform::StatCov(first.0, second.0))
    }

    fn corr(&self, py: Python<'_>, first: Expr, second: Expr) -> PyResult<Self> {
        self.then(py, Transform::StatCorr(first.0, second.0))
    }

    fn approx_quantile(
        &self,
        py: Python<'_>,
        columns: Vec<Expr>,
        probabilities: Vec<f64>,
        relative_error: f64,
    ) -> PyResult<Self> {
        let columns = nodes(columns);
        self.then(py, Transform::StatApproxQuantile { columns, probabilities, relative_error })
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
        self.worker
            .call(py, async |session| session.create_view(name, (*self.rows).clone(), replace))
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        self.worker.call(py, async |session| session.explain(&self.rows).await)
    }
}
