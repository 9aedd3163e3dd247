//! Answers the enclaves of one run that ask for grants through the store.
//!
//! An enclave's host writes its evidence as an object and waits. Each owner verifies the evidence,
//! and writes a grant beside it. Only the owner who leads the run removes the evidence, and only
//! once all have answered.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use davy_attest::Channel;
use davy_error::Result;
use davy_store::{Store, StoreError};
use davy_wire::{Id, ObjectName};
use futures::{StreamExt, TryStreamExt, stream};

use crate::grants::Grants;

const MAX_EVIDENCE: u64 = 64 << 10;
const GRANTS_AT_ONCE: usize = 32;

pub struct GrantServer<'a> {
    pub store: &'a Store,
    pub grants: &'a Grants<'a>,
}

impl GrantServer<'_> {
    /// Serves a run that this owner leads, until there is an error.
    pub async fn lead(&self) -> Result<Infallible> {
        let pause = Duration::from_millis(if self.store.is_folder() { 4 } else { 50 });
        let settle = async |request: &ObjectName, id| match self.grants.owners {
            Some(owners) => owners.grants(self.job(), id).await.map(drop),
            None => Ok(self.store.remove(std::slice::from_ref(request)).await?),
        };
        loop {
            self.answer_all_but(&HashSet::new(), settle).await?;
            tokio::time::sleep(pause).await;
        }
    }

    /// Answers the requests of another owner's run that are not yet in `answered`.
    pub async fn follow(&self, answered: &mut HashSet<ObjectName>) -> Result<()> {
        *answered = self.answer_all_but(answered, async |_: &_, _| Ok(())).await?;
        Ok(())
    }

    /// Calls `then` after each new answer, and returns all the requests that the store has.
    async fn answer_all_but(
        &self,
        answered: &HashSet<ObjectName>,
        then: impl AsyncFn(&ObjectName, Id) -> Result<()>,
    ) -> Result<HashSet<ObjectName>> {
        let Self { store, grants } = self;
        let own_index = grants.owners.map_or(0, |owners| owners.own_index);
        let answer = async |request: &ObjectName| {
            let Some(id) = request.id() else { return Ok(()) };
            let evidence = match store.read(request, 0..MAX_EVIDENCE).await {
                Err(StoreError::Missing(_)) => return Ok(()),
                read => read?,
            };
            let grant = grants.answer(&evidence, Channel::Store).await?;
            store.put(&ObjectName::grant(self.job(), id, own_index), grant).await?;
            then(request, id).await
        };
        let requests = HashSet::from_iter(store.list(&ObjectName::evidence(self.job())).await?);
        let new = stream::iter(requests.difference(answered)).map(Ok);
        new.try_for_each_concurrent(GRANTS_AT_ONCE, &answer).await?;
        Ok(requests)
    }

    fn job(&self) -> Id {
        self.grants.grant.job.id
    }
}
