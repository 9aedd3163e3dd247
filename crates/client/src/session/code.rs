//! Users' functions, and the stages of RDDs.

use std::sync::Arc;

use davy_analyzer::{Relation, UserFunction};
use davy_error::Result;
use davy_files::write::ResultRows;
use davy_planner::RddStage;
use davy_planner::scan::Source;
use davy_tables::schema;

use super::Session;
use super::request::{Request, Target};
use crate::mode::Purpose;

impl Session {
    /// Makes a function callable by name, in place of any that had the name.
    pub fn register(&mut self, name: &str, function: Arc<UserFunction>) {
        self.functions.insert(name.to_lowercase(), function);
    }

    /// Returns what users' code has added to accumulators since this was last called.
    pub fn take_accumulator_updates(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.accumulator_updates)
    }

    pub fn parallelism(&self) -> usize {
        self.settings.parallelism()
    }

    pub async fn collect_stage(&mut self, rows: &Relation, stage: &RddStage) -> Result<ResultRows> {
        let request = self.stage_request(rows, stage).await?;
        let batches = self.run(&request).await?.rows;
        self.rows(stage.returns.clone(), batches)
    }

    /// Has the enclaves write what the stage gives as a temporary table.
    pub async fn save_stage(&mut self, rows: &Relation, stage: &RddStage) -> Result<Relation> {
        let mut request = self.stage_request(rows, stage).await?;
        let schema = schema::stored(&Relation::empty(&stage.returns)?.schema())?;
        let mut draft = self.begin_temporary()?;
        request.into = Some(Target { folder: draft.folder.clone(), layout: None, rows: None });
        let written = self.write_files(&request, &mut draft, schema).await;
        Source::relation(self.catalog.commit(draft, written).await?)
    }

    async fn stage_request(&mut self, rows: &Relation, stage: &RddStage) -> Result<Request> {
        Ok(Request { stage: Some(stage.clone()), ..self.fresh_request(rows, Purpose::Rdd).await? })
    }
}
