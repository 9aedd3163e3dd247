//! The policy: which enclaves an owner will release keys to.

use crate::platforms::{Rules, Tables, check_listed};
use crate::refusal::one_of;
use crate::{Claims, Measurement, Platform, Refusal};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

/// An allow list of measurements, with rules for their machines. The default accepts nothing.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The accepted measurements of simulated enclaves.
    pub simulated: Vec<Measurement>,
    /// Whether simulated evidence may come from anywhere but the client's own child process.
    pub allow_remote_simulated: bool,
    /// The rules for each hardware platform.
    pub hardware: Tables,
}

impl Policy {
    pub fn from_toml(text: &str) -> Result<Self, PolicyError> {
        let mut tables: Tables = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            PolicyError(format!("line {}: {}", before.split('\n').count(), error.message()))
        })?;
        let simulated = tables.simulated.measurements.drain(..).map(|hex| Measurement(hex.0));
        Ok(Self { simulated: simulated.collect(), allow_remote_simulated: false, hardware: tables })
    }

    /// Returns whether the policy lists any measurement for `platform`.
    pub fn accepts(&self, platform: Platform) -> bool {
        match self.hardware.rules(platform) {
            Some(rules) => !rules.measurements().is_empty(),
            None => !self.simulated.is_empty(),
        }
    }

    pub fn accepts_hardware(&self) -> bool {
        Platform::ALL.into_iter().any(|each| each != Platform::Simulated && self.accepts(each))
    }

    /// Returns a warning if the policy accepts any chip of some platform, whoever possesses it.
    pub fn warning(&self) -> Option<String> {
        let is_open = |platform: &Platform| {
            self.accepts(*platform)
                && self.hardware.rules(*platform).is_some_and(Rules::accepts_any_chip)
        };
        let open: Vec<_> = Platform::ALL.into_iter().filter(is_open).collect();
        (!open.is_empty()).then(|| {
            format!(
                "the policy accepts any {} chip, even one whose memory an attacker can probe; \
                 list your provider's under `chips`, or on snp under `providers`",
                one_of(open)
            )
        })
    }

    /// Checks that the platform is listed. Callers do this before they fetch any collateral.
    pub fn check_platform(&self, platform: Platform) -> Result<(), Refusal> {
        let listed: Vec<_> = Platform::ALL.into_iter().filter(|each| self.accepts(*each)).collect();
        // An empty policy goes on to refuse the measurement, which tells the user what to list.
        if listed.contains(&platform) || (listed.is_empty() && platform == Platform::Simulated) {
            return Ok(());
        }
        Err(Refusal::claim("platform", platform, one_of(listed)))
    }

    /// Returns the URL of the cache to ask in place of the vendor's service.
    pub fn collateral_cache(&self, platform: Platform) -> Option<&str> {
        Some(&self.hardware.rules(platform)?.collateral_cache()?.0)
    }

    /// Checks authenticated claims: first the platform, then the measurement, then the machine.
    pub fn judge(&self, claims: &Claims) -> Result<(), Refusal> {
        self.check_platform(claims.platform)?;
        let Some(rules) = self.hardware.rules(claims.platform) else {
            return check_listed(&claims.measurement, &self.simulated);
        };
        rules.check_measurement(&claims.measurement)?;
        rules.check_machine(claims)
    }
}
