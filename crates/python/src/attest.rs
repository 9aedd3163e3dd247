//! Evidence in a folder, and what goes into an image. The roots are always the vendors'.

use std::path::PathBuf;

use davy_error::Error;
use davy_runtime::Report;
use davy_runtime::attest::{self, Inspection, Roots};
use pyo3::prelude::*;

use crate::error::{AttestationError, to_python};
use crate::worker::Worker;

#[pyfunction]
#[pyo3(signature = (folder, *, at=None, policy=None, fetch_into=None))]
pub fn inspect_evidence(
    py: Python<'_>,
    folder: PathBuf,
    at: Option<i64>,
    policy: Option<PathBuf>,
    fetch_into: Option<PathBuf>,
) -> PyResult<String> {
    let (policy, fetch_into, roots) = (policy.as_deref(), fetch_into.as_deref(), &Roots::vendors());
    let inspection = Inspection { folder: &folder, at, policy, fetch_into, roots };
    let worker = Worker::default();
    let work = async |_: &mut _| Ok(worker.interrupt.or(inspection.run()).await);
    match worker.with_slot(py, work)? {
        Ok(claims) => Ok(claims.to_json()),
        Err(error) if error.is(davy_error::Kind::Attestation) => {
            let refusal = error.message();
            Err(AttestationError::new_err(format!("the enclave is refused: {refusal}")))
        }
        Err(error) => Err(to_python(error)),
    }
}

#[pyfunction]
pub fn policy_warning(policy: PathBuf) -> Option<String> {
    attest::policy_warning(&policy)
}

#[pyfunction]
pub fn report_for_script(reports: Vec<String>) -> PyResult<String> {
    Report::for_script(&reports).map_err(|cause| to_python(Error::query(cause.to_string())))
}

#[pyfunction]
pub fn owner_of(key: &str) -> PyResult<String> {
    attest::owner(key).map(|owner| owner.to_string()).map_err(to_python)
}

#[pyfunction]
pub fn simulated_measurement(enclave: PathBuf, owners: Vec<String>) -> PyResult<String> {
    let owners = owners.iter().map(|key| attest::owner(key)).collect::<Result<Vec<_>, _>>();
    let measurement = owners.and_then(|owners| attest::simulated_measurement(&enclave, &owners));
    measurement.map(|measurement| measurement.to_string()).map_err(to_python)
}
