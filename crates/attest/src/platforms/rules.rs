//! The interface between a policy and one hardware platform.

use crate::refusal::one_of;
use crate::rule_fields::Url;
use crate::{Claims, Measurement, Refusal};

/// One platform's table in a policy file.
pub(crate) trait Rules {
    fn measurements(&self) -> Vec<Measurement>;

    /// Returns whether the rules name no chip or provider.
    fn accepts_any_chip(&self) -> bool;

    /// Returns the cache to ask for collateral in place of the vendor's service, if there is one.
    fn collateral_cache(&self) -> Option<&Url>;

    /// Checks that the measurement is listed.
    fn check_measurement(&self, found: &Measurement) -> Result<(), Refusal> {
        check_listed(found, &self.measurements())
    }

    /// Checks the machine's state and identity: its patch level, its configuration and its chip.
    fn check_machine(&self, claims: &Claims) -> Result<(), Refusal>;

    /// Checks what releasing a key requires beyond the policy. Inspecting evidence skips this.
    fn check_for_grant(&self, _claims: &Claims) -> Result<(), Refusal> {
        Ok(())
    }
}

pub(crate) fn check_listed(found: &Measurement, accepted: &[Measurement]) -> Result<(), Refusal> {
    if accepted.contains(found) {
        return Ok(());
    }
    Err(Refusal::Measurement { found: found.to_string(), expected: one_of(accepted) })
}
