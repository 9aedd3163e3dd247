//! Starting and stopping the enclave's process.

use std::io::{self, PipeReader, PipeWriter};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use davy_wire::frame::{ToEnclave, ToHost};

use crate::options::Options;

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
        widen(&to);
        widen(&from);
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
}

/// With the default 64 kB, the two processes take turns sixteen times for each megabyte.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn widen(pipe: &impl std::os::fd::AsRawFd) {
    // SAFETY: the descriptor is open and the argument is an integer. A refusal only costs speed.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

#[cfg(not(target_os = "linux"))]
fn widen<T>(_: &T) {}
