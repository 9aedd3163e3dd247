//! Asking the hardware for a quote, through Gramine's `/dev/attestation` or Linux's configfs-tsm.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;
use std::{fs, thread};

use crate::evidence::report_data;
use crate::{Evidence, Platform};

const GRAMINE: &str = "/dev/attestation";
/// The enclave is alone in its machine, so the name is free.
const REPORT: &str = "/sys/kernel/config/tsm/report/davy";
/// What making a report's folder gives when no driver has found a TEE.
const ENXIO: i32 = 6;

const BUSY_PAUSE: Duration = Duration::from_millis(50);
const BUSY_TRIES: usize = 200;

/// Both interfaces are files whose contents the other side makes up.
pub trait Files {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>>;
    /// Opens a file that exists, writes to it once, and closes it.
    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()>;
    fn create_dir(&mut self, path: &str) -> io::Result<()>;
    fn remove_dir(&mut self, path: &str) -> io::Result<()>;
}

pub struct SystemFiles;

/// A quote takes several steps on state that the whole process shares, hence `&mut self`.
pub struct Device<F = SystemFiles> {
    files: F,
    platform: Platform,
}

impl<F: Files> Device<F> {
    /// `None` outside Gramine, and under a Gramine that has no SGX.
    pub fn gramine(mut files: F) -> io::Result<Option<Self>> {
        match word(&mut files, &format!("{GRAMINE}/attestation_type")) {
            Ok(kind) => Ok((kind == "dcap").then_some(Self { files, platform: Platform::Sgx })),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `None` in a machine that is not confidential.
    pub fn configfs(mut files: F) -> io::Result<Option<Self>> {
        let platform = match in_report(&mut files, |files| word(files, &entry("provider"))) {
            Ok(provider) if provider == "tdx_guest" => Platform::Tdx,
            Ok(provider) if provider == "sev_guest" => Platform::Snp,
            Ok(_) => return Err(ErrorKind::Unsupported.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.raw_os_error() == Some(ENXIO) => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(Some(Self { files, platform }))
    }

    pub fn platform(&self) -> Platform {
        self.platform
    }

    pub fn evidence(&mut self, public_key: &[u8; 32], job: &[u8; 16]) -> io::Result<Evidence> {
        let (data, platform) = (report_data(public_key, job), self.platform);
        let (quote, certificates) = if platform == Platform::Sgx {
            self.files.write(&format!("{GRAMINE}/user_report_data"), &data)?;
            (self.files.read(&format!("{GRAMINE}/quote"))?, Vec::new())
        } else {
            in_report(&mut self.files, |files| report(files, platform, &data))?
        };
        Ok(Evidence {
            platform: platform.into(),
            public_key: public_key.to_vec(),
            quote,
            certificates,
        })
    }
}

impl Files for SystemFiles {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()> {
        let written = fs::File::options().write(true).open(path)?.write(data)?;
        if written == data.len() { Ok(()) } else { Err(ErrorKind::WriteZero.into()) }
    }

    fn create_dir(&mut self, path: &str) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn remove_dir(&mut self, path: &str) -> io::Result<()> {
        fs::remove_dir(path)
    }
}

fn in_report<F: Files, T>(
    files: &mut F,
    work: impl FnOnce(&mut F) -> io::Result<T>,
) -> io::Result<T> {
    files.create_dir(REPORT)?;
    let outcome = work(files);
    files.remove_dir(REPORT).and(outcome)
}

/// The quote, and the host's table of certificates.
fn report(
    files: &mut impl Files,
    platform: Platform,
    data: &[u8; 64],
) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let before = generation(files)?;
    files.write(&entry("inblob"), data)?;
    let quote = when_free(|| files.read(&entry("outblob")))?;
    let certificates = match platform {
        Platform::Snp => files.read(&entry("auxblob"))?,
        _ => Vec::new(),
    };
    // The kernel counts writes. Ours takes effect on closing, which reports no failure.
    if generation(files)?.checked_sub(before) != Some(1) {
        return Err(io::Error::other("the report is not the one that was asked for"));
    }
    Ok((quote, certificates))
}

fn when_free(mut read: impl FnMut() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
    for _ in 1..BUSY_TRIES {
        match read() {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => thread::sleep(BUSY_PAUSE),
            outcome => return outcome,
        }
    }
    read()
}

fn generation(files: &mut impl Files) -> io::Result<u64> {
    word(files, &entry("generation"))?.parse().map_err(io::Error::other)
}

fn word(files: &mut impl Files, path: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&files.read(path)?).trim_end_matches(['\n', '\0']).to_owned())
}

fn entry(name: &str) -> String {
    format!("{REPORT}/{name}")
}
