//! Whose results a home accepts besides its own, and which result service it uses.

use std::path::Path;

use davy_attest::Policy;
use davy_error::{Error, Result};
use davy_sealed::keys::OwnerId;
use davy_sealed::service::MAX_WRITERS;
use serde::Deserialize;

#[derive(Default)]
pub struct ReusePolicy {
    pub text: String,
    pub writers: Vec<OwnerId>,
    /// The result service's address, as `HOST:PORT`.
    pub service: Option<String>,
    /// The policy that the service's enclave must satisfy.
    pub attestation: Policy,
}

/// An attestation policy, with two more keys.
#[derive(Deserialize)]
struct File {
    #[serde(default)]
    writers: Vec<String>,
    service: Option<String>,
    #[serde(flatten)]
    attestation: toml::Table,
}

impl ReusePolicy {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::unreadable(path, cause))?;
        Self::parse(text).map_err(|cause| Error::unreadable(path, cause))
    }

    pub fn parse(text: String) -> Result<Self, String> {
        let File { writers, service, attestation } =
            toml::from_str(&text).map_err(|error| error.message().to_owned())?;
        // This text was written anew from the table, so an error's line number would mislead, and
        // is cut off.
        let attestation = Policy::from_toml(&attestation.to_string()).map_err(|error| {
            let error = error.to_string();
            let cause = error.split_once(": ").map_or(&*error, |(_, cause)| cause);
            format!("besides `writers` and `service` it holds an attestation policy: {cause}")
        })?;
        let writers = writers.iter().map(|key| davy_runtime::attest::owner(key));
        let writers = writers.collect::<Result<Vec<_>>>().map_err(|error| error.to_string())?;
        if writers.len() >= MAX_WRITERS {
            return Err(format!("it names more than {} writers", MAX_WRITERS - 1));
        }
        let has_port = |address: &str| {
            address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        };
        match service {
            Some(address) if !has_port(&address) || address.contains('/') => {
                Err(format!("the service {address:?} is not an address such as HOST:7420"))
            }
            service => Ok(Self { text, writers, service, attestation }),
        }
    }
}
