//! What an enclave needs to know about the system that it runs on.

use std::io;
use std::path::PathBuf;

use crate::device::Device;

/// The layer between an enclave and the machine. The defaults describe an ordinary process.
pub trait Environment {
    /// Returns the enclave's arguments, without the program's name, or `None` if they cannot be
    /// read. Call this first, and once: a VM boots here.
    fn arguments(&self) -> Option<Vec<String>> {
        std::env::args_os().skip(1).map(|word| word.into_string().ok()).collect()
    }

    /// Opens the hardware that signs evidence, or returns `None` if there is none.
    fn device(&self) -> io::Result<Option<Box<dyn Device>>>;

    /// Returns the path of the running binary, which a simulated measurement hashes.
    fn program(&self) -> io::Result<PathBuf> {
        std::env::current_exe()
    }

    /// Returns whether a seccomp filter can be installed.
    fn has_seccomp(&self) -> bool {
        true
    }

    /// Returns how many blocking threads may run beside `workers` workers, if the image limits that.
    fn max_blocking_threads(&self, _workers: usize) -> Option<usize> {
        None
    }
}
