//! `KeyAdmin`: a session's keys, and the history of its tables.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use davy_catalog::{Catalog, Home, Places};
use davy_error::Result;
use pyo3::prelude::*;

use crate::worker::{Worker, on_deep_stack};

#[pyclass(frozen, module = "davy._native")]
pub struct KeyAdmin(pub Arc<Worker>);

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

    fn unannounced(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, async |catalog| catalog.unannounced())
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

    fn share(
        &self,
        py: Python<'_>,
        table: &str,
        colleague: &str,
        to: PathBuf,
        reveals_groups: bool,
    ) -> PyResult<()> {
        self.with(py, async |catalog| catalog.share(table, colleague, &to, reveals_groups).await)
    }

    fn accept(
        &self,
        py: Python<'_>,
        invitation: PathBuf,
        owner: &str,
        name: Option<&str>,
    ) -> PyResult<String> {
        self.with(py, async |catalog| catalog.accept(&invitation, owner, name))
    }

    fn verify(&self, py: Python<'_>, table: &str) -> PyResult<Vec<String>> {
        self.with(py, async |catalog| catalog.verify(table).await)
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
