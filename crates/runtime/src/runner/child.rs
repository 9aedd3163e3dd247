//! An untrusted child process, spoken to in lines. It is given no key, but runs as the same user.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use davy_error::{Error, Result};
use davy_wire::Malformed;
use davy_wire::order::MAX_LINE;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{self, ChildStdin, ChildStdout, Command};

/// How long a child has to leave by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(15);

/// A process that is started when first needed, and again after it has ended.
pub struct Child {
    command: Vec<OsString>,
    /// Whether its standard error joins the client's.
    shows_log: bool,
    running: Option<Running>,
    /// Whether it owes an answer. A child that was left in that state cannot be used again.
    pub busy: bool,
}

/// Which children to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Which {
    /// Only those that owe an answer.
    Busy,
    All,
}

struct Running {
    process: process::Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Child {
    pub fn new(command: Vec<OsString>) -> Self {
        Self { command, shows_log: false, running: None, busy: false }
    }

    /// Prepares a host on this machine, whose log is shown whenever the client's is.
    pub fn host(command: Vec<OsString>) -> Self {
        Self { shows_log: tracing::enabled!(tracing::Level::INFO), ..Self::new(command) }
    }

    /// Sends a line. If the child has died, the next [`receive`](Self::receive) says so.
    pub async fn send(&mut self, line: impl std::fmt::Display) -> Result<()> {
        let running = match &mut self.running {
            Some(running) => running,
            none => none.insert(start(&self.command, self.shows_log).map_err(|cause| {
                Error::environment(format!("cannot start {}: {cause}", self.command[0].display()))
            })?),
        };
        self.busy = true;
        log_failure("write to", running.input.write_all(format!("{line}\n").as_bytes()).await);
        Ok(())
    }

    /// Returns the next line, or `None` if the child has died.
    pub async fn receive(&mut self) -> Result<Option<String>> {
        let Some(running) = &mut self.running else { return Ok(None) };
        let mut line = Vec::new();
        let mut output = (&mut running.output).take(MAX_LINE as u64);
        log_failure("read from", output.read_until(b'\n', &mut line).await);
        if line.ends_with(b"\n") {
            return Ok(Some(String::from_utf8_lossy(&line).trim().to_owned()));
        }
        if line.len() == MAX_LINE {
            return Err(Malformed("line").into());
        }
        self.stop(Which::All).await;
        Ok(None)
    }

    /// Returns exactly `len` bytes, or `None` if the child has died. The buffer grows only as bytes
    /// come, since `len` is the child's own claim.
    pub async fn receive_bytes(&mut self, len: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut output = (&mut self.running.as_mut()?.output).take(len as u64);
        log_failure("read from", output.read_to_end(&mut bytes).await);
        (bytes.len() == len).then_some(bytes)
    }

    /// Closes the child's input, which tells it to stop its own children and exit. Kills it if it
    /// does not.
    pub async fn stop(&mut self, which: Which) {
        if let Some(Running { mut process, input, output }) =
            self.running.take_if(|_| self.busy || which == Which::All)
        {
            drop((input, output));
            if tokio::time::timeout(GRACE, process.wait()).await.is_err() {
                log_failure("kill", process.kill().await);
            }
        }
        self.busy = false;
    }
}

/// Logs a failure that needs no error of its own, since it shows as the child's death.
fn log_failure<T>(action: &str, outcome: io::Result<T>) {
    if let Err(cause) = outcome {
        tracing::warn!(cause = %cause.kind(), "cannot {action} a child process");
    }
}

fn start(words: &[OsString], shows_log: bool) -> io::Result<Running> {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env_remove("DAVY_HOME")
        .env_remove("DAVY_PASSPHRASE")
        .env_remove("DAVY_NEW_PASSPHRASE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(if shows_log { Stdio::inherit() } else { Stdio::null() });
    // Ctrl-C goes to the client alone, which then stops its children in order.
    #[cfg(unix)]
    command.process_group(0);
    let mut process = command.spawn()?;
    let (input, output) =
        process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok(Running { process, input, output: BufReader::new(output) })
}
