//! The other owners of a joint job, as the one who runs it hears from them: through the store.
//!
//! Nothing that they put there is believed. A grant is checked by the enclave, and the rest only
//! says when to go on.

use std::time::{Duration, Instant};

use davy_error::{Error, Result};
use davy_sealed::keys::OwnerId;
use davy_store::{Store, StoreError};
use davy_wire::frame::MAX_DATA;
use davy_wire::{Id, ObjectName, Picks};

/// The owners of a joint job, this one among them.
pub struct JointOwners {
    pub store: Store,
    /// The id of the proposal that they have approved.
    pub proposal: Id,
    pub all: Vec<OwnerId>,
    /// This owner's index in `all`.
    pub own_index: usize,
    /// The indices in `all` of those who get the result.
    pub recipients: Vec<usize>,
    /// How long another owner may take over any one answer.
    pub wait: Duration,
}

impl JointOwners {
    /// Returns this owner's index among the recipients, if it is one.
    pub fn recipient_index(&self) -> Option<u32> {
        self.recipients.iter().position(|owner| *owner == self.own_index).map(|index| index as u32)
    }

    /// Returns the object whose presence tells the others of the run `id`.
    pub(crate) fn announcement(&self, id: Id) -> ObjectName {
        ObjectName::runs(self.proposal).child(id)
    }

    /// Tells the others of the run `id`, and waits until each is ready to grant it.
    pub(crate) async fn announce(&self, id: Id) -> Result<()> {
        self.store.put(&ObjectName::ready(id, self.own_index), vec![1]).await?;
        self.store.put(&self.announcement(id), vec![1]).await?;
        let ready = |owner| ObjectName::ready(id, owner);
        self.hear(0..self.all.len(), ready, "approval").await.map(drop)
    }

    /// Tells the other recipients which outputs are the result, and waits until each has read them.
    pub(crate) async fn hand_over(&self, id: Id, picks: &Picks) -> Result<()> {
        if self.recipients != [self.own_index] {
            self.store.put(&ObjectName::result(id), picks.encode()).await?;
            let taken = |owner| ObjectName::taken(id, owner);
            self.hear(self.recipients.clone(), taken, "word that it has the result").await?;
        }
        Ok(())
    }

    /// Removes the announcement. One that stays is removed by the next owner who finds its run over.
    pub(crate) async fn withdraw(&self, id: Id) {
        if self.store.remove(&[self.announcement(id)]).await.is_err() {
            tracing::warn!(%id, "the run's announcement could not be removed");
        }
    }

    /// Waits for the other owners' grants for one enclave, and returns them in order. Only the
    /// run's leader calls this, and it removes the evidence only once all have answered.
    pub(crate) async fn grants(&self, job: Id, request: Id) -> Result<Vec<Vec<u8>>> {
        let grant = |owner| ObjectName::grant(job, request, owner);
        let grants = self.hear(0..self.all.len(), grant, "a grant").await?;
        self.store.remove(&[ObjectName::evidence(job).child(request)]).await?;
        Ok(grants)
    }

    /// Waits until each of the others among `owners` has written its `object`, and returns those.
    async fn hear(
        &self,
        owners: impl IntoIterator<Item = usize>,
        object: impl Fn(usize) -> ObjectName,
        what: &str,
    ) -> Result<Vec<Vec<u8>>> {
        let (start, mut heard, mut silent) = (Instant::now(), Vec::new(), Vec::new());
        for owner in owners.into_iter().filter(|owner| *owner != self.own_index) {
            loop {
                match look(&self.store, &object(owner)).await? {
                    Some(said) => break heard.push(said),
                    None if start.elapsed() >= self.wait => {
                        break silent.push(self.all[owner].to_string());
                    }
                    None => pause(&self.store, start.elapsed()).await,
                }
            }
        }
        if silent.is_empty() {
            return Ok(heard);
        }
        Err(Error::environment(format!(
            "gave up waiting for {what} from {} after {} s; every owner must be running `davy job \
             approve` on this store, and the job can then be run again",
            silent.join(" and "),
            self.wait.as_secs_f64()
        )))
    }
}

/// Reads a small object, or returns `None` if it is not there yet.
pub async fn look(store: &Store, object: &ObjectName) -> Result<Option<Vec<u8>>> {
    match store.read(object, 0..MAX_DATA as u64).await {
        Err(StoreError::Missing(_)) => Ok(None),
        read => Ok(Some(read?.into())),
    }
}

/// Sleeps between two looks at the store: the longer nothing has happened, the longer the sleep.
pub async fn pause(store: &Store, idle: Duration) {
    let (least, most) = if store.is_folder() { (1, 4) } else { (20, 500) };
    let [least, most] = [least, most].map(Duration::from_millis);
    tokio::time::sleep((idle / 8).clamp(least, most)).await;
}
