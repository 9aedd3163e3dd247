//! Hosts the result service's enclave: relays applications' messages to it, and stores its packs of
//! sealed results. The host can read neither.
//!
//! The host writes `ready PORT` on standard output once it serves, and `failed CAUSE` if it has to
//! stop. It stops by itself when its standard input closes, so it never outlives its parent.

mod connections;
mod packs;
mod relay;

use std::io::{self, Write};
use std::net::{TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use tracing::{debug, info};

use self::packs::Packs;
use self::relay::Relay;

const WATCH_EVERY: Duration = Duration::from_millis(500);
const NOT_STARTED: &str = "the service's enclave did not start, or has no evidence";
const ENDED: &str = "the service's enclave has ended";

pub struct Options {
    host: String,
    port: u16,
    folder: PathBuf,
    /// Starts the enclave.
    command: Command,
}

impl Options {
    pub fn parse(words: &[String]) -> Option<Self> {
        let [host, port, folder, program, arguments @ ..] = words else { return None };
        let mut command = Command::new(program);
        command.args(arguments);
        Some(Self { host: host.clone(), port: port.parse().ok()?, folder: folder.into(), command })
    }
}

pub fn run(options: Options) -> ExitCode {
    let Err(cause) = serve(options) else { return ExitCode::SUCCESS };
    notify(&format!("failed {cause}"));
    ExitCode::FAILURE
}

/// Serves until standard input closes or the enclave ends. An error is a message for the user.
fn serve(Options { host, port, folder, mut command }: Options) -> Result<(), String> {
    let listener = listen(&host, port).map_err(|error| describe(&error))?;
    let address = listener.local_addr().map_err(|error| describe(&error))?;
    let program = command.get_program().display().to_string();
    let enclave = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut enclave = enclave.map_err(|error| format!("{program}: {}", describe(&error)))?;
    info!(program, pid = enclave.id(), "enclave started");
    let (to, from) = enclave.stdin.take().zip(enclave.stdout.take()).expect("both are piped");
    let relay = Relay::new(to, from, Packs::new(folder));

    let (on_failure, stopped) = channel();
    let on_end_of_input = on_failure.clone();
    thread::spawn(move || {
        if let Err(error) = io::copy(&mut io::stdin(), &mut io::sink()) {
            debug!(%error, "cannot read standard input");
        }
        on_end_of_input.send(Ok(()))
    });
    thread::spawn(move || {
        // A VM takes longer to boot than an application would wait, so the host waits first.
        if !relay.gives_evidence() {
            return on_failure.send(Err(NOT_STARTED));
        }
        info!(%address, "serving");
        notify(&format!("ready {}", address.port()));
        connections::serve(&listener, &relay, &|| on_failure.send(Err(ENDED)).unwrap_or(()));
        Ok(())
    });
    let outcome = loop {
        let had_ended = has_ended(&mut enclave);
        // A thread that has seen the end knows more about it, so it gets one more period to tell.
        match stopped.recv_timeout(WATCH_EVERY) {
            Ok(outcome) => break outcome,
            Err(_) if had_ended => break Err(ENDED),
            Err(_) => {}
        }
    };
    match enclave.kill().and_then(|()| enclave.wait()) {
        Ok(status) => info!(%status, "enclave ended"),
        Err(error) => debug!(%error, "cannot kill the enclave"),
    }
    Ok(outcome?)
}

/// Listens on IPv4, unless `host` is an IPv6 address.
fn listen(host: &str, port: u16) -> io::Result<TcpListener> {
    let addresses = (host, port).to_socket_addrs()?;
    let wanted: Vec<_> = addresses.filter(|each| each.is_ipv6() == host.contains(':')).collect();
    TcpListener::bind(&wanted[..])
}

fn has_ended(enclave: &mut Child) -> bool {
    !matches!(enclave.try_wait(), Ok(None))
}

fn notify(line: &str) {
    if let Err(error) = writeln!(io::stdout(), "{line}") {
        debug!(%error, "cannot write to standard output");
    }
}

/// Returns the system's text for `error`, without its number.
fn describe(error: &io::Error) -> String {
    error.to_string().split(" (os error ").next().unwrap_or_default().to_owned()
}
