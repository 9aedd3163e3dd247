//! The untrusted binary. It starts an enclave and moves sealed bytes for it, and holds no key.
//!
//! [`tasks`] hosts the enclave that runs queries, and [`results`] that of the result service.

mod results;
mod tasks;

use std::process::ExitCode;

const USAGE: &str = "\
usage: davy-host pipe|cluster --store URL --owner KEY... [--threads N] [--enclave PATH]
                 [--image DIR]
       davy-host results HOST PORT FOLDER PROGRAM [ARGUMENT...]

  pipe     the client's own child: evidence and grants travel on standard output and input
  cluster  a task of Spark or Hadoop: they travel through the store
  --image  start the enclave with DIR/launch, which `davy enclave build` writes
  results  the child of `davy reuse serve`: listen for the enclave that PROGRAM starts, and keep
           its sealed results in FOLDER";

fn main() -> ExitCode {
    davy_log::start();
    let words: Option<Vec<_>> =
        std::env::args_os().skip(1).map(|word| word.into_string().ok()).collect();
    let status = match words.as_deref().unwrap_or_default() {
        [mode, rest @ ..] if mode == "results" => results::Options::parse(rest).map(results::run),
        words => tasks::Options::parse(words).map(tasks::run),
    };
    status.unwrap_or_else(|| {
        eprintln!("{USAGE}");
        ExitCode::from(2)
    })
}
