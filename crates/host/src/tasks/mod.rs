//! Hosts the enclave that runs queries: reads orders on standard input, runs each as one attempt,
//! and writes one line for each on standard output.

mod attempt;
mod attestation;
mod enclave;
mod options;
mod pipe;

use std::error::Error;
use std::io;
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use davy_store::Store;
use davy_wire::order::{Instruction, Notice, State, printable};
use tracing::{debug, info};

use self::attempt::Host;
use self::attestation::Attestation;
use self::enclave::KillSwitch;
use self::options::Mode;
pub use self::options::Options;

pub fn run(options: Options) -> ExitCode {
    let kill_switch = KillSwitch::default();
    let served = serve(&options, &kill_switch);
    kill_switch.kill();
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("davy-host: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(options: &Options, kill_switch: &KillSwitch) -> Result<(), Box<dyn Error>> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let store = runtime.block_on(async { Store::open(&options.store) })?;
    info!(mode = ?options.mode, %store, "host started");
    let instructions = listen(options.mode, kill_switch.clone());
    let attestation = match options.mode {
        Mode::Pipe => Attestation::Pipe(&instructions),
        Mode::Cluster => Attestation::Store,
    };
    let mut host = Host::new(options, runtime.handle(), store, attestation, kill_switch.clone());

    for instruction in &instructions {
        let Instruction::Run(order) = instruction? else {
            return Err("a grant came that no enclave asked for".into());
        };
        let (job, stage, task) = (order.job, order.task.stage, order.task.task);
        info!(%job, stage, task, "task started");
        let (started, outcome) = (Instant::now(), host.run(order));
        let ending = outcome.as_ref().map_or_else(|crash| printable(&crash.to_string()), summary);
        info!(%job, stage, task, took = ?started.elapsed(), "task ended: {ending}");
        let state = match outcome {
            Ok(state) => state,
            // Exiting lets the cluster's own scheduler retry the task, perhaps on another machine.
            Err(crash) if options.mode == Mode::Cluster => return Err(crash.into()),
            Err(crash) => State::broken(crash),
        };
        attestation::notify(&Notice::Ended(order.task, state))?;
    }
    Ok(())
}

/// Describes an attempt's end for the log, without its receipt.
fn summary(state: &State) -> String {
    match state {
        State::Done { size, .. } => format!("done, with {size} bytes of output"),
        State::Failed { .. } => "failed".to_owned(),
        State::Lost { output } => format!("its input {output} is lost"),
        State::Refused => "refused".to_owned(),
        State::Broken { cause } => cause.clone(),
    }
}

/// Reads standard input on a thread of its own, to notice at once when the client has gone.
fn listen(mode: Mode, kill_switch: KillSwitch) -> Receiver<io::Result<Instruction>> {
    let (instructions, received) = channel();
    std::thread::spawn(move || {
        for line in io::stdin().lines() {
            if instructions.send(line.and_then(|line| Ok(line.parse()?))).is_err() {
                debug!("an instruction came after the host had stopped");
            }
        }
        if mode == Mode::Pipe {
            kill_switch.kill();
            std::process::exit(0);
        }
    });
    received
}
