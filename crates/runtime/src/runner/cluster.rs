//! The runner for Spark and Hadoop: a child that holds the engine's client library and no key.
//!
//! It is sent a wave of orders and an empty line, and answers with their states and an empty line.
//! Meanwhile enclaves, wherever they landed, ask for grants through the store.

use std::collections::HashSet;

use davy_error::{Error, Result};
use davy_store::Store;
use davy_wire::Malformed;
use davy_wire::order::{Instruction, Notice, Order, State, printable};

use super::OnEnd;
use super::child::{Child, Which};
use crate::grant_server::GrantServer;
use crate::grants::Grants;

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
        let server = GrantServer { store: &self.store, grants };
        tokio::select! {
            ended = wave(&mut self.runner, orders, on_end) => ended,
            Err(error) = server.lead() => Err(error),
        }
    }

    pub async fn stop(&mut self, which: Which) {
        self.runner.stop(which).await;
    }
}

/// Sends the runner a wave of orders, and passes on one state for each.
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
