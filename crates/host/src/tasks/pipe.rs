//! Moving many bytes through a pipe. What Linux offers for that only saves time.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeWriter, Take};
use std::os::fd::AsRawFd;

/// With the default 64 kB, the two processes take turns sixteen times for each megabyte.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn widen(pipe: &impl AsRawFd) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open and the argument is an integer.
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

/// Sends all of `part`.
pub fn fill(pipe: &mut PipeWriter, mut part: Take<File>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    lend(pipe, &mut part);
    if part.limit() > 0 {
        io::copy(&mut part, pipe)?;
    }
    match part.limit() {
        0 => Ok(()),
        _ => Err(io::Error::other("a stored object shrank while it was read")),
    }
}

/// Puts the file's own pages in the pipe, for as long as that works. The enclave checks its copy
/// of them, so it does not matter that they can still change.
#[cfg(target_os = "linux")]
fn lend(pipe: &PipeWriter, part: &mut Take<File>) {
    let (from, to, here) = (part.get_ref().as_raw_fd(), pipe.as_raw_fd(), std::ptr::null_mut());
    while part.limit() > 0 {
        // SAFETY: both descriptors are open, and null offsets stand for their own positions.
        match unsafe { libc::splice(from, here, to, here, part.limit() as usize, 0) } {
            ..=0 => return,
            moved => part.set_limit(part.limit() - moved as u64),
        }
    }
}
