//! `KeyAdmin`: a session's keys, and the members and the history of its tables.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use davy_catalog::{Catalog, Grant, Home, Places};
use davy_error::Result;
use pyo3::prelude::*;

use crate::worker::{Worker, on_deep_stack};

#[pyclass(frozen, module = "davy._native")]
pub struct KeyAdmin(pub Arc<Worker>);

#[pyclass(frozen, get_all, module = "davy._native")]
pub struct Member {
    name: String,
    key: Option<String>,
    role: &'static str,
    from_version: u64,
}

#[pyclass(frozen, module = "davy._native")]
pub struct Recovery(davy_catalog::Recovery);

#[pymethods]
impl Recovery {
    #[getter]
    fn lines(&self) -> Vec<String> {
        self.0.lines.clone()
    }

    #[getter]
    fn faults(&self) -> Vec<String> {
        self.0.faults.clone()
    }
}

impl KeyAdmin {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl AsyncFnOnce(&Catalog) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.0.call(py, async |session| self.0.interrupt.or(work(session.catalog())).await)
    }
}

#[pymethods]
impl KeyAdmin {
    #[staticmethod]
    fn is_protected(path: PathBuf) -> bool {
        davy_catalog::is_protected(&if path.is_dir() {
            path.join(davy_catalog::KEYS_FILE)
        } else {
            path
        })
    }

    #[staticmethod]
    fn restore(
        py: Python<'_>,
        home: PathBuf,
        store: &str,
        backup: PathBuf,
        passphrase: Option<&str>,
    ) -> PyResult<()> {
        on_deep_stack(py, || {
            Places::new(&home, store).check_home()?;
            Home::restore(&home, &backup, passphrase)
        })
    }

    #[staticmethod]
    fn is_used(home: PathBuf) -> bool {
        Home::is_used(&home)
    }

    fn statements(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, async |catalog| Ok(catalog.home.statements()))
    }

    fn remember(&self, py: Python<'_>, statement: String) -> PyResult<()> {
        self.with(py, async |catalog| catalog.home.remember(vec![statement]))
    }

    fn is_new(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, async |catalog| Ok(catalog.home.is_new))
    }

    fn is_backup_due(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, async |catalog| Ok(catalog.home.is_backup_due()))
    }

    fn public_key(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, async |catalog| Ok(catalog.public_key()))
    }

    fn back_up(&self, py: Python<'_>, to: PathBuf) -> PyResult<Vec<String>> {
        self.with(py, async |catalog| catalog.back_up(&to).await)
    }

    fn catch_up(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, Catalog::catch_up)
    }

    fn protect(&self, py: Python<'_>, passphrase: Option<&str>) -> PyResult<()> {
        self.with(py, async |catalog| catalog.home.protect(passphrase))
    }

    fn rotate(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, Catalog::rotate)
    }

    fn reencrypt(&self, py: Python<'_>, table: &str) -> PyResult<()> {
        self.0.call(py, async |session| session.reencrypt(table).await)
    }

    #[pyo3(signature = (table, colleague, to, *, name, writes, has_history, reveals_groups))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn share(
        &self,
        py: Python<'_>,
        table: &str,
        colleague: &str,
        to: PathBuf,
        name: Option<String>,
        writes: bool,
        has_history: bool,
        reveals_groups: bool,
    ) -> PyResult<()> {
        let grant = Grant { name, writes, has_history, reveals_groups };
        self.with(py, async |catalog| catalog.share(table, colleague, &to, &grant).await)
    }

    fn members(&self, py: Python<'_>, table: &str) -> PyResult<Vec<Member>> {
        let members = self.with(py, async |catalog| catalog.members(table).await)?.into_iter();
        let member = |davy_catalog::Member { name, key, role, from_version }| Member {
            name,
            key,
            role,
            from_version,
        };
        Ok(members.map(member).collect())
    }

    fn revoke(&self, py: Python<'_>, table: &str, member: &str) -> PyResult<String> {
        self.with(py, async |catalog| catalog.revoke(table, member).await)
    }

    fn plan_recovery(&self, py: Python<'_>, table: Option<&str>) -> PyResult<Recovery> {
        self.with(py, async |catalog| catalog.plan_recovery(table).await).map(Recovery)
    }

    fn recover(&self, py: Python<'_>, plan: &Recovery) -> PyResult<()> {
        self.with(py, async |catalog| catalog.recover(&plan.0).await)
    }

    fn accept(
        &self,
        py: Python<'_>,
        invitation: PathBuf,
        owner: &str,
        name: Option<&str>,
    ) -> PyResult<String> {
        self.with(py, async |catalog| catalog.accept(&invitation, owner, name).await)
    }

    fn verify(&self, py: Python<'_>, table: Option<&str>) -> PyResult<(Vec<String>, Vec<String>)> {
        self.with(py, async |catalog| catalog.verify(table).await)
    }

    fn verify_checkpoint(&self, py: Python<'_>, table: &str, checkpoint: &str) -> PyResult<()> {
        self.with(py, async |catalog| catalog.verify_checkpoint(table, checkpoint).await)
    }

    #[expect(clippy::type_complexity, reason = "`_native.pyi` names the parts")]
    fn kept(&self, py: Python<'_>) -> PyResult<Vec<(&'static str, Vec<String>, u64, f64)>> {
        let row = |kept: davy_reuse::ReuseEntry| {
            let age = kept.used_at.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
            (kept.kind, kept.tables, kept.bytes, age.as_secs_f64())
        };
        self.with(py, async |catalog| Ok(davy_reuse::list(catalog)?.into_iter().map(row).collect()))
    }

    fn clear_kept(&self, py: Python<'_>, table: Option<&str>) -> PyResult<usize> {
        self.with(py, async |catalog| davy_reuse::clear(catalog, table).await)
    }

    fn vacuum(
        &self,
        py: Python<'_>,
        table: Option<&str>,
        keep_seconds: u64,
    ) -> PyResult<(u64, usize, Vec<String>)> {
        let done = self.with(py, async |catalog| {
            catalog.vacuum(table, Duration::from_secs(keep_seconds)).await
        })?;
        Ok((done.versions, done.leftovers, done.busy))
    }
}
