//! The untrusted binary. It reads orders on standard input, runs each in its enclave, moves sealed
//! bytes for it, and writes one line for each on standard output.

mod attestation;
mod enclave;
mod options;
mod pipe;
mod task;

use std::error::Error;
use std::io;
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, channel};

use davy_store::Store;
use davy_wire::order::{Instruction, Notice, State};

use crate::attestation::Attestation;
use crate::enclave::Slot;
use crate::options::{Mode, Options, USAGE};
use crate::task::Host;

fn main() -> ExitCode {
    let Some(options) = Options::from_args() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    davy_log::start();
    let slot = Slot::default();
    let served = serve(&options, &slot);
    slot.kill();
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("davy-host: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(options: &Options, slot: &Slot) -> Result<(), Box<dyn Error>> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let store = runtime.block_on(async { Store::open(&options.store) })?;
    let instructions = listen(options.mode, slot.clone());
    let attestation = match options.mode {
        Mode::Pipe => Attestation::Pipe(&instructions),
        Mode::Cluster => Attestation::Store,
    };
    let mut host = Host::new(options, runtime.handle(), store, attestation, slot.clone());

    for instruction in &instructions {
        let Instruction::Run(order) = instruction? else {
            return Err("a grant came that no enclave asked for".into());
        };
        let state = match host.run(order) {
            Ok(state) => state,
            // A cluster's own scheduler retries a task whose program fails, perhaps elsewhere.
            Err(crash) if options.mode == Mode::Cluster => return Err(crash.into()),
            Err(crash) => State::broken(crash),
        };
        attestation::say(&Notice::Ended(order.task, state))?;
    }
    Ok(())
}

/// Reads standard input on a thread of its own, to notice at once when the client has gone.
fn listen(mode: Mode, slot: Slot) -> Receiver<io::Result<Instruction>> {
    let (instructions, received) = channel();
    std::thread::spawn(move || {
        for line in io::stdin().lines() {
            let _ = instructions.send(line.and_then(|line| Ok(line.parse()?)));
        }
        if mode == Mode::Pipe {
            slot.kill();
            std::process::exit(0);
        }
    });
    received
}
