//! Which enclaves an owner will give keys to.

use serde::Deserialize;

use crate::Measurement;

/// The default policy accepts nothing.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The accepted measurements of simulated enclaves.
    pub simulated: Vec<Measurement>,
    /// Whether simulated evidence may come from anywhere but the client's own child process.
    pub allow_remote_simulated: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    pub fn from_toml(text: &str) -> Result<Self, PolicyError> {
        let file: File = toml::from_str(text).map_err(|e| PolicyError(e.message().to_owned()))?;
        let measurement = |text: &String| {
            hex::decode(text)
                .map(Measurement)
                .map_err(|_| PolicyError(format!("the measurement {text:?} is not hexadecimal")))
        };
        let simulated = file.simulated.measurements.iter().map(measurement);
        Ok(Self { simulated: simulated.collect::<Result<_, _>>()?, ..Self::default() })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    simulated: Section,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    measurements: Vec<String>,
}
