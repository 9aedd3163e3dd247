//! An owner's part in the runs of a joint job that others start: it answers evidence, and reads the
//! result if it is a recipient.
//!
//! Whoever writes to the store can start a run, under any id. All that it gets is a run of the
//! approved job, in an attested enclave, under a share that is drawn for that run alone.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use davy_attest::Channel;
use davy_error::{Error, Kind, Result};
use davy_sealed::Violation;
use davy_store::StoreError;
use davy_wire::{Id, ObjectName, Picks};
use futures::{StreamExt, TryStreamExt, stream};

use super::circle::{look, pause};
use super::cluster::{GRANTS_AT_ONCE, MAX_EVIDENCE};
use super::grants::Grants;
use super::joint::Approval;
use super::{Outcome, Report, result};

const MAX_RUNS: usize = 16;

pub struct Attendant<'a> {
    approval: &'a Approval<'a>,
    /// Those that are announced. `None` for one that is over, or is another process's to attend.
    runs: BTreeMap<Id, Option<Run<'a>>>,
    last_news: Instant,
}

struct Run<'a> {
    grants: Grants<'a>,
    answered: HashSet<ObjectName>,
    is_taken: bool,
}

impl<'a> Attendant<'a> {
    pub fn new(approval: &'a Approval<'a>) -> Self {
        Self { approval, runs: BTreeMap::new(), last_news: Instant::now() }
    }

    pub fn is_busy(&self) -> bool {
        self.runs.values().any(Option::is_some)
    }

    pub async fn pause(&self) {
        pause(self.approval.circle.store, self.last_news.elapsed()).await
    }

    /// Does what there is to do now, and returns the results that have come.
    pub async fn step(&mut self) -> Result<Vec<Outcome>> {
        let store = self.approval.circle.store;
        let announced = store.list(&ObjectName::runs(self.approval.job.id)).await?;
        let announced: Vec<_> = announced.iter().filter_map(ObjectName::id).collect();
        let ended: Vec<_> = self.runs.extract_if(.., |id, _| !announced.contains(id)).collect();
        for (id, run) in ended {
            // An answer may have been written after its runner had cleaned up.
            if run.is_some() && self.is_over(id).await {
                let _ = store.remove_folder(&ObjectName::scratch(id)).await;
            }
        }
        for id in announced {
            if !self.runs.contains_key(&id) && self.runs.values().flatten().count() < MAX_RUNS {
                let run = unless_withdrawn(self.approval, id, self.join(id).await).await?;
                self.runs.insert(id, run);
                self.last_news = Instant::now();
            }
        }
        let mut results = Vec::new();
        for run in self.runs.values_mut().flatten() {
            let id = run.grants.grant.job.id;
            let served = async {
                run.answer(self.approval).await?;
                run.take(self.approval).await
            };
            results.extend(unless_withdrawn(self.approval, id, served.await).await?);
        }
        Ok(results)
    }

    async fn join(&self, id: Id) -> Result<Option<Run<'a>>> {
        let Approval { circle, job, .. } = self.approval;
        if self.is_over(id).await {
            let _ = circle.store.remove(&[ObjectName::runs(job.id).child(id)]).await;
            return Ok(None);
        }
        // Enclaves that have this owner's share from another process could not work with ours.
        let ready = ObjectName::ready(id, circle.seat);
        if look(circle.store, &ready).await?.is_some() {
            return Ok(None);
        }
        let (grants, _) = self.approval.grants(id)?;
        circle.store.put(&ready, vec![1]).await?;
        Ok(Some(Run { grants, answered: HashSet::new(), is_taken: false }))
    }

    async fn is_over(&self, id: Id) -> bool {
        let size = self.approval.circle.store.size(&ObjectName::job(id)).await;
        matches!(size, Err(StoreError::Missing(_)))
    }
}

impl Run<'_> {
    async fn answer(&mut self, Approval { circle, .. }: &Approval<'_>) -> Result<()> {
        let (store, grants, job) = (circle.store, &self.grants, self.grants.grant.job.id);
        let requests = HashSet::from_iter(store.list(&ObjectName::evidence(job)).await?);
        let answer = async |request: &ObjectName| {
            let Some(id) = request.id() else { return Ok(()) };
            let evidence = match store.read(request, 0..MAX_EVIDENCE).await {
                Err(StoreError::Missing(_)) => return Ok(()),
                read => read?,
            };
            let grant = grants.answer(&evidence, Channel::Store).await?;
            Ok::<_, Error>(store.put(&ObjectName::grant(job, id, circle.seat), grant).await?)
        };
        let new = stream::iter(requests.difference(&self.answered)).map(Ok);
        new.try_for_each_concurrent(GRANTS_AT_ONCE, &answer).await?;
        self.answered = requests;
        Ok(())
    }

    async fn take(
        &mut self,
        Approval { circle, job, .. }: &Approval<'_>,
    ) -> Result<Option<Outcome>> {
        let id = self.grants.grant.job.id;
        let Some(place) = job.place().filter(|_| !self.is_taken) else { return Ok(None) };
        let Some(picks) = look(circle.store, &ObjectName::result(id)).await? else {
            return Ok(None);
        };
        let picks = Picks::decode(&picks)?;
        let rows =
            match result::read_as(place, circle.store, &job.job, &self.grants, &picks).await? {
                result::Read::Rows(rows, _) => rows,
                result::Read::Lost(output) => {
                    return Err(Violation::Missing(ObjectName::output(id, output)).into());
                }
            };
        self.is_taken = true;
        circle.store.put(&ObjectName::taken(id, circle.seat), vec![1]).await?;
        let report = Report::default().finish(self.grants.enclaves(), job.versions.clone());
        Ok(Some(Outcome { rows, notes: vec![], report }))
    }
}

/// A runner that gives up removes the folder that others may be writing in, which is no reason for
/// them to stop serving.
async fn unless_withdrawn<T>(
    Approval { circle, job, .. }: &Approval<'_>,
    run: Id,
    outcome: Result<Option<T>>,
) -> Result<Option<T>> {
    let announcement = ObjectName::runs(job.id).child(run);
    match outcome {
        Err(error)
            if error.is(Kind::Environment)
                && look(circle.store, &announcement).await?.is_none() =>
        {
            Ok(None)
        }
        outcome => outcome,
    }
}
