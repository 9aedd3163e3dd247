//! Gets TDX quotes and SEV-SNP reports through Linux's configfs-tsm.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use davy_attest::Platform;

use crate::device::{Device, Files, Quote};

/// The enclave is the VM's only process, so nothing else can have taken this name.
const REPORT: &str = "/sys/kernel/config/tsm/report/davy";

const BUSY_PAUSE: Duration = Duration::from_millis(50);
const BUSY_TRIES: usize = 200;

pub struct TsmDevice<F> {
    files: F,
    platform: Platform,
}

impl<F: Files> TsmDevice<F> {
    /// Returns `None` in a VM that is not confidential.
    pub fn open(mut files: F) -> io::Result<Option<Self>> {
        let platform = match in_report(&mut files, |files| files.read_word(&entry("provider"))) {
            Ok(provider) if provider == "tdx_guest" => Platform::Tdx,
            Ok(provider) if provider == "sev_guest" => Platform::Snp,
            Ok(_) => return Err(ErrorKind::Unsupported.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // Creating the report's folder fails in this way when no driver has found a TEE.
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(Some(Self { files, platform }))
    }
}

impl<F: Files> Device for TsmDevice<F> {
    fn platform(&self) -> Platform {
        self.platform
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> io::Result<Quote> {
        in_report(&mut self.files, |files| report(files, self.platform, report_data))
    }
}

/// Runs `work` while the report's folder exists.
fn in_report<F: Files, T>(
    files: &mut F,
    work: impl FnOnce(&mut F) -> io::Result<T>,
) -> io::Result<T> {
    files.create_dir(REPORT)?;
    let outcome = work(files);
    files.remove_dir(REPORT).and(outcome)
}

fn report(files: &mut impl Files, platform: Platform, data: &[u8; 64]) -> io::Result<Quote> {
    let before = generation(files)?;
    files.write(&entry("inblob"), data)?;
    let bytes = retry_while_busy(|| files.read(&entry("outblob")))?;
    let certificates = match platform {
        Platform::Snp => files.read(&entry("auxblob"))?,
        _ => Vec::new(),
    };
    // A write takes effect when the file is closed, which reports no failure. The kernel counts
    // writes, so exactly one more means that ours, and no other, went into this report.
    if generation(files)?.checked_sub(before) != Some(1) {
        return Err(io::Error::other("the report is not the one that was asked for"));
    }
    Ok(Quote { bytes, certificates })
}

fn retry_while_busy(mut read: impl FnMut() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
    for _ in 1..BUSY_TRIES {
        match read() {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => thread::sleep(BUSY_PAUSE),
            outcome => return outcome,
        }
    }
    read()
}

fn generation(files: &mut impl Files) -> io::Result<u64> {
    files.read_word(&entry("generation"))?.parse().map_err(io::Error::other)
}

fn entry(name: &str) -> String {
    format!("{REPORT}/{name}")
}
