//! `Expr`, an expression whose names are not yet resolved.

use arrow::array::{ArrayData, make_array};
use arrow_pyarrow::PyArrowType;
use davy_error::Error;
use davy_functions::Type;
use davy_syntax::{Call, Frame, FrameBound, Literal, Node, Over, Window};
use pyo3::prelude::*;

use crate::error::to_python;

#[pyclass(frozen, from_py_object, module = "davy._native")]
#[derive(Clone)]
pub struct Expr(pub Node);

pub fn nodes(exprs: Vec<Expr>) -> Vec<Node> {
    exprs.into_iter().map(|expr| expr.0).collect()
}

impl Expr {
    pub fn into_literal(self) -> PyResult<Literal> {
        match &self.0 {
            Node::Literal(literal) => Ok(literal.clone()),
            other => Err(to_python(Error::bug(format_args!("{other} is not a literal")))),
        }
    }
}

#[pymethods]
impl Expr {
    #[staticmethod]
    fn column(name: &str) -> PyResult<Self> {
        Node::column(name).map(Self).map_err(to_python)
    }

    #[staticmethod]
    fn named(parts: Vec<String>) -> Self {
        Self(Node::Name(parts))
    }

    #[staticmethod]
    fn literal(value: PyArrowType<ArrayData>) -> PyResult<Self> {
        let value = make_array(value.0);
        let Some(of) = Type::from_arrow(value.data_type()) else {
            return Err(to_python(Error::unsupported(format!(
                "values of the type {}",
                value.data_type()
            ))));
        };
        Ok(Self(Literal::from_array(&value, 0, of).map_err(to_python)?.into()))
    }

    #[staticmethod]
    fn sql(py: Python<'_>, text: &str) -> PyResult<Self> {
        crate::worker::on_deep_stack(py, || davy_syntax::parse_expression(text)).map(Self)
    }

    #[staticmethod]
    #[pyo3(signature = (name, args, distinct=false))]
    fn call(name: &str, args: Vec<Self>, distinct: bool) -> Self {
        Self(
            Call { name: name.to_lowercase(), args: nodes(args), distinct, ..Call::default() }
                .into(),
        )
    }

    #[staticmethod]
    fn case(branches: Vec<(Self, Self)>, otherwise: Option<Self>) -> Self {
        let branches = branches.into_iter().map(|(when, then)| (when.0, then.0));
        Self(Node::case(branches, otherwise.map(|value| value.0)))
    }

    #[staticmethod]
    fn function(parameters: Vec<String>, body: Self) -> Self {
        Self(Node::Lambda(parameters, body.0.into()))
    }

    fn alias(&self, names: Vec<String>) -> Self {
        Self(Node::Alias(self.0.clone().into(), names))
    }

    #[pyo3(signature = (to, lenient=false))]
    fn cast(&self, to: &str, lenient: bool) -> PyResult<Self> {
        let to = davy_syntax::parse_type(to).map_err(to_python)?;
        Ok(Self(Node::Cast { value: self.0.clone().into(), to, lenient }))
    }

    fn get(&self, key: Self) -> Self {
        Self(Node::Get(self.0.clone().into(), key.0.into()))
    }

    fn sorted(&self, descending: bool, nulls_first: bool) -> Self {
        Self(Node::Sorted { value: self.0.clone().into(), descending, nulls_first })
    }

    fn over(
        &self,
        partition: Vec<Self>,
        order: Vec<Self>,
        frame: Option<(String, Option<i64>, Option<i64>)>,
    ) -> PyResult<Self> {
        let end = |offset| match offset {
            None => FrameBound::Unbounded,
            Some(0) => FrameBound::Current,
            Some(offset) => FrameBound::Following(Node::long(offset)),
        };
        let frame = frame.map(|(units, from, to)| Frame {
            rows: units == "rows",
            start: end(from),
            end: end(to),
        });
        let window = Window { partition: nodes(partition), order: nodes(order), frame };
        self.0.over(Over::Window(window.into())).map(Self).map_err(to_python)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
