//! An owner's part in the runs of a joint job that others start: it answers evidence, and reads the
//! result if it is a recipient.
//!
//! Whoever writes to the store can start a run, under any id. All that it gets is a run of the
//! approved job, in an attested enclave, under a share that is drawn for that run alone.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use davy_error::{Kind, Result};
use davy_sealed::Violation;
use davy_store::StoreError;
use davy_wire::{Id, ObjectName, Picks};

use crate::grant_server::GrantServer;
use crate::grants::Grants;
use crate::job::Outcome;
use crate::owners::{JointOwners, look, pause};
use crate::report::Report;
use crate::result::{self, Read};
use crate::run::Party;

const MAX_RUNS: usize = 16;

pub struct Guest<'a> {
    party: &'a Party<'a>,
    owners: &'a JointOwners,
    /// The announced runs. `None` stands for one that is over, or that another process attends.
    runs: BTreeMap<Id, Option<Attended<'a>>>,
    last_news: Instant,
}

struct Attended<'a> {
    grants: Grants<'a>,
    answered: HashSet<ObjectName>,
    has_result: bool,
}

impl<'a> Guest<'a> {
    pub fn new(party: &'a Party<'a>, owners: &'a JointOwners) -> Self {
        Self { party, owners, runs: BTreeMap::new(), last_news: Instant::now() }
    }

    pub fn is_busy(&self) -> bool {
        self.runs.values().any(Option::is_some)
    }

    pub async fn pause(&self) {
        pause(&self.owners.store, self.last_news.elapsed()).await
    }

    /// Joins new runs, answers their enclaves, and returns the results that have come.
    pub async fn step(&mut self) -> Result<Vec<Outcome>> {
        let (party, owners, store) = (self.party, self.owners, &self.owners.store);
        let announced = store.list(&ObjectName::runs(owners.proposal)).await?;
        let announced: Vec<_> = announced.iter().filter_map(ObjectName::id).collect();
        let ended: Vec<_> = self.runs.extract_if(.., |id, _| !announced.contains(id)).collect();
        for (id, run) in ended {
            // An answer may have been written after the run's leader had cleaned up.
            if run.is_some()
                && self.is_over(id).await
                && store.remove_folder(&ObjectName::scratch(id)).await.is_err()
            {
                tracing::warn!(%id, "late grants could not be removed");
            }
        }
        for id in announced {
            if !self.runs.contains_key(&id) && self.runs.values().flatten().count() < MAX_RUNS {
                let run = unless_withdrawn(owners, id, self.join(id).await).await?;
                self.runs.insert(id, run);
                self.last_news = Instant::now();
            }
        }
        let mut results = Vec::new();
        for (id, run) in &mut self.runs {
            let Some(run) = run else { continue };
            let served = async {
                GrantServer { store, grants: &run.grants }.follow(&mut run.answered).await?;
                run.take_result(party, owners).await
            };
            results.extend(unless_withdrawn(owners, *id, served.await).await?);
        }
        Ok(results)
    }

    /// Tells a run's leader that this owner is ready. Returns `None` if the run needs nothing more.
    async fn join(&self, id: Id) -> Result<Option<Attended<'a>>> {
        if self.is_over(id).await {
            self.owners.withdraw(id).await;
            return Ok(None);
        }
        // Enclaves that have this owner's share from another process could not work with ours.
        let (store, ready) = (&self.owners.store, ObjectName::ready(id, self.owners.own_index));
        if look(store, &ready).await?.is_some() {
            return Ok(None);
        }
        let (grants, _) = self.party.grants(id)?;
        store.put(&ready, vec![1]).await?;
        tracing::info!(%id, "joined another owner's run");
        Ok(Some(Attended { grants, answered: HashSet::new(), has_result: false }))
    }

    async fn is_over(&self, id: Id) -> bool {
        matches!(self.owners.store.size(&ObjectName::job(id)).await, Err(StoreError::Missing(_)))
    }
}

impl Attended<'_> {
    /// Reads the run's result once it is there, if this owner is a recipient.
    async fn take_result(
        &mut self,
        Party { job, .. }: &Party<'_>,
        owners: &JointOwners,
    ) -> Result<Option<Outcome>> {
        let (id, store) = (self.grants.grant.job.id, &owners.store);
        let Some(recipient) = owners.recipient_index().filter(|_| !self.has_result) else {
            return Ok(None);
        };
        let Some(picks) = look(store, &ObjectName::result(id)).await? else { return Ok(None) };
        let picks = Picks::decode(&picks)?;
        let rows = match result::read(recipient, store, &job.job, &self.grants, &picks).await? {
            Read::Rows(rows, _) => rows,
            Read::Lost(output) => {
                return Err(Violation::Missing(ObjectName::output(id, output)).into());
            }
        };
        self.has_result = true;
        store.put(&ObjectName::taken(id, owners.own_index), vec![1]).await?;
        let report = Report::default().finish(self.grants.enclaves(), job.versions.clone());
        Ok(Some(Outcome { rows, accumulator_updates: vec![], report }))
    }
}

/// Ignores a store's error if the run has been withdrawn. A leader who gives up removes the folder
/// that others may be writing in, and they must go on serving other runs.
async fn unless_withdrawn<T>(
    owners: &JointOwners,
    run: Id,
    outcome: Result<Option<T>>,
) -> Result<Option<T>> {
    match outcome {
        Err(error)
            if error.is(Kind::Environment)
                && look(&owners.store, &owners.announcement(run)).await?.is_none() =>
        {
            Ok(None)
        }
        outcome => outcome,
    }
}
