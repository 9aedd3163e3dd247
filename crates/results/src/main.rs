//! The result service's enclave. It holds the index, and its host holds the sealed results.
//!
//! `davy-results THREADS (KEY QUOTA)...`: each admitted application's public key and its quota in
//! bytes, both as 64 hexadecimal digits. They are measured as the other enclave's owners are, so a
//! host cannot admit itself unnoticed. It has one thread, and takes the count so that the same
//! images can hold it.

// Both enclaves meet their platforms in the same way.
#[cfg(target_os = "linux")]
#[path = "../../enclave/src/boot.rs"]
mod boot;
mod host;
mod index;
#[cfg(target_os = "linux")]
#[path = "../../enclave/src/lockdown.rs"]
mod lockdown;
#[path = "../../enclave/src/platform.rs"]
mod platform;
#[path = "../../enclave/src/process.rs"]
#[expect(dead_code, reason = "this enclave reports no peak of memory")]
mod process;
mod serve;

use std::error::Error;
use std::process::ExitCode;

use davy_sealed::keys::OwnerId;

use crate::host::Host;
use crate::index::Index;
use crate::platform::{Attester, Habitat};

fn main() -> ExitCode {
    let habitat = Habitat::detect();
    let Some(words) = arguments(habitat) else {
        eprintln!("`davy reuse serve` starts this program, as: davy-results 1 KEY QUOTA...");
        return ExitCode::from(2);
    };
    if run(habitat, &words).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn arguments(habitat: Habitat) -> Option<Vec<OwnerId>> {
    let words: Option<Vec<_>> = match habitat {
        #[cfg(target_os = "linux")]
        Habitat::Vm => boot::boot().ok(),
        _ => std::env::args_os().skip(1).map(|word| word.into_string().ok()).collect(),
    };
    let words: Option<Vec<_>> = words?.iter().skip(1).map(|word| word.parse().ok()).collect();
    words.filter(|words| !words.is_empty() && words.len() % 2 == 0)
}

fn run(habitat: Habitat, words: &[OwnerId]) -> Result<(), Box<dyn Error>> {
    let (from_host, to_host) = process::take_stream()?;
    let attester = Attester::new(habitat, words)?;
    if habitat != Habitat::Gramine && attester.platform() == davy_attest::Platform::Simulated {
        #[cfg(target_os = "linux")]
        lockdown::lock()?;
    }
    let quota = |word: &OwnerId| u64::from_be_bytes(*word.0.last_chunk().expect("8 of 32 bytes"));
    let index = Index::new(words.chunks_exact(2).map(|pair| (pair[0], quota(&pair[1]))));
    Ok(serve::serve(Host::new(from_host, to_host), &attester, index)?)
}
