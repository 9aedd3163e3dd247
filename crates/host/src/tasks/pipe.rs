//! Moves many bytes through a pipe. The Linux-only calls here are optimisations.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeWriter, Take};
use std::os::fd::AsRawFd;

/// Enlarges a pipe's buffer. With the default 64 kB, the two processes would take sixteen turns for
/// each megabyte.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn enlarge(pipe: &impl AsRawFd) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open and the argument is an integer.
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

/// Sends all of `part`.
pub fn send_file(pipe: &mut PipeWriter, mut part: Take<File>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    splice(pipe, &mut part);
    if part.limit() > 0 {
        io::copy(&mut part, pipe)?;
    }
    match part.limit() {
        0 => Ok(()),
        _ => Err(io::Error::other("a stored object shrank while it was read")),
    }
}

/// Moves the file's pages into the pipe without copying, until that fails or `part` ends. The pages
/// can still change, which is harmless: the enclave authenticates its own copy.
#[cfg(target_os = "linux")]
fn splice(pipe: &PipeWriter, part: &mut Take<File>) {
    let (from, to, here) = (part.get_ref().as_raw_fd(), pipe.as_raw_fd(), std::ptr::null_mut());
    while part.limit() > 0 {
        // SAFETY: both descriptors are open, and a null offset means the current position.
        match unsafe { libc::splice(from, here, to, here, part.limit() as usize, 0) } {
            ..=0 => return,
            moved => part.set_limit(part.limit() - moved as u64),
        }
    }
}
