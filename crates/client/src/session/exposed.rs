//! The step that trusts the host: Spark does what it can, and enclaves or the client do the rest.

use std::sync::Arc;

use datafusion::datasource::MemTable;
use davy_analyzer::Relation;
use davy_error::{Kind, Result};
use davy_planner::exposed::{self, ColumnKeys, SparkQuery, Split};
use davy_planner::{Optimized, Options, Placement};
use davy_reuse::Driver;
use davy_runtime::{Assurance, Outcome, SparkReport, SparkRequest, SparkRows};
use davy_sealed::{Violation, random_id};
use davy_wire::ObjectName;

use super::Session;
use super::request::Request;

pub(super) struct SparkStep {
    optimized: Optimized,
    split: Split,
    /// How the rest of the query is to run.
    options: Options,
}

impl SparkStep {
    pub fn explain(&self) -> String {
        let needs_enclave = self.options.placement == Placement::Enclaves;
        exposed::explain(&self.split, &self.optimized.tables, needs_enclave)
    }
}

impl Session {
    /// Divides a query between Spark and the rest. Returns `None` if Spark would get no part.
    pub(super) async fn split(
        &self,
        query: &Relation,
        options: &Options,
    ) -> Result<Option<SparkStep>> {
        let optimized = self.planner.prepare(query, options).await?;
        let ciphers = &|table: &_| self.catalog.ciphers(table);
        let keys = ColumnKeys { store: self.catalog.store.location(), ciphers };
        let split = Split::new(&optimized.logical, &optimized.tables, &keys)?;
        let placement = if split.is_light() { Placement::Client } else { options.placement };
        let options = Options { placement, ..options.clone() };
        Ok((!split.queries.is_empty()).then_some(SparkStep { optimized, split, options }))
    }

    pub(super) async fn run_with_spark(
        &mut self,
        request: &Request,
        step: SparkStep,
    ) -> Result<Outcome> {
        // Nothing is written in this folder: the claim keeps `vacuum` from the tables that are read.
        let reads = step.optimized.tables.ids();
        let claim = self.catalog.claim(&ObjectName::scratch(random_id()), &reads)?;
        let mut folders = Vec::new();
        let outcome = self.run_split(request, step, &mut folders).await;
        claim.release();
        for folder in &folders {
            self.remove_temporary(folder).await;
        }
        outcome
    }

    /// Spark's replies reach enclaves as temporary tables, whose folders are added to `folders`.
    async fn run_split(
        &mut self,
        request: &Request,
        SparkStep { mut optimized, split: Split { queries, rest }, options }: SparkStep,
        folders: &mut Vec<ObjectName>,
    ) -> Result<Outcome> {
        let (replies, mut asked) = (self.ask(&queries).await?, Vec::new());
        optimized.continue_with(rest)?;
        for (query, SparkRows { batches, rows }) in queries.iter().zip(replies) {
            asked.push(SparkReport { sql: query.sql.clone(), rows });
            if options.placement == Placement::Client {
                query.set_reply(Arc::new(MemTable::try_new(query.schema(), vec![batches])?), rows);
                continue;
            }
            let draft = self.begin_temporary()?;
            folders.push(draft.folder.clone());
            let written =
                davy_files::read::seal_batches(&self.sealer(&draft), &query.schema(), batches)
                    .await;
            let table = self.catalog.commit(draft, written).await?;
            query.set_reply(optimized.tables.attach(table, &options), rows);
        }
        let planned = optimized.lay_out(request.query(), &options).await?;
        let mut outcome = self.jobs().run(planned, true).await?;
        outcome.report.assurance = Assurance::TrustsSpark(asked);
        Ok(outcome)
    }

    async fn ask(&mut self, queries: &[SparkQuery]) -> Result<Vec<SparkRows>> {
        let tables = queries.iter().flat_map(|query| &query.tables);
        let mut copies: Vec<_> = tables.flat_map(|table| &table.files).collect();
        copies.sort_by_key(|copy| &copy.name);
        copies.dedup();
        // An honest Spark would pass over a file that is missing or empty, and give fewer rows.
        let present = async {
            for copy in &copies {
                if self.catalog.store.size(&copy.data()).await? != copy.size {
                    return Err(Violation::Changed(copy.data()).into());
                }
            }
            Ok(())
        };
        self.interrupt.or(present).await?;
        let replies = self.executor.ask(&Vec::from_iter(queries.iter().map(request_for))).await;
        // Spark may have failed because a copy was tampered with, which is the cause to report.
        if replies.as_ref().is_err_and(|error| error.is(Kind::Environment)) {
            for copy in copies {
                let checked = async { self.catalog.verify_file(copy).await.into_iter().collect() };
                self.interrupt.or::<()>(checked).await?;
            }
        }
        replies
    }
}

fn request_for(query: &SparkQuery) -> SparkRequest<'_> {
    SparkRequest {
        sql: &query.sql,
        views: query.tables.iter().map(|table| table.definition.as_str()).collect(),
        input_rows: query.tables.iter().map(|table| table.rows()).max().unwrap_or(0),
        columns: query.schema().fields().len(),
        decode: Box::new(|chunk, rows, earlier| query.read(chunk, rows, earlier)),
    }
}
