//! The platforms on which an enclave can run, one module each.

mod sgx;
mod simulated;
#[cfg(target_os = "linux")]
mod vm;

pub use self::sgx::SgxDevice;
pub(crate) use self::simulated::SimulatedDevice;
#[cfg(target_os = "linux")]
pub use self::vm::TsmDevice;
use crate::environment::Environment;

/// Finds out which environment this process runs in.
pub fn detect() -> Box<dyn Environment> {
    if sgx::Gramine::is_present() {
        return Box::new(sgx::Gramine);
    }
    #[cfg(target_os = "linux")]
    if vm::Vm::is_present() {
        return Box::new(vm::Vm);
    }
    Box::new(simulated::Process)
}
