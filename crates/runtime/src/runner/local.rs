//! The runner for this machine: a few hosts, each the client's own child.

use std::cell::RefCell;
use std::ffi::OsString;

use davy_error::Result;
use davy_store::Store;
use davy_wire::Malformed;
use davy_wire::order::{Instruction, Notice, Order, State};
use futures::future::{join_all, try_join_all};

use super::OnEnd;
use super::child::{Child, Which};
use crate::grants::Grants;
use crate::options::{Binaries, Options};

pub struct Local(Vec<Child>);

impl Local {
    /// Prepares the hosts' command, in which `owners` are the `--owner` options.
    pub fn new(binaries: &Binaries, store: &Store, owners: &[String], options: &Options) -> Self {
        let threads = options.threads.to_string();
        let mut command = vec![OsString::from(&binaries.host)];
        command.extend(
            ["pipe", "--store", store.location(), "--threads", &threads, "--enclave"]
                .map(OsString::from),
        );
        command.push(binaries.enclave.clone().into());
        command.extend(owners.iter().map(OsString::from));
        command.extend(options.image.iter().flat_map(|image| ["--image".into(), image.into()]));
        Self((0..options.enclaves).map(|_| Child::host(command.clone())).collect())
    }

    pub async fn run(
        &mut self,
        orders: &[Order],
        grants: &Grants<'_>,
        on_end: &mut OnEnd<'_>,
    ) -> Result<()> {
        let (orders, on_end) = (RefCell::new(orders.iter()), RefCell::new(on_end));
        let next = || orders.borrow_mut().next();
        let work = async |host: &mut Child| {
            while let Some(order) = next() {
                let state = attempt(host, order, grants).await?;
                on_end.borrow_mut()(order.task, state)?;
            }
            Ok(())
        };
        try_join_all(self.0.iter_mut().map(&work)).await.map(drop)
    }

    pub async fn stop(&mut self, which: Which) {
        join_all(self.0.iter_mut().map(|host| host.stop(which))).await;
    }
}

/// Gives a host one order, grants its enclave if it asks, and returns how the task ended.
async fn attempt(host: &mut Child, order: &Order, grants: &Grants<'_>) -> Result<State> {
    host.send(Instruction::Run(*order)).await?;
    let mut notice = receive(host).await?;
    if let Some(Notice::Evidence(evidence)) = &notice {
        for grant in grants.for_own_child(evidence).await? {
            host.send(Instruction::Grant(grant)).await?;
        }
        notice = receive(host).await?;
    }
    match notice {
        None => Ok(State::broken("the host died")),
        Some(Notice::Ended(task, state)) if task == order.task => {
            host.busy = false;
            Ok(state)
        }
        Some(_) => Err(Malformed("answer to an order").into()),
    }
}

async fn receive(host: &mut Child) -> Result<Option<Notice>> {
    Ok(host.receive().await?.map(|line| line.parse()).transpose()?)
}
