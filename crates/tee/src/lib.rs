//! Starts an enclave on its platform: reads its arguments, takes over the host's byte stream, finds
//! the source of its evidence, and locks the process down.
//!
//! Both enclaves, `davy-enclave` and `davy-results`, call [`detect`] and then [`start`].
//!
//! To add a platform, implement [`Environment`] and [`Device`] in a file of `platforms`, and list it
//! in [`detect`]. `davy-attest` verifies its evidence, and `davy.images` builds its image.

mod attester;
mod device;
mod environment;
#[cfg(target_os = "linux")]
mod lockdown;
mod platforms;
mod start;
mod system;

pub use attester::Attester;
pub use device::{Device, Files, Quote};
pub use environment::Environment;
#[cfg(target_os = "linux")]
pub use lockdown::lock_down;
#[cfg(target_os = "linux")]
pub use platforms::TsmDevice;
pub use platforms::{SgxDevice, detect};
pub use start::{Started, start};
pub use system::MemoryGauge;
