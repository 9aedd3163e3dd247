//! The trusted binary. Its one byte stream to the host is all that it has of the world.
//!
//! `davy-enclave THREADS OWNER...`: the owners' public keys become part of the measurement, so a
//! host that names other owners gets an enclave to which the real ones will grant nothing.

mod context;
mod link;
#[cfg(target_os = "linux")]
mod lockdown;
mod process;
mod programs;
mod serve;
mod task;

use std::error::Error;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use davy_attest::{CodeDigest, Measurement};
use davy_sealed::keys::OwnerId;

/// Each thread has a heap of its own, so threads do not queue for memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STACK_LEN: usize = 16 << 20;
const MAX_THREADS: usize = 1024;

fn main() -> ExitCode {
    let Some((threads, owners)) = arguments() else {
        eprintln!("davy-host starts this program, as: davy-enclave THREADS OWNER...");
        return ExitCode::from(2);
    };
    if run(threads, owners).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn arguments() -> Option<(usize, Vec<OwnerId>)> {
    let mut words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
    let threads: NonZeroUsize = words.next()??.parse().ok()?;
    let owners: Vec<_> = words.map(|owner| owner?.parse().ok()).collect::<Option<_>>()?;
    (!owners.is_empty()).then_some((threads.get().min(MAX_THREADS), owners))
}

fn run(threads: usize, owners: Vec<OwnerId>) -> Result<(), Box<dyn Error>> {
    let (from_host, to_host) = process::take_stream()?;
    let code = CodeDigest::of_file(&std::env::current_exe()?)?;
    let measurement = Measurement::simulated(code, owners.iter().map(|owner| owner.0));
    #[cfg(target_os = "linux")]
    lockdown::lock()?;

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_stack_size(STACK_LEN)
        .build()?;
    let (link, orders) = link::Link::start(from_host, to_host)?;
    let enclave = serve::Enclave::new(owners, measurement, link, runtime)?;
    Ok(enclave.serve(&orders)?)
}
