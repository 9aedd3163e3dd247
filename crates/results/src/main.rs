//! The result service's enclave. It holds the index, and its host holds the sealed results.
//!
//! Usage: `davy-results THREADS (KEY QUOTA)...`, with each admitted application's public key and
//! its quota in bytes, both as 64 hexadecimal digits. These are measured like the owners of
//! `davy-enclave`, so a host cannot admit itself unnoticed. `THREADS` is ignored: it is there so
//! that the same kinds of image can hold either enclave.

#![forbid(unsafe_code)]

mod host;
mod index;
mod serve;

use std::error::Error;
use std::process::ExitCode;

use davy_sealed::keys::OwnerId;
use davy_tee::{Environment, Started};

use crate::host::Host;
use crate::index::Index;

fn main() -> ExitCode {
    let environment = davy_tee::detect();
    let Some(words) = environment.arguments().as_deref().and_then(parse) else {
        eprintln!("`davy reuse serve` starts this program, as: davy-results 1 KEY QUOTA...");
        return ExitCode::from(2);
    };
    if run(&*environment, &words).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn parse(arguments: &[String]) -> Option<Vec<OwnerId>> {
    let words: Option<Vec<_>> = arguments.iter().skip(1).map(|word| word.parse().ok()).collect();
    words.filter(|words| !words.is_empty() && words.len() % 2 == 0)
}

fn run(environment: &dyn Environment, words: &[OwnerId]) -> Result<(), Box<dyn Error>> {
    let Started { from_host, to_host, attester } = davy_tee::start(environment, words)?;
    let quota = |word: &OwnerId| u64::from_be_bytes(*word.0.last_chunk().expect("8 of 32 bytes"));
    let index = Index::new(words.chunks_exact(2).map(|pair| (pair[0], quota(&pair[1]))));
    Ok(serve::serve(Host::new(from_host, to_host), &attester, index)?)
}
