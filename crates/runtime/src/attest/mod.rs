//! All that the verifier does not do for itself: reading policies, the clock and the network.

mod collateral;
mod inspect;
mod services;

use std::path::Path;
use std::time::SystemTime;

pub use davy_attest::Roots;
use davy_attest::{CodeDigest, Measurement, Policy};
use davy_error::{Error, Result, refuse};
use davy_sealed::invitation::PublicKey;
use davy_sealed::keys::OwnerId;

pub use self::collateral::CollateralCache;
pub use self::inspect::Inspection;

/// The name by which an enclave knows the owner of a public key.
pub fn owner(key: &str) -> Result<OwnerId> {
    let key = key.trim();
    match key.parse::<PublicKey>().map(|key| key.owner).or_else(|_| key.parse()) {
        Ok(owner) => Ok(owner),
        Err(_) => refuse!("{key} is not a whole public key; `davy key show` prints one"),
    }
}

pub fn simulated_measurement(enclave: &Path, owners: &[OwnerId]) -> Result<Measurement> {
    let code = CodeDigest::of_file(enclave).map_err(|cause| Error::unreadable(enclave, cause))?;
    Ok(Measurement::simulated(code, owners.iter().map(|owner| owner.0)))
}

/// What to warn a policy's user of. One that cannot be read is left for the job to refuse.
pub fn policy_warning(path: &Path) -> Option<String> {
    read_policy(path).ok()?.warning()
}

pub fn read_policy(path: &Path) -> Result<Policy> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::unreadable(path, cause))?;
    Policy::from_toml(&text).map_err(|cause| Error::unreadable(path, cause))
}

/// In seconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
