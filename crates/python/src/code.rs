//! `Code` and `Function`: users' WebAssembly, and what can be called in it.

use std::path::PathBuf;
use std::sync::Arc;

use davy_analyzer::UserFunction;
use davy_planner::RddStage;
use davy_syntax::{Call, Handle, parse_schema, parse_type};
use pyo3::prelude::*;

use crate::error::to_python;
use crate::expr::{Expr, nodes};

#[pyclass(frozen, module = "davy._native")]
pub struct Code(davy_planner::Code);

#[pyclass(frozen, module = "davy._native")]
pub struct Function(pub Arc<UserFunction>);

impl Code {
    pub fn stage(
        &self,
        payload: &[u8],
        partitions: u32,
        grouped: bool,
        returns: &str,
    ) -> PyResult<RddStage> {
        let (interpreter, payload) = (self.0.clone(), payload.to_vec().into());
        let returns = parse_schema(returns).map_err(to_python)?;
        Ok(RddStage { interpreter, payload, partitions, grouped, returns })
    }
}

#[pymethods]
impl Code {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        davy_planner::Code::open(&path).map(Self).map_err(to_python)
    }

    fn functions(&self) -> PyResult<Vec<Function>> {
        let declared = self.0.functions().map_err(to_python)?;
        Ok(declared.into_iter().map(|function| Function(function.into())).collect())
    }
}

#[pymethods]
impl Function {
    #[staticmethod]
    fn python(
        interpreter: &Code,
        name: &str,
        payload: &[u8],
        returns: &str,
        deterministic: bool,
    ) -> PyResult<Self> {
        let returns = parse_type(returns).map_err(to_python)?;
        Ok(Self(interpreter.0.python(name, payload.to_vec().into(), returns, deterministic).into()))
    }

    #[pyo3(signature = (identity=None))]
    fn reusable(&self, identity: Option<&[u8]>) -> PyResult<Self> {
        let marked = davy_planner::reusable(&self.0, identity.unwrap_or_default());
        marked.map(|marked| Self(marked.into())).map_err(to_python)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn kind(&self) -> &str {
        self.0.kind()
    }

    #[getter]
    fn signature(&self) -> String {
        self.0.signature()
    }

    #[pyo3(signature = (args, keywords=vec![]))]
    fn call(&self, args: Vec<Expr>, keywords: Vec<String>) -> Expr {
        let (name, function) = (self.0.name().to_owned(), Some(Handle::new(self.0.clone())));
        Expr(Call { name, function, args: nodes(args), keywords, ..Call::default() }.into())
    }
}
