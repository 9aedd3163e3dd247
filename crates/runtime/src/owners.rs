//! The other owners of a joint job, as the one who runs it hears from them: through the store.
//!
//! Nothing that they put there is believed. A grant is checked by the enclave, and the rest only
//! says when to go on.

use std::time::{Duration, Instant};

use davy_error::{Error, Result};
use davy_sealed::keys::OwnerId;
use davy_store::{Store, StoreError};
use davy_wire::frame::MAX_DATA;
use davy_wire::{Id, ObjectName};

#[derive(Clone, Copy)]
pub struct Circle<'a> {
    pub store: &'a Store,
    pub owners: &'a [OwnerId],
    /// This home's place among `owners`.
    pub seat: usize,
    /// How long another owner may take over any one answer.
    pub wait: Duration,
}

impl Circle<'_> {
    /// The others' grants for one enclave, in order. The evidence goes only once all have answered
    /// it, and it is only ever the owner who runs the job that removes it.
    pub async fn grants(&self, job: Id, request: Id) -> Result<Vec<Vec<u8>>> {
        let grant = |owner| ObjectName::grant(job, request, owner);
        let grants = self.hear(0..self.owners.len(), grant, "a grant").await?;
        self.store.remove(&[ObjectName::evidence(job).child(request)]).await?;
        Ok(grants)
    }

    /// Waits until each of the others among `seats` has written its `object`, and returns those.
    pub async fn hear(
        &self,
        seats: impl IntoIterator<Item = usize>,
        object: impl Fn(usize) -> ObjectName,
        what: &str,
    ) -> Result<Vec<Vec<u8>>> {
        let (start, mut heard, mut silent) = (Instant::now(), Vec::new(), Vec::new());
        for seat in seats.into_iter().filter(|seat| *seat != self.seat) {
            loop {
                match look(self.store, &object(seat)).await? {
                    Some(said) => break heard.push(said),
                    None if start.elapsed() >= self.wait => {
                        break silent.push(self.owners[seat].to_string());
                    }
                    None => pause(self.store, start.elapsed()).await,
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

pub async fn look(store: &Store, object: &ObjectName) -> Result<Option<Vec<u8>>> {
    match store.read(object, 0..MAX_DATA as u64).await {
        Err(StoreError::Missing(_)) => Ok(None),
        read => Ok(Some(read?.into())),
    }
}

/// Between two looks at the store, when nothing has happened for `idle`.
pub async fn pause(store: &Store, idle: Duration) {
    let (least, most) = if store.is_folder() { (1, 4) } else { (20, 500) };
    let [least, most] = [least, most].map(Duration::from_millis);
    tokio::time::sleep((idle / 8).clamp(least, most)).await;
}
