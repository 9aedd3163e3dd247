//! Boots the enclave as process 1 of a VM.
//!
//! Everything that is read here is in the initramfs, which is measured. The host holds only the far
//! end of one virtio-serial port. If a step fails the enclave exits, and the kernel stops the VM.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;
use std::{io, ptr, thread};

const PORT_PAUSE: Duration = Duration::from_millis(10);
const PORT_TRIES: usize = 6000;

/// Connects the host's stream to standard input and output, and returns the enclave's arguments.
pub fn boot() -> io::Result<Vec<String>> {
    mount(c"devtmpfs", c"/dev")?;
    mount(c"sysfs", c"/sys")?;
    load_modules()?;
    if Path::new("/sys/kernel/config").is_dir() {
        mount(c"configfs", c"/sys/kernel/config")?;
    }
    let port = port()?;
    for standard in 0..=1 {
        // SAFETY: `port` is open, and no Rust value owns a standard descriptor.
        checked(unsafe { libc::dup2(port.as_raw_fd(), standard) }.into())?;
    }
    Ok(fs::read_to_string("/arguments")?.split_whitespace().map(Into::into).collect())
}

fn mount(kind: &CStr, at: &CStr) -> io::Result<()> {
    let flags = libc::MS_NOSUID | libc::MS_NOEXEC;
    // SAFETY: the strings end in a zero, and none of these file systems needs options.
    checked(
        unsafe { libc::mount(kind.as_ptr(), at.as_ptr(), kind.as_ptr(), flags, ptr::null()) }
            .into(),
    )
}

/// Loads the kernel modules. The image names them so that each sorts after its dependencies.
fn load_modules() -> io::Result<()> {
    let paths = fs::read_dir("/modules")?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let module = File::open(path)?;
        // SAFETY: the descriptor is open, and the parameters are an empty string.
        let loaded =
            unsafe { libc::syscall(libc::SYS_finit_module, module.as_raw_fd(), c"".as_ptr(), 0) };
        match checked(loaded) {
            // The module is for hardware that this machine does not have.
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

/// Opens the host's port. It appears some time after its driver loads, and reads as end-of-file
/// until the host has connected, so this waits for both.
fn port() -> io::Result<File> {
    let is_port = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"vport");
    let find = || fs::read_dir("/dev").ok()?.flatten().find(is_port);
    let port = wait_for(|| File::options().read(true).write(true).open(find()?.path()).ok())?;
    wait_for(|| {
        let mut poll = libc::pollfd { fd: port.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
        // SAFETY: `poll` is one valid entry.
        unsafe { libc::poll(&raw mut poll, 1, 0) };
        (poll.revents == libc::POLLOUT).then_some(())
    })?;
    Ok(port)
}

fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> io::Result<T> {
    for _ in 0..PORT_TRIES {
        match attempt() {
            Some(found) => return Ok(found),
            None => thread::sleep(PORT_PAUSE),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

fn checked(returned: libc::c_long) -> io::Result<()> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
