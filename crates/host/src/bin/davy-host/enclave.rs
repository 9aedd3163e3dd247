//! Starting and stopping the enclave's process.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Take, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use davy_wire::frame::{ToEnclave, ToHost};

use crate::options::Options;
use crate::pipe;

/// Holds the running enclave, so that any thread can end it.
#[derive(Clone, Default)]
pub struct Slot(Arc<Mutex<Option<Child>>>);

pub struct Enclave {
    from: PipeReader,
    pub to: Sender,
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
        let mut command = Command::new(&options.enclave);
        command.arg(options.threads.to_string()).args(&options.owners);
        let child = command.env_clear().stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn();
        let cannot_start = |error| {
            io::Error::other(format!("cannot start {}: {error}", options.enclave.display()))
        };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(child.map_err(cannot_start)?);
        Ok(Enclave { from, to: Sender(Arc::new(Mutex::new(to))) })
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
