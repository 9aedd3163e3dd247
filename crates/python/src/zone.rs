//! `TimeZone`, a session's.

use arrow::array::{ArrayData, ArrayRef, make_array};
use arrow::datatypes::DataType;
use arrow_pyarrow::PyArrowType;
use davy_client::zone;
use davy_error::Result;
use davy_functions::{NamedZone, Type};
use pyo3::prelude::*;

use crate::error::{catching_panics, to_python};

type Values = PyArrowType<ArrayData>;

#[pyclass(frozen, module = "davy._native")]
pub struct TimeZone(pub NamedZone);

#[pymethods]
impl TimeZone {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        zone::named(name).map(Self).map_err(to_python)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn instant(&self, local: i64) -> i128 {
        self.0.zone().instant(local.into())
    }

    fn to_clocks(&self, values: Values) -> PyResult<Values> {
        convert(values, |values| zone::to_clocks(values, self.0.zone()))
    }

    fn localize(&self, values: Values, to: PyArrowType<DataType>) -> PyResult<Values> {
        let to = Type::from_arrow(&to.0).unwrap_or(Type::Void);
        convert(values, |values| zone::from_clocks(values, &to, self.0.zone()))
    }
}

fn convert(values: Values, by: impl FnOnce(&ArrayRef) -> Result<ArrayRef>) -> PyResult<Values> {
    catching_panics(|| Ok(PyArrowType(by(&make_array(values.0)).map_err(to_python)?.to_data())))
}
