//! Starts and stops the enclave's process.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Take, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use davy_wire::frame::{ToEnclave, ToHost};
use tracing::{debug, info};

use super::options::Options;
use super::pipe;

const MAX_STDERR_LEN: u64 = 400;
const STDERR_TIMEOUT: Duration = Duration::from_secs(1);

/// Holds the running enclave's process, so that any thread can kill it.
#[derive(Clone, Default)]
pub struct KillSwitch(Arc<Mutex<Option<Child>>>);

/// The host's end of the stream to a running enclave.
pub struct Enclave {
    from: PipeReader,
    pub to: Sender,
    stderr_start: Receiver<Vec<u8>>,
}

/// Sends whole frames to the enclave, from any thread.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<PipeWriter>>);

impl KillSwitch {
    /// Starts an enclave, after killing the previous one.
    pub fn launch(&self, options: &Options) -> io::Result<Enclave> {
        self.kill();
        let ((stdin, to), (from, stdout)) = (io::pipe()?, io::pipe()?);
        pipe::enlarge(&to);
        pipe::enlarge(&from);
        let mut command = command(options)?;
        let mut child = command.stdin(stdin).stdout(stdout).spawn().map_err(|error| {
            io::Error::other(format!("cannot start {}: {error}", command.get_program().display()))
        })?;
        info!(program = %command.get_program().display(), pid = child.id(), "enclave started");
        let stderr_start = capture_start(child.stderr.take());
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(child);
        Ok(Enclave { from, to: Sender(Arc::new(Mutex::new(to))), stderr_start })
    }

    /// Kills the enclave if it still runs, and returns its exit status.
    pub fn kill(&self) -> Option<std::process::ExitStatus> {
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut child = running.take()?;
        if let Err(error) = child.kill() {
            debug!(%error, "cannot kill the enclave");
        }
        child.wait().ok().inspect(|status| info!(%status, "enclave ended"))
    }
}

impl Enclave {
    pub fn receive(&mut self) -> io::Result<ToHost> {
        ToHost::read(&mut self.from)
    }

    /// Returns the start of Gramine's or QEMU's standard error. The enclave itself prints nothing.
    pub fn stderr_start(&self) -> String {
        let text = self.stderr_start.recv_timeout(STDERR_TIMEOUT).unwrap_or_default();
        String::from_utf8_lossy(&text).trim().to_owned()
    }
}

impl Sender {
    pub fn send(&self, frame: &ToEnclave) -> io::Result<()> {
        frame.write(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Answers a request with part of a file. After an error the stream is unusable.
    pub fn send_file(&self, request: u32, part: Take<File>) -> io::Result<()> {
        let mut to = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        to.write_all(&ToEnclave::done_head(request, part.limit() as usize)?)?;
        pipe::send_file(&mut to, part)
    }
}

fn command(options: &Options) -> io::Result<Command> {
    let Some(image) = &options.image else {
        let mut command = Command::new(&options.enclave);
        command.arg(options.threads.to_string()).args(&options.owners);
        command.env_clear().stderr(Stdio::null());
        return Ok(command);
    };
    // An enclave waits for a grant from each owner in its image, so a mismatch would hang.
    if let Ok(owners) = std::fs::read_to_string(image.join("owners"))
        && owners.lines().count() != options.owners.len()
    {
        let (built, given) = (owners.lines().count(), options.owners.len());
        return Err(io::Error::other(format!(
            "the image is for {built} owners, and the job has {given}"
        )));
    }
    let mut command = Command::new(image.join("launch"));
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.stderr(Stdio::piped());
    Ok(command)
}

/// Captures the start of `stderr`, and drains the rest so that the launcher never blocks on it.
fn capture_start(stderr: Option<ChildStderr>) -> Receiver<Vec<u8>> {
    let (sender, received) = channel();
    if let Some(mut stderr) = stderr {
        std::thread::spawn(move || {
            let mut text = Vec::new();
            if let Err(error) = stderr.by_ref().take(MAX_STDERR_LEN).read_to_end(&mut text) {
                debug!(%error, "cannot read the launcher's standard error");
            }
            if sender.send(text).is_err() {
                debug!("the launcher's standard error ended after its enclave was dropped");
            }
            io::copy(&mut stderr, &mut io::sink())
        });
    }
    received
}
