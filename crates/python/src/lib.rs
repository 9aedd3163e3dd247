//! `davy._native`: the client for Python. `python/davy/_native.pyi` documents it.

mod attest;
mod code;
mod error;
mod expr;
mod frame;
mod joint;
mod key_admin;
mod options;
mod places;
mod rows;
mod session;
mod settings;
mod terminal;
mod warnings;
mod worker;
mod zone;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(name = "_native")]
mod native {
    use arrow::datatypes::{DataType, Schema};
    use arrow_pyarrow::PyArrowType;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::attest::{
        inspect_evidence, owner_of, policy_warning, report_for_script, simulated_measurement,
    };
    #[pymodule_export]
    use super::code::{Code, Function};
    use super::error::to_python;
    #[pymodule_export]
    use super::error::{AttestationError, DavyError, IntegrityError, QueryError, StoreError};
    #[pymodule_export]
    use super::expr::Expr;
    #[pymodule_export]
    use super::frame::Frame;
    #[pymodule_export]
    use super::joint::{Joint, Proposal};
    #[pymodule_export]
    use super::key_admin::{KeyAdmin, Member, Recovery};
    #[pymodule_export]
    use super::options::{Declared, ReadOptions, WriteOptions};
    #[pymodule_export]
    use super::places::Places;
    #[pymodule_export]
    use super::rows::{Rows, escape_formula, gives_rows};
    #[pymodule_export]
    use super::session::{Session, Table};
    #[pymodule_export]
    use super::settings::{SettingError, Settings, parse_size};
    #[pymodule_export]
    use super::terminal::escape_controls;
    #[pymodule_export]
    use super::warnings::{PlanWarning, ReuseWarning, TableWarning};
    #[pymodule_export]
    use super::zone::TimeZone;

    #[pymodule_export]
    const JOINT_WAIT_SECONDS: u64 = davy_joint::DEFAULT_WAIT.as_secs();

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic becomes an exception, and must not also print itself.
        std::panic::set_hook(Box::new(|_| {}));
        davy_log::start();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn parse_schema(ddl: &str) -> PyResult<PyArrowType<Schema>> {
        davy_tables::schema::parse_schema(ddl).map(PyArrowType).map_err(to_python)
    }

    #[pyfunction]
    fn parse_type(ddl: &str) -> PyResult<PyArrowType<DataType>> {
        davy_syntax::parse_type(ddl).map(|of| PyArrowType(of.exported())).map_err(to_python)
    }

    #[pyfunction]
    fn default_memory() -> u64 {
        davy_machine::default_cap()
    }

    #[pyfunction]
    fn start_log() {
        davy_log::start();
    }

    #[pyfunction]
    fn functions() -> Vec<&'static str> {
        davy_analyzer::functions()
    }
}
