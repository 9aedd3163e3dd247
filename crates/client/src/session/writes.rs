//! Making and changing tables: from files on this machine, or by the enclaves from a query.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use davy_analyzer::{Relation, syntax};
use davy_error::{Error, Kind, Result};
use davy_operators::table::WriteExec;
use davy_sealed::manifest::{FileEntry, Layout};

use super::{Current, Session};
use crate::catalog::{Draft, Written};
use crate::ingest::{Sealer, by_name};
use crate::oblivious::{self, Sink};
use crate::plan::{Query, Source};
use crate::{CsvOptions, Declared, Format, Mode, Table, exposed, types};

const MAX_REWRITES: usize = 8;

impl Session {
    /// Seals files on this machine as a table.
    pub async fn seal(
        &mut self,
        paths: &[PathBuf],
        table: &str,
        mode: Mode,
        options: &CsvOptions,
        declared: Declared,
    ) -> Result<Arc<Table>> {
        let options = options.in_zone(self.time_zone()?);
        let lengths = options.schema.as_deref().and_then(|ddl| syntax::parse_widths(ddl).ok());
        let Some(mut draft) = self.begin(table, mode, declared).await? else {
            return self.describe(table).await;
        };
        if draft.declared.oblivious {
            draft.declared.widths.splice(..0, lengths.unwrap_or_default());
        }
        let written = self.sealer(&draft).files(paths, None, &options).await;
        self.commit(draft, written).await
    }

    /// Seals files on this machine as a temporary table.
    pub async fn read_files(
        &mut self,
        paths: &[PathBuf],
        format: Format,
        options: &CsvOptions,
    ) -> Result<Relation> {
        let (options, draft) = (options.in_zone(self.time_zone()?), self.begin_temporary()?);
        let written = self.sealer(&draft).files(paths, Some(format), &options).await;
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

    /// Has the enclaves write a query's rows as a table. The rows do not pass through the client.
    pub async fn save(
        &mut self,
        query: &Relation,
        table: &str,
        mode: Mode,
        declared: Declared,
    ) -> Result<()> {
        if let Some(draft) = self.begin(table, mode, declared).await? {
            self.write_and_commit(query, draft).await?;
        }
        Ok(())
    }

    /// Writes a table's rows again, under new file keys.
    pub async fn reencrypt(&mut self, table: &str) -> Result<()> {
        let rows = Source::relation(self.catalog.table(table).await?)?;
        self.rewrite(&rows, table, "reencrypt").await
    }

    /// Replaces a table by rows made from it. If another writer gets in first, it starts again.
    pub(super) async fn rewrite(
        &mut self,
        rows: &Relation,
        table: &str,
        operation: &'static str,
    ) -> Result<()> {
        for attempt in 1.. {
            let Some(mut draft) = self.begin(table, Mode::Overwrite, Declared::default()).await?
            else {
                break;
            };
            draft.operation = operation;
            let outcome = match self.catalog.table(table).await {
                Ok(kept) => {
                    draft.kept = Some(kept);
                    self.write_and_commit(rows, draft).await
                }
                Err(error) => self.commit(draft, Err(error)).await.map(drop),
            };
            match outcome {
                Err(error) if error.is(Kind::Conflict) && attempt < MAX_REWRITES => {}
                outcome => return outcome,
            }
        }
        Ok(())
    }

    async fn write_and_commit(&mut self, query: &Relation, mut draft: Draft) -> Result<()> {
        let written = match self.ready(query).await {
            Ok(query) => self.write(&query, &mut draft, None).await,
            Err(error) => Err(error),
        };
        self.commit(draft, written).await.map(drop)
    }

    /// What an oblivious query writes is an oblivious table.
    pub(super) async fn write(
        &mut self,
        query: &Current,
        draft: &mut Draft,
        rows: Option<usize>,
    ) -> Result<Written> {
        let is_oblivious_anyway = draft.declared.oblivious
            || draft.kept.as_ref().is_some_and(|table| table.manifest.layout.is_some());
        draft.declared.oblivious |= query.is_oblivious;
        let written = self.write_rows(&query.rows, draft, rows).await;
        written.map_err(|error| if is_oblivious_anyway { error } else { query.advise(error) })
    }

    async fn write_rows(
        &mut self,
        query: &Relation,
        draft: &Draft,
        rows: Option<usize>,
    ) -> Result<Written> {
        let schema = draft.schema.clone().map_or_else(|| types::stored(&query.schema()), Ok)?;
        let names = query.names();
        by_name(&names.iter().map(String::as_str).collect::<Vec<_>>(), &schema)
            .map_err(|mismatch| Error::analysis(mismatch.to_string()))?;
        let fitted =
            self.analyse(|scope| query.fitted(scope, &Relation::of_schema(&schema)?, &names))?;
        let Some(layout) = draft.layout(&schema)? else {
            return Ok(Written::new(schema, self.write_files((&fitted).into(), draft).await?));
        };
        let layout = Layout { padded: draft.is_temporary(), ..layout };
        let sink = Sink { folder: draft.folder.clone(), layout, rows };
        let (job, result) = self.run_obliviously(&fitted, Some(sink)).await?;
        let (files, faults) = job.files(&result)?;
        if !draft.is_temporary() {
            oblivious::error(faults)?;
        }
        self.interrupt.or(self.catalog.remove_strays(draft, &files)).await?;
        Ok(Written {
            schema,
            files,
            layout: job.sink.as_ref().map(|sink| sink.layout.clone()),
            faults,
        })
    }

    pub(super) async fn write_files(
        &mut self,
        query: Query<'_>,
        draft: &Draft,
    ) -> Result<Vec<FileEntry>> {
        let files = WriteExec::entries(&self.run(query, Some(&draft.folder)).await?.all()?)?;
        self.interrupt.or(self.catalog.remove_strays(draft, &files)).await?;
        Ok(files)
    }

    /// Ends a write to a named table, with copies of its exposed columns.
    async fn commit(&mut self, mut draft: Draft, written: Result<Written>) -> Result<Arc<Table>> {
        let copied = async {
            let mut written = written?;
            let Written { schema, files, .. } = &mut written;
            draft.exposure = exposed::exposure(&draft, schema, &self.catalog.home.keys)?;
            self.catalog.check_groups(&draft)?;
            let kept = draft.kept.as_ref().filter(|_| draft.appends());
            let first_row = kept.map_or(0, |table| table.manifest.rows());
            self.interrupt
                .or(exposed::copy(
                    &self.catalog,
                    &draft,
                    draft.exposure.as_ref(),
                    schema,
                    files,
                    first_row,
                ))
                .await?;
            Ok(written)
        };
        let written = copied.await;
        let table = self.catalog.end(draft, written).await?;
        self.empty_caches_of(&table.manifest.name).await;
        Ok(table)
    }

    async fn begin(
        &self,
        table: &str,
        mode: Mode,
        mut declared: Declared,
    ) -> Result<Option<Draft>> {
        if mode == Mode::Overwrite && !declared.oblivious {
            declared.oblivious = self.is_oblivious_table(table).await?;
        }
        Ok(self.catalog.begin(table, mode).await?.map(|draft| self.declaring(draft, declared)))
    }

    /// One that cannot be read is an error, or a store could make a table plain by hiding it.
    pub(super) async fn is_oblivious_table(&self, name: &str) -> Result<bool> {
        Ok(self.catalog.has(name)? && self.catalog.table(name).await?.manifest.layout.is_some())
    }

    /// All that an oblivious session writes is oblivious.
    fn declaring(&self, mut draft: Draft, mut declared: Declared) -> Draft {
        declared.oblivious |= self.executor.settings().oblivious == Some(true);
        draft.declared = declared;
        draft
    }

    pub(super) fn begin_temporary(&mut self) -> Result<Draft> {
        if self.temporary.is_none() {
            self.temporary = Some(self.catalog.claim(&self.catalog.temporary_folder(), &[])?);
        }
        Ok(self.declaring(self.catalog.begin_temporary()?, Declared::default()))
    }

    pub(super) fn sealer<'a>(&'a self, draft: &'a Draft) -> Sealer<'a> {
        Sealer { store: &self.catalog.store, draft, interrupt: &self.interrupt }
    }
}
