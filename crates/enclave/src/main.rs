//! The trusted binary, which runs the tasks of queries. One byte stream to the host is its only
//! I/O.
//!
//! Usage: `davy-enclave THREADS OWNER...`. The owners' public keys are part of the measurement, so
//! a host that names other owners gets an enclave to which the real owners grant nothing. On
//! hardware these arguments are in the measured image.

mod budget;
mod context;
mod heap;
mod link;
mod programs;
mod serve;
mod task;

use std::error::Error;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use davy_sealed::keys::OwnerId;
use davy_tee::{Environment, MemoryGauge, Started};

#[global_allocator]
static ALLOCATOR: heap::Heap = heap::Heap;

const MAX_THREADS: usize = 1024;

fn main() -> ExitCode {
    let environment = davy_tee::detect();
    let Some((threads, owners)) = environment.arguments().as_deref().and_then(parse) else {
        eprintln!("davy-host starts this program, as: davy-enclave THREADS OWNER...");
        return ExitCode::from(2);
    };
    if run(&*environment, threads, owners).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn parse(arguments: &[String]) -> Option<(usize, Vec<OwnerId>)> {
    let (threads, owners) = arguments.split_first()?;
    let threads: NonZeroUsize = threads.parse().ok()?;
    let owners: Vec<_> = owners.iter().map(|owner| owner.parse().ok()).collect::<Option<_>>()?;
    (!owners.is_empty()).then_some((threads.get().min(MAX_THREADS), owners))
}

fn run(
    environment: &dyn Environment,
    threads: usize,
    owners: Vec<OwnerId>,
) -> Result<(), Box<dyn Error>> {
    // Both open files, which the lockdown forbids.
    let (gauge, budget) = (MemoryGauge::open(), budget::Budget::new(threads));
    let Started { from_host, to_host, attester } = davy_tee::start(environment, &owners)?;

    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(most) = environment.max_blocking_threads(threads) {
        runtime.max_blocking_threads(most);
    }
    let runtime = runtime
        .worker_threads(threads)
        .thread_stack_size(davy_operators::depth::STACK_LEN)
        .build()?;
    let (link, orders) = link::Link::start(from_host, to_host)?;
    let enclave = serve::Enclave::new(owners, attester, link, runtime, budget, gauge);
    Ok(enclave.serve(&orders)?)
}
