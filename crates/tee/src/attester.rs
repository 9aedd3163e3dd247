//! What the enclave runs on, and so where its evidence comes from.

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use davy_attest::{CodeDigest, Device, Evidence, Measurement, Platform, SystemFiles};
use davy_sealed::keys::OwnerId;

/// What is between the enclave and the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habitat {
    Process,
    /// With or without SGX. The manifest, which is measured, fixes the arguments.
    Gramine,
    /// The enclave is the only program of the VM image, confidential or not.
    Vm,
}

/// A host that hides the hardware gets simulated evidence, which a policy for hardware refuses.
pub enum Attester {
    Simulated(Measurement),
    Hardware(Mutex<Device>),
}

/// The enclave's path in the VM image.
const INIT: &str = "/init";

impl Habitat {
    pub fn detect() -> Self {
        if Path::new("/dev/attestation").is_dir() {
            Self::Gramine
        } else if std::process::id() == 1 && std::env::args_os().next() == Some(INIT.into()) {
            Self::Vm
        } else {
            Self::Process
        }
    }
}

impl Attester {
    pub fn new(habitat: Habitat, owners: &[OwnerId]) -> io::Result<Self> {
        let device = match habitat {
            // A confidential VM's measurement says nothing of one process among others.
            Habitat::Process => None,
            Habitat::Gramine => Device::gramine(SystemFiles)?,
            Habitat::Vm => Device::configfs(SystemFiles)?,
        };
        if let Some(device) = device {
            return Ok(Self::Hardware(device.into()));
        }
        let program = if habitat == Habitat::Vm { INIT.into() } else { std::env::current_exe()? };
        let owners = owners.iter().map(|owner| owner.0);
        Ok(Self::Simulated(Measurement::simulated(CodeDigest::of_file(&program)?, owners)))
    }

    pub fn platform(&self) -> Platform {
        match self {
            Self::Simulated(_) => Platform::Simulated,
            Self::Hardware(device) => {
                device.lock().unwrap_or_else(PoisonError::into_inner).platform()
            }
        }
    }

    pub fn evidence(&self, public_key: &[u8; 32], job: &[u8; 16]) -> io::Result<Evidence> {
        match self {
            Self::Simulated(measurement) => Ok(Evidence::simulated(measurement, public_key, job)),
            Self::Hardware(device) => {
                device.lock().unwrap_or_else(PoisonError::into_inner).evidence(public_key, job)
            }
        }
    }
}
