//! Intel SGX under the Gramine library OS, which gives quotes through `/dev/attestation`.

use std::io::{self, ErrorKind};
use std::path::Path;

use davy_attest::Platform;

use crate::device::{Device, Files, Quote, SystemFiles};
use crate::environment::Environment;

const ATTESTATION: &str = "/dev/attestation";

/// Gramine, with or without SGX. Its manifest, which is measured, fixes the arguments.
pub(super) struct Gramine;

impl Gramine {
    pub fn is_present() -> bool {
        Path::new(ATTESTATION).is_dir()
    }
}

impl Environment for Gramine {
    fn device(&self) -> io::Result<Option<Box<dyn Device>>> {
        Ok(SgxDevice::open(SystemFiles)?.map(|device| Box::new(device) as _))
    }

    fn has_seccomp(&self) -> bool {
        false
    }

    /// The manifest's `sgx.max_threads` is computed from this limit.
    fn max_blocking_threads(&self, workers: usize) -> Option<usize> {
        Some(2 * workers)
    }
}

pub struct SgxDevice<F>(F);

impl<F: Files> SgxDevice<F> {
    /// Returns `None` outside Gramine, and under a Gramine that has no SGX.
    pub fn open(mut files: F) -> io::Result<Option<Self>> {
        match files.read_word(&format!("{ATTESTATION}/attestation_type")) {
            Ok(kind) => Ok((kind == "dcap").then_some(Self(files))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl<F: Files> Device for SgxDevice<F> {
    fn platform(&self) -> Platform {
        Platform::Sgx
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> io::Result<Quote> {
        self.0.write(&format!("{ATTESTATION}/user_report_data"), report_data)?;
        Ok(Quote { bytes: self.0.read(&format!("{ATTESTATION}/quote"))?, certificates: Vec::new() })
    }
}
