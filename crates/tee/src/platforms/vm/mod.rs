//! A VM whose only program is the enclave: on Intel TDX, on AMD SEV-SNP, or with neither.

mod boot;
mod tsm;

use std::io;
use std::path::PathBuf;

pub use self::tsm::TsmDevice;
use crate::device::{Device, SystemFiles};
use crate::environment::Environment;

/// The enclave's path in the VM image.
const INIT: &str = "/init";

pub(super) struct Vm;

impl Vm {
    pub fn is_present() -> bool {
        std::process::id() == 1 && std::env::args_os().next() == Some(INIT.into())
    }
}

impl Environment for Vm {
    fn arguments(&self) -> Option<Vec<String>> {
        boot::boot().ok()
    }

    fn device(&self) -> io::Result<Option<Box<dyn Device>>> {
        Ok(TsmDevice::open(SystemFiles)?.map(|device| Box::new(device) as _))
    }

    /// The VM mounts no `/proc`, which `current_exe` would read.
    fn program(&self) -> io::Result<PathBuf> {
        Ok(INIT.into())
    }
}
