//! Users' functions, and the stages of RDDs.

use std::sync::Arc;

use davy_analyzer::{Relation, UserFunction};
use davy_error::Result;

use super::Session;
use crate::catalog::Written;
use crate::plan::{Query, Source};
use crate::{RddStage, Rows, types};

impl Session {
    /// Makes a function callable by name, in place of any that had the name.
    pub fn register(&mut self, name: &str, function: Arc<UserFunction>) {
        self.functions.insert(name.to_lowercase(), function);
    }

    /// What users' code has added to accumulators since this was last called.
    pub fn take_notes(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.notes)
    }

    pub fn parallelism(&self) -> usize {
        self.executor.settings().parallelism()
    }

    pub async fn collect_stage(&mut self, rows: &Relation, stage: &RddStage) -> Result<Rows> {
        let rows = &self.stage_input(rows).await?;
        let batches = self.run(Query { rows, stage: Some(stage) }, None).await?;
        let (places, wording) = (self.catalog.places.clone(), self.time_zone()?.zone().into());
        Ok(Rows { columns: stage.returns.clone(), batches, places, wording })
    }

    /// Has the enclaves write what the stage gives as a temporary table.
    pub async fn save_stage(&mut self, rows: &Relation, stage: &RddStage) -> Result<Relation> {
        let rows = &self.stage_input(rows).await?;
        let schema = types::stored(&Relation::empty(&stage.returns)?.schema())?;
        let draft = self.begin_temporary()?;
        let files = self.write_files(Query { rows, stage: Some(stage) }, &draft).await;
        Source::relation(
            self.catalog.end(draft, files.map(|files| Written::new(schema, files))).await?,
        )
    }

    async fn stage_input(&mut self, rows: &Relation) -> Result<Relation> {
        let query = self.ready(rows).await?;
        query.refuse_if_oblivious("RDDs, which run your own code")?;
        Ok(query.rows)
    }
}
