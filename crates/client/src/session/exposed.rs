//! Queries that trust the host: Spark does what it can, and enclaves or the client do the rest.
//!
//! Only a query's result is ever made so. Whatever is written to a table is made the verified way.

use std::sync::Arc;
use std::time::Instant;

use datafusion::datasource::MemTable;
use davy_analyzer::Relation;
use davy_error::{Kind, Result};
use davy_sealed::{Violation, random_id};
use davy_sealed_io::spool::Spool;
use davy_wire::ObjectName;

use super::Session;
use crate::Settings;
use crate::exposed::{self, Question, Split};
use crate::plan::{Optimized, Planner};
use crate::run::{Answered, SparkReport};

impl Session {
    /// Nothing if Spark would not be asked.
    pub(super) async fn explain_trusting(&self, query: &Relation) -> Result<Option<String>> {
        let (optimized, split, settings) = self.split(query).await?;
        let explain = || exposed::explain(&split, &optimized.snapshot, !settings.no_enclave);
        Ok((!split.questions.is_empty()).then(explain))
    }

    pub(super) async fn run_trusting(&mut self, query: &Relation) -> Result<Spool> {
        let start = Instant::now();
        let (optimized, split, settings) = self.interrupt.or(self.split(query)).await?;
        if split.questions.is_empty() {
            return self.run(query.into(), None).await;
        }
        let planning = start.elapsed().as_secs_f64();
        let reads = optimized.snapshot.ids();
        let (claim, mut folders) =
            (self.catalog.claim(&ObjectName::scratch(random_id()), &reads)?, vec![]);
        let rows = self.run_split(query, optimized, split, &settings, &mut folders).await;
        claim.release();
        // What the store will not delete now goes with the session's other temporary tables.
        for folder in &folders {
            let _ = self.catalog.store.remove_folder(folder).await;
        }
        if let (Ok(_), Some(report)) = (&rows, &mut self.report) {
            report.times.plan_seconds += planning;
            report.times.run_seconds = start.elapsed().as_secs_f64() - report.times.plan_seconds;
        }
        rows
    }

    /// With the settings under which the rest is to run.
    async fn split(&self, query: &Relation) -> Result<(Optimized, Split, Settings)> {
        let mut settings = self.executor.settings().clone();
        let optimized = self.planner.prepare(&self.catalog, query, &settings).await?;
        let split = Split::new(&optimized.logical, &optimized.snapshot, &self.catalog)?;
        settings.no_enclave |= split.is_light();
        Ok((optimized, split, settings))
    }

    /// Replies reach enclaves as temporary tables, whose folders are added to `folders`.
    async fn run_split(
        &mut self,
        query: &Relation,
        mut optimized: Optimized,
        Split { questions, rest }: Split,
        settings: &Settings,
        folders: &mut Vec<ObjectName>,
    ) -> Result<Spool> {
        let (replies, mut spark) = (self.ask(&questions).await?, Vec::new());
        optimized.continue_with(rest)?;
        for (question, Answered { batches, rows }) in questions.iter().zip(replies) {
            spark.push(SparkReport { sql: question.sql.clone(), rows });
            if settings.no_enclave {
                question
                    .answer(Arc::new(MemTable::try_new(question.schema(), vec![batches])?), rows);
                continue;
            }
            let draft = self.begin_temporary()?;
            folders.push(draft.folder.clone());
            let written = self.sealer(&draft).batches(&question.schema(), batches).await;
            let table = self.catalog.end(draft, written).await?;
            question.answer(optimized.snapshot.attach(table, settings), rows);
        }
        let start = Instant::now();
        let planned = Planner::lay_out(optimized, query.into(), None, settings).await?;
        let rows = self.execute(&planned, start).await?;
        if let Some(report) = &mut self.report {
            (report.verified, report.spark) = (false, spark);
        }
        Ok(rows)
    }

    async fn ask(&mut self, questions: &[Question]) -> Result<Vec<Answered>> {
        let tables = questions.iter().flat_map(|question| &question.tables);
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
        let replies = self.executor.ask(questions, &self.interrupt).await;
        if replies.as_ref().is_err_and(|error| error.is(Kind::Environment)) {
            for copy in copies {
                let checked = async { self.catalog.verify_file(copy).await.into_iter().collect() };
                self.interrupt.or::<()>(checked).await?;
            }
        }
        replies
    }
}
