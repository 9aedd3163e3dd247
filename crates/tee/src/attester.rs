//! Makes evidence that binds an enclave's public key to a job.

use std::io;
use std::sync::{Mutex, PoisonError};

use davy_attest::{Evidence, Platform, report_data};

use crate::device::{Device, Quote};

/// An enclave's source of evidence, which threads may share.
pub struct Attester {
    platform: Platform,
    device: Mutex<Box<dyn Device>>,
}

impl Attester {
    pub fn new(device: Box<dyn Device>) -> Self {
        Self { platform: device.platform(), device: Mutex::new(device) }
    }

    pub fn platform(&self) -> Platform {
        self.platform
    }

    pub fn evidence(&self, public_key: &[u8; 32], job: &[u8; 16]) -> io::Result<Evidence> {
        let mut device = self.device.lock().unwrap_or_else(PoisonError::into_inner);
        let Quote { bytes, certificates } = device.quote(&report_data(public_key, job))?;
        Ok(Evidence::new(self.platform, public_key, bytes, certificates))
    }
}
