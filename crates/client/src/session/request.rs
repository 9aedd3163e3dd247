//! Turns a query into a request: its tables are fixed to one snapshot, and its mode is chosen.

use std::sync::Arc;

use davy_analyzer::Relation;
use davy_error::Result;
use davy_planner::{Query, RddStage, scan};
use davy_sealed::manifest::Layout;
use davy_tables::{Snapshot, Table};
use davy_wire::ObjectName;

use super::Session;
use crate::mode::{Choice, Mode, Purpose};

/// A query over fixed versions of its tables. Every job of a session is planned from one, so the
/// tables that chose the mode are the tables that the job reads.
pub(super) struct Request {
    pub rows: Relation,
    /// The stage of an RDD that is then applied to the rows.
    pub stage: Option<RddStage>,
    /// The table that the rows are written to. With `None` they go to the caller.
    pub into: Option<Target>,
    pub choice: Choice,
    /// The named tables that the rows come from, also by way of caches.
    pub sources: Vec<Arc<Table>>,
}

/// A query whose scans read the versions in `snapshot`, and what its caches hold now.
pub(super) struct Pinned {
    rows: Relation,
    snapshot: Snapshot,
    pub sources: Vec<Arc<Table>>,
}

/// Where enclaves write a table's files.
pub(super) struct Target {
    pub folder: ObjectName,
    /// What is declared of the table, if it is oblivious.
    pub layout: Option<Layout>,
    /// The declared length of a padded table.
    pub rows: Option<usize>,
}

impl Request {
    pub fn query(&self) -> Query<'_> {
        Query { rows: &self.rows, stage: self.stage.as_ref() }
    }

    pub fn folder(&self) -> Option<&ObjectName> {
        self.into.as_ref().map(|target| &target.folder)
    }
}

impl Session {
    /// Refuses `what` if the query would run obliviously.
    pub async fn refuse_if_oblivious(&self, query: &Relation, what: &str) -> Result<()> {
        self.request(query, Purpose::Result).await?.choice.refuse_if_oblivious(what)
    }

    /// Returns the request to run now, after computing the stale caches that the query reads.
    pub(super) async fn fresh_request(
        &mut self,
        query: &Relation,
        purpose: Purpose,
    ) -> Result<Request> {
        self.fill_caches(query).await?;
        self.request(query, purpose).await
    }

    /// Returns the request for a query, without running any job.
    pub(super) async fn request(&self, query: &Relation, purpose: Purpose) -> Result<Request> {
        let Pinned { rows, snapshot, sources } = self.pin(query).await?;
        let choice = Mode::choose(&self.settings, purpose, &snapshot)?;
        Ok(Request { rows, stage: None, into: None, choice, sources })
    }

    pub(super) async fn pin(&self, query: &Relation) -> Result<Pinned> {
        let (plan, mut sources) = self.caches.substitute(query.plan())?;
        let snapshot = self.interrupt.or(self.catalog.snapshot(scan::tables(&plan)?)).await?;
        sources.extend(snapshot.tables().filter(|table| !table.is_temporary()).cloned());
        Ok(Pinned { rows: query.with_plan(scan::pinned(plan, &snapshot)?), snapshot, sources })
    }
}
