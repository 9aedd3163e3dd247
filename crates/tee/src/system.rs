//! The few services that an enclave asks of its operating system.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;

/// Moves the host's stream off the standard descriptors and silences them, so that nothing a
/// library prints, a panic's message least of all, can reach the host.
pub fn take_stream() -> io::Result<(File, File)> {
    std::panic::set_hook(Box::new(|_| {}));
    let from_host = io::stdin().as_fd().try_clone_to_owned()?;
    let to_host = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    for standard in 0..=2 {
        // SAFETY: `null` is open, and no Rust value owns a standard descriptor.
        if unsafe { libc::dup2(null.as_raw_fd(), standard) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok((from_host.into(), to_host.into()))
}

/// Reads the peak resident memory of this process.
pub struct MemoryGauge(Option<File>);

impl MemoryGauge {
    /// Opens the process's status file. Call this before the lockdown, which forbids opening files.
    pub fn open() -> Self {
        Self(File::open("/proc/self/status").ok())
    }

    pub fn peak_bytes(&self) -> u64 {
        let own = || {
            let mut status = [0; 4096];
            let len = self.0.as_ref()?.read_at(&mut status, 0).ok()?;
            let (_, rest) = str::from_utf8(&status[..len]).ok()?.split_once("VmHWM:")?;
            Some(rest.split_whitespace().next()?.parse::<u64>().ok()?.saturating_mul(1024))
        };
        own().unwrap_or_else(max_resident_bytes)
    }
}

/// Returns the peak from `getrusage`. This is only a fallback, because Linux includes what the host
/// held when it started this process.
fn max_resident_bytes() -> u64 {
    // SAFETY: `rusage` is plain integers, and `getrusage` writes only within it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    (usage.ru_maxrss as u64).saturating_mul(if cfg!(target_os = "macos") { 1 } else { 1024 })
}
