//! Makes and changes tables: from plain files, or by the enclaves from a query.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use davy_analyzer::Relation;
use davy_catalog::{Draft, SaveMode, Sealer, Written};
use davy_error::{Error, Kind, Result};
use davy_files::read::{Origin, ReadOptions, by_name, seal_batches, seal_files};
use davy_operators::table::WriteExec;
use davy_planner::scan::{self, Source};
use davy_sealed::manifest::Layout;
use davy_tables::{Declared, Table, schema};

use super::Session;
use super::request::{Request, Target};
use super::steps::Answer;
use crate::mode::Purpose;

const MAX_ATTEMPTS: usize = 8;

impl Session {
    /// Seals plain files as a table.
    pub async fn seal(
        &mut self,
        paths: &[PathBuf],
        table: &str,
        mode: SaveMode,
        options: &ReadOptions,
        declared: Declared,
    ) -> Result<Arc<Table>> {
        let options = self.in_zones(options)?;
        let lengths = options.schema.as_deref().and_then(|ddl| davy_syntax::parse_widths(ddl).ok());
        // A pipe would give no rows the second time.
        let is_pipe =
            |path: &PathBuf| path == "-" || path.exists() && !path.is_file() && !path.is_dir();
        let can_reread = !paths.iter().any(is_pipe);
        self.retrying(table, can_reread && mode != SaveMode::Overwrite, async |session| {
            let Some(mut draft) = session.begin(table, mode, declared.clone()).await? else {
                return session.describe(table).await;
            };
            if draft.declared.oblivious {
                draft.declared.widths.splice(..0, lengths.clone().unwrap_or_default());
            }
            let sealed =
                seal_files(&session.sealer(&draft), paths, &options, &session.catalog.places).await;
            session.commit(draft, sealed.map(|sealed| sealed.written)).await
        })
        .await
    }

    /// Sets the options that a reading of Parquet has unless it gives its own.
    pub fn set_parquet_options(&mut self, options: Vec<(String, String)>) {
        self.parquet_options = options;
    }

    /// Seals plain files as a temporary table, as Spark's reader of `format` would read them.
    pub async fn read_files(
        &self,
        paths: &[PathBuf],
        format: &str,
        schema: Option<String>,
        options: Vec<(String, String)>,
    ) -> Result<Relation> {
        let defaults =
            self.parquet_options.iter().filter(|_| format.eq_ignore_ascii_case("parquet"));
        let options =
            ReadOptions::of_spark(format, schema, defaults.cloned().chain(options).collect())?;
        let (options, draft) = (self.in_zones(&options)?, self.begin_temporary()?);
        let sealed = seal_files(&self.sealer(&draft), paths, &options, &self.catalog.places).await;
        let (written, origin) = match sealed {
            Ok(sealed) => (Ok(sealed.written), sealed.origin),
            Err(error) => (Err(error), Origin::Unknown),
        };
        let rows = Source::relation(self.catalog.commit(draft, written).await?)?;
        match origin {
            Origin::File(name) => rows.with_file_name(&name),
            Origin::LastColumn => Ok(rows.with_file_column()),
            Origin::Unknown => Ok(rows),
        }
    }

    pub async fn read_batches(
        &mut self,
        schema: &Schema,
        batches: Vec<RecordBatch>,
    ) -> Result<Relation> {
        let draft = self.begin_temporary()?;
        let written = seal_batches(&self.sealer(&draft), schema, batches).await;
        Source::relation(self.catalog.commit(draft, written).await?)
    }

    /// Has the enclaves write a query's rows as a table. The rows do not pass through the client.
    pub async fn save(
        &mut self,
        query: &Relation,
        table: &str,
        mode: SaveMode,
        declared: Declared,
    ) -> Result<()> {
        let save = async |session: &mut Self| {
            session.save_once(query, table, mode, declared.clone()).await
        };
        self.retrying(table, mode != SaveMode::Overwrite, save).await
    }

    /// Writes a table's rows again, under new file keys.
    pub async fn reencrypt(&mut self, table: &str) -> Result<()> {
        self.retrying(table, true, async |session| {
            let rows = Source::relation(session.catalog.table(table).await?)?;
            session.rewrite(&rows, table, "reencrypt").await
        })
        .await
    }

    /// Does a write to `table`. If another writer gets in its way, it starts again, provided that it
    /// `may_retry`. An overwrite may not: it would undo a commit that its author has never seen.
    pub(super) async fn retrying<T>(
        &mut self,
        table: &str,
        may_retry: bool,
        mut write: impl AsyncFnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        for _ in 1..if may_retry { MAX_ATTEMPTS } else { 1 } {
            match write(self).await {
                Err(error) if error.is(Kind::Conflict) => self.empty_caches_of(table).await,
                outcome => return outcome,
            }
        }
        write(self).await
    }

    pub(super) async fn save_once(
        &mut self,
        query: &Relation,
        table: &str,
        mode: SaveMode,
        declared: Declared,
    ) -> Result<()> {
        match self.begin(table, mode, declared).await? {
            Some(draft) => self.write_and_commit(query, draft).await,
            None => Ok(()),
        }
    }

    /// Replaces a table by rows made from it.
    pub(super) async fn rewrite(
        &mut self,
        rows: &Relation,
        table: &str,
        operation: &'static str,
    ) -> Result<()> {
        let Some(mut draft) = self.begin(table, SaveMode::Overwrite, Declared::default()).await?
        else {
            return Ok(());
        };
        draft.operation = operation;
        match self.catalog.table(table).await {
            Ok(kept) => {
                draft.kept = Some(kept);
                self.write_and_commit(rows, draft).await
            }
            Err(error) => self.commit(draft, Err(error)).await.map(drop),
        }
    }

    async fn write_and_commit(&mut self, query: &Relation, mut draft: Draft) -> Result<()> {
        let purpose = Purpose::Table { is_oblivious: draft.is_oblivious() };
        let written = match self.fresh_request(query, purpose).await {
            Ok(request) => self.write(request, &mut draft, None).await,
            Err(error) => Err(error),
        };
        self.commit(draft, written).await.map(drop)
    }

    /// Has the enclaves write a request's rows in the draft's folder. An oblivious query writes an
    /// oblivious table, which is padded to a length of `rows` if that is declared.
    pub(super) async fn write(
        &mut self,
        mut request: Request,
        draft: &mut Draft,
        rows: Option<usize>,
    ) -> Result<Written> {
        draft.declared.oblivious |= request.choice.is_oblivious();
        let (query, names) = (&request.rows, request.rows.names());
        let schema = draft.schema.clone().map_or_else(|| schema::stored(&query.schema()), Ok)?;
        by_name(&names.iter().map(String::as_str).collect::<Vec<_>>(), &schema)
            .map_err(Error::analysis)?;
        request.rows =
            self.analyse(|scope| query.fitted(scope, &Relation::from_schema(&schema)?, &names))?;
        let layout = draft.layout(&schema).map_err(|error| request.choice.advise(error))?;
        let layout = layout.map(|layout| Layout { padded: draft.is_temporary(), ..layout });
        if layout.is_some() != request.choice.is_oblivious() {
            return Err(Error::bug(
                "a table's layout does not fit the mode of the query that writes it",
            ));
        }
        request.into = Some(Target { folder: draft.folder.clone(), layout, rows });
        self.write_files(&request, draft, schema).await
    }

    /// Runs a request whose target is the draft's folder, and returns the files that count.
    pub(super) async fn write_files(
        &mut self,
        request: &Request,
        draft: &mut Draft,
        schema: SchemaRef,
    ) -> Result<Written> {
        let temporary =
            scan::tables(request.rows.plan())?.into_iter().filter(|table| table.is_temporary());
        temporary.chain(request.sources.iter().cloned()).for_each(|table| draft.reads(&table));
        let Answer { rows, oblivious } = self.run(request).await?;
        let written = match oblivious {
            None => Written::new(schema, WriteExec::entries(&rows.all()?)?),
            Some(job) => {
                let (files, faults) = job.files(&rows)?;
                if !draft.is_temporary() {
                    davy_planner::oblivious::error(faults)?;
                }
                let layout = job.sink.as_ref().map(|sink| sink.layout.clone());
                Written { schema, files, layout, faults }
            }
        };
        self.interrupt.or(self.catalog.remove_strays(draft, &written.files)).await?;
        Ok(written)
    }

    /// Ends a write to a named table, with copies of its exposed columns.
    async fn commit(&mut self, mut draft: Draft, written: Result<Written>) -> Result<Arc<Table>> {
        let exposed = async {
            let mut written = written?;
            self.interrupt.or(self.catalog.expose(&mut draft, &mut written)).await?;
            Ok(written)
        };
        let written = exposed.await;
        let table = self.catalog.commit(draft, written).await?;
        self.empty_caches_of(&table.manifest.name).await;
        Ok(table)
    }

    async fn begin(
        &self,
        table: &str,
        mode: SaveMode,
        mut declared: Declared,
    ) -> Result<Option<Draft>> {
        if mode == SaveMode::Overwrite && !declared.oblivious {
            declared.oblivious = self.catalog.is_oblivious(table).await?;
        }
        Ok(self.catalog.begin(table, mode).await?.map(|draft| self.declaring(draft, declared)))
    }

    /// Sets what is declared of a draft. Every table that an oblivious session writes is oblivious.
    fn declaring(&self, mut draft: Draft, mut declared: Declared) -> Draft {
        declared.oblivious |= crate::mode::Mode::seals_obliviously(&self.settings);
        (draft.declared, draft.shares_new_columns) = (declared, self.settings.share_new_columns);
        draft
    }

    pub(super) fn begin_temporary(&self) -> Result<Draft> {
        if self.temporary.get().is_none() {
            let claim = self.catalog.claim(&self.catalog.temporary_folder(), &[])?;
            self.temporary.get_or_init(|| claim);
        }
        Ok(self.declaring(self.catalog.begin_temporary()?, Declared::default()))
    }

    pub(super) fn sealer<'a>(&'a self, draft: &'a Draft) -> Sealer<'a> {
        Sealer { store: &self.catalog.store, draft, interrupt: &self.interrupt }
    }
}
