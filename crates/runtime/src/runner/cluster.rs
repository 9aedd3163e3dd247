//! The runner for Spark and Hadoop: a child that holds the engine's client library and no key.
//!
//! It is sent a wave of orders and an empty line, and answers with their states and an empty line.
//! Meanwhile enclaves, wherever they landed, ask for grants through the store.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use davy_attest::Channel;
use davy_error::{Error, Result};
use davy_store::{Store, StoreError};
use davy_wire::order::{Instruction, Notice, Order, State, printable};
use davy_wire::{Malformed, ObjectName};
use futures::{StreamExt, TryStreamExt, stream};

use super::OnEnd;
use super::child::{Child, Which};
use super::grants::Grants;

pub const MAX_EVIDENCE: u64 = 64 << 10;
pub const GRANTS_AT_ONCE: usize = 32;
/// A cluster may report speculative attempts too, but not without end.
const MAX_STATES_PER_ORDER: usize = 8;

pub struct Cluster {
    pub(super) runner: Child,
    store: Store,
}

impl Cluster {
    pub fn new(command: &[String], store: &Store) -> Self {
        Self { runner: Child::new(command.iter().map(Into::into).collect()), store: store.clone() }
    }

    pub async fn run(
        &mut self,
        orders: &[Order],
        grants: &Grants<'_>,
        on_end: &mut OnEnd<'_>,
    ) -> Result<()> {
        tokio::select! {
            ended = wave(&mut self.runner, orders, on_end) => ended,
            Err(error) = serve_grants(&self.store, grants) => Err(error),
        }
    }

    pub async fn stop(&mut self, which: Which) {
        self.runner.stop(which).await;
    }
}

async fn wave(runner: &mut Child, orders: &[Order], on_end: &mut OnEnd<'_>) -> Result<()> {
    runner
        .send(
            orders
                .iter()
                .map(|order| format!("{}\n", Instruction::Run(*order)))
                .collect::<String>(),
        )
        .await?;
    let mut waiting: HashSet<_> = orders.iter().map(|order| order.task).collect();
    let (mut states, mut cause) = (Vec::new(), "the runner did not run it".to_owned());
    let mut lines = 0..orders.len() * MAX_STATES_PER_ORDER;
    loop {
        lines.next().ok_or(Malformed("run of states"))?;
        let Some(line) = runner.receive().await? else {
            cause = "the runner died".to_owned();
            break;
        };
        match line.split_once(' ') {
            _ if line.is_empty() => break,
            Some(("fatal", cause)) => return Err(Error::environment(printable(cause))),
            Some(("error", given)) => cause = given.to_owned(),
            _ => match line.parse()? {
                Notice::Ended(task, state) if waiting.remove(&task) => states.push((task, state)),
                _ => {}
            },
        }
    }
    runner.busy = false;
    states.extend(waiting.into_iter().map(|task| (task, State::broken(&cause))));
    states.into_iter().try_for_each(|(task, state)| on_end(task, state))
}

async fn serve_grants(store: &Store, grants: &Grants<'_>) -> Result<Infallible> {
    let folder = ObjectName::evidence(grants.grant.job.id);
    let pause = Duration::from_millis(if store.is_folder() { 4 } else { 50 });
    loop {
        let requests = stream::iter(store.list(&folder).await?).map(Ok);
        requests
            .try_for_each_concurrent(GRANTS_AT_ONCE, |request| answer(store, grants, request))
            .await?;
        tokio::time::sleep(pause).await;
    }
}

async fn answer(store: &Store, grants: &Grants<'_>, request: ObjectName) -> Result<()> {
    let Some(id) = request.id() else { return Ok(()) };
    let evidence = match store.read(&request, 0..MAX_EVIDENCE).await {
        Err(StoreError::Missing(_)) => return Ok(()),
        read => read?,
    };
    let grant = grants.answer(&evidence, Channel::Store).await?;
    let (job, seat) = (grants.grant.job.id, grants.circle.map_or(0, |circle| circle.seat));
    store.put(&ObjectName::grant(job, id, seat), grant).await?;
    match grants.circle {
        Some(circle) => circle.grants(job, id).await.map(drop),
        None => Ok(store.remove(&[request]).await?),
    }
}
