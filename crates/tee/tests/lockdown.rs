//! The filter confines only the thread that applies it, so the test uses a thread of its own.

#![cfg(target_os = "linux")]

use std::{fs::File, os::unix::net::UnixDatagram, process::Command, thread};

fn reaches() -> [bool; 3] {
    [
        File::open("/dev/null").is_ok(),
        UnixDatagram::unbound().is_ok(),
        Command::new("true").status().is_ok(),
    ]
}

#[test]
fn no_file_socket_or_process_can_be_had_by_any_later_thread() {
    assert_eq!(reaches(), [true; 3]);
    let locked = thread::spawn(|| {
        davy_tee::lock_down().unwrap();
        (reaches(), thread::spawn(reaches).join().unwrap())
    });
    assert_eq!(locked.join().unwrap(), ([false; 3], [false; 3]));
}
