//! Starting and stopping the enclave's process.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Take, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use davy_wire::frame::{ToEnclave, ToHost};

use crate::options::Options;
use crate::pipe;

const MAX_COMPLAINT: u64 = 400;
const COMPLAINT_PATIENCE: Duration = Duration::from_secs(1);

/// Holds the running enclave, so that any thread can end it.
#[derive(Clone, Default)]
pub struct Slot(Arc<Mutex<Option<Child>>>);

pub struct Enclave {
    from: PipeReader,
    pub to: Sender,
    complaint: Receiver<Vec<u8>>,
}

#[derive(Clone)]
pub struct Sender(Arc<Mutex<PipeWriter>>);

impl Slot {
    /// Starts an enclave in place of the last.
    pub fn launch(&self, options: &Options) -> io::Result<Enclave> {
        self.kill();
        let ((stdin, to), (from, stdout)) = (io::pipe()?, io::pipe()?);
        pipe::widen(&to);
        pipe::widen(&from);
        let mut command = command(options)?;
        let mut child = command.stdin(stdin).stdout(stdout).spawn().map_err(|error| {
            io::Error::other(format!("cannot start {}: {error}", command.get_program().display()))
        })?;
        let complaint = first_words(child.stderr.take());
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(child);
        Ok(Enclave { from, to: Sender(Arc::new(Mutex::new(to))), complaint })
    }

    /// Ends the enclave if it has not ended, and says how it ended.
    pub fn kill(&self) -> Option<std::process::ExitStatus> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut child = slot.take()?;
        let _ = child.kill();
        child.wait().ok()
    }
}

impl Enclave {
    pub fn receive(&mut self) -> io::Result<ToHost> {
        ToHost::read(&mut self.from)
    }

    /// What Gramine or QEMU said before it ended. The enclave itself says nothing.
    pub fn complaint(&self) -> String {
        let said = self.complaint.recv_timeout(COMPLAINT_PATIENCE).unwrap_or_default();
        String::from_utf8_lossy(&said).trim().to_owned()
    }
}

impl Sender {
    pub fn send(&self, frame: &ToEnclave) -> io::Result<()> {
        frame.write(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Answers a request with part of a file. After an error the stream is of no further use.
    pub fn send_file(&self, request: u32, part: Take<File>) -> io::Result<()> {
        let mut to = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        to.write_all(&ToEnclave::done_head(request, part.limit() as usize)?)?;
        pipe::fill(&mut to, part)
    }
}

fn command(options: &Options) -> io::Result<Command> {
    let Some(image) = &options.image else {
        let mut command = Command::new(&options.enclave);
        command.arg(options.threads.to_string()).args(&options.owners);
        command.env_clear().stderr(Stdio::null());
        return Ok(command);
    };
    // An enclave waits for a grant from each of its owners, however few the job has.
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

/// Reads on past what it keeps, so that a talkative program is never held up.
fn first_words(stderr: Option<ChildStderr>) -> Receiver<Vec<u8>> {
    let (words, received) = channel();
    if let Some(mut stderr) = stderr {
        std::thread::spawn(move || {
            let mut said = Vec::new();
            let _ = stderr.by_ref().take(MAX_COMPLAINT).read_to_end(&mut said);
            let _ = words.send(said);
            io::copy(&mut stderr, &mut io::sink())
        });
    }
    received
}
