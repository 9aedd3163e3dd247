//! The steps that every enclave takes before it reads a byte from its host.

use std::error::Error;
use std::fs::File;

use davy_sealed::keys::OwnerId;

use crate::attester::Attester;
use crate::environment::Environment;
use crate::platforms::SimulatedDevice;
use crate::system;

/// All that a started enclave has of the outside world.
pub struct Started {
    pub from_host: File,
    pub to_host: File,
    pub attester: Attester,
}

/// Takes over the host's stream, opens the source of evidence, and locks the process down.
///
/// `measured` are the arguments that a simulated measurement covers; hardware measures them as part
/// of the image. Call this before starting any thread, and after opening any file that is needed.
pub fn start(
    environment: &dyn Environment,
    measured: &[OwnerId],
) -> Result<Started, Box<dyn Error>> {
    let (from_host, to_host) = system::take_stream()?;
    let device = match environment.device()? {
        // Hardware is not locked down, because each quote opens files that the filter would deny.
        Some(hardware) => hardware,
        // A host that hides the hardware gets simulated evidence, which a hardware policy refuses.
        None => {
            let simulated = SimulatedDevice::new(&environment.program()?, measured)?;
            if environment.has_seccomp() {
                #[cfg(target_os = "linux")]
                crate::lockdown::lock_down()?;
            }
            Box::new(simulated)
        }
    };
    Ok(Started { from_host, to_host, attester: Attester::new(device) })
}
