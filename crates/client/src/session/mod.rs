//! The [`Session`], and what it keeps between queries. Each module below adds one group of methods.

mod caches;
mod code;
mod explain;
mod exposed;
mod joint;
mod listings;
mod pivots;
mod request;
mod statements;
mod steps;
mod views;
mod writes;
mod zone;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use davy_analyzer::{Relation, UserFunctions};
use davy_catalog::{Catalog, Claim, Home};
use davy_control::{Interrupt, Notices};
use davy_error::{Error, Result, refuse};
use davy_files::write::ResultRows;
use davy_functions::Member;
use davy_planner::{Options, Planner};
use davy_runtime::{Binaries, Executor, Report};
use davy_sealed_io::spool::Spool;
use davy_store::Store;
use davy_tables::Table;
use davy_wire::ObjectName;

use self::caches::Caches;
use self::steps::Answer;
use self::views::View;
use crate::mode::{Mode, Purpose};
use crate::settings::{Attachments, Settings};

/// One user's way in to a home and a store, with their views, caches and running enclaves.
///
/// Await its methods within a Tokio runtime, and call [`close`](Self::close) at the end.
pub struct Session {
    catalog: Arc<Catalog>,
    settings: Settings,
    planner: Planner,
    executor: Executor,
    views: BTreeMap<String, View>,
    caches: Caches,
    functions: UserFunctions,
    zones: zone::Zones,
    /// The options that Spark's settings give to every reading of Parquet.
    parquet_options: Vec<(String, String)>,
    /// What users' code has added to accumulators, until it is asked for.
    accumulator_updates: Vec<Vec<u8>>,
    interrupt: Interrupt,
    /// The claim that keeps `vacuum` from this session's temporary tables, once there are any.
    temporary: OnceLock<Claim>,
    report: Option<Report>,
    /// What the user should know of how queries were planned.
    warnings: Notices,
}

impl Session {
    pub fn open(home: Home, store: &str, binaries: Binaries, interrupt: Interrupt) -> Result<Self> {
        let catalog = Arc::new(Catalog::new(home, Store::open(store)?, |catalog, table| {
            Box::pin(davy_reuse::forget_derived(catalog, table))
        }));
        let settings = Settings::default();
        let options = settings.for_runtime(Attachments::default());
        let executor = Executor::new(catalog.clone(), binaries, options, interrupt.clone());
        Ok(Self {
            catalog,
            settings,
            planner: Planner::default(),
            executor,
            views: BTreeMap::new(),
            caches: Caches::default(),
            functions: UserFunctions::new(),
            zones: zone::Zones::new(),
            parquet_options: Vec::new(),
            accumulator_updates: Vec::new(),
            interrupt,
            temporary: OnceLock::new(),
            report: None,
            warnings: Notices::default(),
        })
    }

    /// Makes later queries run as `settings` say. The home, the store and the host stay.
    pub async fn configure(&mut self, settings: Settings, attachments: Attachments) -> Result<()> {
        if settings.on_cluster() == attachments.runner_command.as_ref().is_none_or(Vec::is_empty) {
            return Err(Error::bug("the runner and its command do not agree"));
        }
        if settings.memory.is_some_and(|cap| cap < Options::MIN_MEMORY) {
            refuse!(
                "an enclave needs at least {}M; raise --memory (davy.memory in Python)",
                Options::MIN_MEMORY >> 20
            );
        }
        Mode::check(&settings)?;
        self.configure_time_zone(settings.time_zone.as_deref())?;
        self.executor.configure(settings.for_runtime(attachments)).await;
        self.settings = settings;
        Ok(())
    }

    /// Returns what the user should know of how queries were planned, since this was last called.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub fn store(&self) -> &str {
        self.catalog.store.location()
    }

    pub fn owner(&self) -> String {
        self.catalog.home.secret().owner().to_string()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn last_report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    pub async fn tables(&self) -> Result<Vec<String>> {
        self.interrupt.or(self.catalog.names()).await
    }

    pub async fn describe(&self, name: &str) -> Result<Arc<Table>> {
        self.catalog.table(name).await
    }

    pub async fn drop_table(&mut self, name: &str) -> Result<()> {
        self.empty_caches_of(name).await;
        self.set_cached(name, false);
        self.catalog.remove(name).await
    }

    /// Runs a query, and returns its rows.
    pub async fn collect(&mut self, query: &Relation) -> Result<ResultRows> {
        if query.is_empty() {
            return self.rows(query.members(), Spool::default());
        }
        let request = self.fresh_request(query, Purpose::Result).await?;
        let Answer { rows, oblivious } = self.run(&request).await?;
        let rows = match oblivious {
            Some(job) => job.rows(&rows)?,
            None => rows,
        };
        self.rows(query.members(), rows)
    }

    /// Stops the enclaves and removes the temporary tables.
    pub async fn close(mut self) -> Result<()> {
        self.executor.stop().await;
        match self.temporary.into_inner() {
            Some(claim) => self.catalog.discard(claim).await,
            None => Ok(()),
        }
    }

    fn rows(&self, columns: Vec<Member>, batches: Spool) -> Result<ResultRows> {
        Ok(ResultRows::new(columns, batches, self.time_zone()?, self.catalog.places.clone()))
    }

    /// Removes a temporary table's folder. If the store will not, it goes when the session closes.
    async fn remove_temporary(&self, folder: &ObjectName) {
        if self.catalog.store.remove_folder(folder).await.is_err() {
            tracing::warn!(%folder, "a temporary table could not be removed yet");
        }
    }
}
