//! What a query reads when it runs, and so whether it runs obliviously.

use std::sync::Arc;

use davy_analyzer::Relation;
use davy_error::{Error, Result};

use super::Session;
use crate::plan::Snapshot;
use crate::{Table, oblivious, scans};

/// A query over fixed versions of its tables. Every job of a session is planned from one, so the
/// tables that chose the mode are the tables that the job reads.
pub(super) struct Current {
    pub rows: Relation,
    pub is_oblivious: bool,
    /// The named tables that the rows come from, also by way of caches.
    pub sources: Vec<Arc<Table>>,
    /// The oblivious table that chose the mode, if no setting did.
    chosen_by: Option<String>,
}

impl Session {
    /// Refuses `what` if the query would run obliviously.
    pub async fn refuse_if_oblivious(&self, query: &Relation, what: &str) -> Result<()> {
        self.current(query).await?.refuse_if_oblivious(what)
    }

    /// The query as it is to run now. The caches that it reads are brought up to date first.
    pub(super) async fn ready(&mut self, query: &Relation) -> Result<Current> {
        self.fill_caches(query).await?;
        self.current(query).await
    }

    /// Runs no job.
    pub(super) async fn current(&self, query: &Relation) -> Result<Current> {
        let (plan, mut sources) = self.caches.substitute(query.plan())?;
        let snapshot = self.interrupt.or(Snapshot::take(&self.catalog, &plan)).await?;
        let named = snapshot.tables().filter(|table| !table.manifest.name.is_empty());
        sources.extend(named.cloned().map(Arc::new));

        let setting = self.executor.settings().oblivious;
        let chosen_by = snapshot
            .tables()
            .find(|table| setting.is_none() && table.manifest.layout.is_some())
            .map(|table| match table.manifest.name.as_str() {
                "" => "rows that were kept obliviously".to_owned(),
                name => format!("the oblivious table {name}"),
            });
        Ok(Current {
            rows: query.with_plan(scans::pinned(plan, &snapshot)?),
            is_oblivious: setting.unwrap_or(chosen_by.is_some()),
            sources,
            chosen_by,
        })
    }
}

impl Current {
    pub fn refuse_if_oblivious(&self, what: &str) -> Result<()> {
        if self.is_oblivious { Err(self.advise(oblivious::refusal(what))) } else { Ok(()) }
    }

    /// Adds the way out to a refusal of oblivious mode, if the user did not ask for that mode.
    pub fn advise(&self, error: Error) -> Error {
        match &self.chosen_by {
            Some(table) if oblivious::is_refusal(&error) => error.with_remedy(format!(
                "The query is oblivious because it reads {table}. To run it in the \
                 ordinary way, which shows the host sizes and access patterns, give --no-oblivious \
                 (davy.oblivious=false in Python)"
            )),
            _ => error,
        }
    }
}
