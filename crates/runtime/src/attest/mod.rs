//! Gives the verifier what it does not get for itself: policies, the time and collateral.

mod collateral;
mod inspect;
mod services;

use std::path::Path;
use std::time::SystemTime;

pub use davy_attest::Roots;
use davy_attest::{CodeDigest, Measurement, Policy};
use davy_error::{Error, Result, refuse};
use davy_sealed::PublicKey;
use davy_sealed::keys::OwnerId;

pub use self::collateral::CollateralCache;
pub use self::inspect::Inspection;

/// Returns the name by which an enclave knows the owner of a public key.
pub fn owner(key: &str) -> Result<OwnerId> {
    let key = key.trim();
    match key.parse::<PublicKey>().map(|key| key.owner).or_else(|_| key.parse()) {
        Ok(owner) => Ok(owner),
        Err(_) => refuse!("{key} is not a whole public key; `davy key show` prints one"),
    }
}

pub fn simulated_measurement(enclave: &Path, owners: &[OwnerId]) -> Result<Measurement> {
    let code = CodeDigest::from_file(enclave).map_err(|cause| Error::unreadable(enclave, cause))?;
    Ok(Measurement::simulated(code, owners.iter().map(|owner| owner.0)))
}

/// Returns a warning about a policy, if it deserves one. A job refuses a policy that is unreadable.
pub fn policy_warning(path: &Path) -> Option<String> {
    read_policy(path).ok()?.warning()
}

pub fn read_policy(path: &Path) -> Result<Policy> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::unreadable(path, cause))?;
    Policy::from_toml(&text).map_err(|cause| Error::unreadable(path, cause))
}

/// Returns the time, in seconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
