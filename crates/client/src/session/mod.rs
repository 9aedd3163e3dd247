//! A home, a store, and the enclaves that are kept between queries.

mod code;
mod statements;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use davy_analyzer::{Relation, UserFunctions};
use davy_functions::Member;
use davy_host::Store;
use davy_operators::table::WriteExec;
use davy_sealed::manifest::FileEntry;
use davy_wire::ObjectName;

use crate::catalog::{Catalog, Draft, no_such_table};
use crate::error::refuse;
use crate::home::{Claim, Home};
use crate::ingest::{Sealer, Written, by_name};
use crate::output::Spool;
use crate::plan::{self, Planner, Query, Source};
use crate::run::{Executor, MIN_MEMORY, Outcome};
use crate::{
    Binaries, CsvOptions, Error, Format, Interrupt, Mode, Report, Result, Rows, Settings, Table,
    types,
};

const MAX_REWRITES: usize = 8;

/// Its methods are to be awaited within a Tokio runtime. Call [`close`](Self::close) at the end.
pub struct Session {
    catalog: Arc<Catalog>,
    planner: Planner,
    executor: Executor,
    views: BTreeMap<String, Relation>,
    functions: UserFunctions,
    /// What users' code has added to accumulators, until it is asked for.
    notes: Vec<Vec<u8>>,
    interrupt: Interrupt,
    /// On the folder of temporary tables, once there is one.
    temporary: Option<Claim>,
    report: Option<Report>,
}

impl Session {
    pub fn open(home: Home, store: &str, binaries: Binaries, interrupt: Interrupt) -> Result<Self> {
        let catalog = Arc::new(Catalog::new(home, Store::open(store)?));
        let executor = Executor::new(catalog.clone(), binaries);
        Ok(Self {
            catalog,
            planner: Planner::new(),
            executor,
            views: BTreeMap::new(),
            functions: UserFunctions::new(),
            notes: Vec::new(),
            interrupt,
            temporary: None,
            report: None,
        })
    }

    pub async fn configure(&mut self, settings: Settings) -> Result<()> {
        if settings.enclaves == 0
            || settings.partitions == Some(0)
            || settings.runner.as_ref().is_some_and(Vec::is_empty)
        {
            refuse!("a job needs a runner, and at least one enclave and one partition");
        }
        if settings.memory.is_some_and(|cap| cap < MIN_MEMORY) {
            refuse!("an enclave needs at least {}M; raise --memory (davy.memory in Python)", MIN_MEMORY >> 20);
        }
        self.executor.configure(settings).await;
        Ok(())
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

    pub async fn explain(&self, query: &Relation, into: Option<&ObjectName>) -> Result<String> {
        Ok(plan::explain(
            &self.planner.plan(&self.catalog, query.into(), into, self.executor.settings()).await?,
        ))
    }

    /// A view, or else a table.
    pub async fn table(&self, name: &str) -> Result<Relation> {
        match self.views.get(&name.to_lowercase()) {
            Some(view) => Ok(view.alias(name)),
            None => Source::relation(self.catalog.table(name).await?),
        }
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        self.catalog.names()
    }

    pub async fn describe(&self, name: &str) -> Result<Arc<Table>> {
        self.catalog.table(name).await
    }

    pub async fn drop_table(&self, name: &str) -> Result<()> {
        self.catalog.remove(name).await?.then_some(()).ok_or_else(|| no_such_table(name))
    }

    pub fn views(&self) -> Vec<String> {
        self.views.keys().cloned().collect()
    }

    pub fn create_view(&mut self, name: &str, query: Relation, replace: bool) -> Result<()> {
        if !replace && self.views.contains_key(&name.to_lowercase()) {
            refuse!("the view {name} already exists; replace it or choose another name");
        }
        self.views.insert(name.to_lowercase(), query);
        Ok(())
    }

    pub fn drop_view(&mut self, name: &str) -> bool {
        self.views.remove(&name.to_lowercase()).is_some()
    }

    /// Seals files on this machine as a table.
    pub async fn seal(
        &self,
        paths: &[PathBuf],
        table: &str,
        mode: Mode,
        options: &CsvOptions,
    ) -> Result<Arc<Table>> {
        let Some(draft) = self.catalog.begin(table, mode).await? else {
            return self.describe(table).await;
        };
        let written = self.sealer(&draft).files(paths, None, options).await;
        self.catalog.end(draft, written).await
    }

    /// Seals files on this machine as a temporary table.
    pub async fn read_files(
        &mut self,
        paths: &[PathBuf],
        format: Format,
        options: &CsvOptions,
    ) -> Result<Relation> {
        let draft = self.begin_temporary()?;
        let written = self.sealer(&draft).files(paths, Some(format), options).await;
        Source::relation(self.catalog.end(draft, written).await?)
    }

    pub async fn read_batches(
        &mut self,
        schema: &Schema,
        batches: Vec<RecordBatch>,
    ) -> Result<Relation> {
        let draft = self.begin_temporary()?;
        let written = self.sealer(&draft).batches(schema, batches).await;
        Source::relation(self.catalog.end(draft, written).await?)
    }

    pub async fn collect(&mut self, query: &Relation) -> Result<Rows> {
        let columns = query.columns().iter().map(|c| Member::new(&c.name, c.of.clone())).collect();
        let batches = if query.is_empty() { Spool::default() } else { self.run(query.into(), None).await? };
        Ok(Rows { columns, batches })
    }

    /// Has the enclaves write a query's rows as a table. The rows do not pass through the client.
    pub async fn save(&mut self, query: &Relation, table: &str, mode: Mode) -> Result<()> {
        if let Some(draft) = self.catalog.begin(table, mode).await? {
            let written = self.write(query, &draft).await;
            self.catalog.end(draft, written).await?;
        }
        Ok(())
    }

    /// Writes a table's rows again, under new file keys.
    pub async fn reencrypt(&mut self, table: &str) -> Result<()> {
        let rows = Source::relation(self.catalog.table(table).await?)?;
        self.rewrite(&rows, table, "reencrypt").await
    }

    /// Replaces a table by rows made from it. If another writer gets in first, it starts again.
    async fn rewrite(
        &mut self,
        rows: &Relation,
        table: &str,
        operation: &'static str,
    ) -> Result<()> {
        for attempt in 1.. {
            let Some(mut draft) = self.catalog.begin(table, Mode::Overwrite).await? else { break };
            draft.operation = operation;
            let written = self.write(rows, &draft).await;
            match self.catalog.end(draft, written).await {
                Err(Error::Conflict(_)) if attempt < MAX_REWRITES => {}
                outcome => return outcome.map(drop),
            }
        }
        Ok(())
    }

    /// Has the enclaves write a query's rows as a temporary table.
    pub async fn cache(&mut self, query: &Relation) -> Result<Relation> {
        let (draft, stored) = (self.begin_temporary()?, query.for_storage());
        let written = self.write(&stored, &draft).await;
        Ok(query.stored_in(&Source::relation(self.catalog.end(draft, written).await?)?))
    }

    /// Stops the enclaves and removes the temporary tables.
    pub async fn close(mut self) -> Result<()> {
        self.executor.stop().await;
        match self.temporary {
            Some(claim) => self.catalog.discard(claim).await,
            None => Ok(()),
        }
    }

    async fn write(&mut self, query: &Relation, draft: &Draft) -> Result<Written> {
        let schema = draft.schema.clone().map_or_else(|| types::stored(&query.schema()), Ok)?;
        let names = query.names();
        by_name(&names.iter().map(String::as_str).collect::<Vec<_>>(), &schema)?;
        let fitted =
            self.analyse(|scope| query.fitted(scope, &Relation::of_schema(&schema)?, &names))?;
        Ok((schema, self.write_files((&fitted).into(), draft).await?))
    }

    async fn write_files(&mut self, query: Query<'_>, draft: &Draft) -> Result<Vec<FileEntry>> {
        let files = WriteExec::entries(&self.run(query, Some(&draft.folder)).await?.all()?)?;
        self.interrupt.or(self.catalog.remove_strays(draft, &files)).await?;
        Ok(files)
    }

    async fn run(
        &mut self,
        query: Query<'_>,
        into: Option<&ObjectName>,
    ) -> Result<Spool> {
        let start = Instant::now();
        let planned = self
            .interrupt
            .or(self.planner.plan(&self.catalog, query, into, self.executor.settings()))
            .await?;
        let planning = start.elapsed();
        let Outcome { rows, notes, mut report } =
            self.executor.run(&planned, &self.interrupt).await?;
        self.notes.extend(notes);
        report.times.plan_seconds = planning.as_secs_f64();
        report.times.run_seconds = (start.elapsed() - planning).as_secs_f64();
        self.report = Some(report);
        Ok(rows)
    }

    fn begin_temporary(&mut self) -> Result<Draft> {
        if self.temporary.is_none() {
            self.temporary = Some(self.catalog.claim(&self.catalog.temporary_folder(), &[])?);
        }
        self.catalog.begin_temporary()
    }

    fn sealer<'a>(&'a self, draft: &'a Draft) -> Sealer<'a> {
        Sealer { store: &self.catalog.store, draft, interrupt: &self.interrupt }
    }
}
