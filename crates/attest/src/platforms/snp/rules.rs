//! A policy's rules for SEV-SNP.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::claims::Vendor;
use crate::platforms::Rules;
use crate::refusal::{expect, one_of};
use crate::rule_fields::{Digest, Hex, Url};
use crate::{Claims, Measurement, Product, Refusal, Tcb};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SnpRules {
    measurements: Vec<Digest<48>>,
    #[serde(default)]
    min_tcb: BTreeMap<Product, Levels>,
    #[serde(default)]
    waive_alias_check: bool,
    chips: Option<Vec<Hex>>,
    providers: Option<Vec<String>>,
    collateral: Option<Url>,
}

/// The minimum patch levels that a policy states.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Levels {
    fmc: Option<u8>,
    bootloader: Option<u8>,
    tee: Option<u8>,
    snp: Option<u8>,
    microcode: Option<u8>,
}

impl Levels {
    /// Takes each component that is not stated from `floor`, so that raising one lowers no other.
    fn or(self, floor: Tcb) -> Tcb {
        Tcb {
            fmc: self.fmc.or(floor.fmc),
            bootloader: self.bootloader.unwrap_or(floor.bootloader),
            tee: self.tee.unwrap_or(floor.tee),
            snp: self.snp.unwrap_or(floor.snp),
            microcode: self.microcode.unwrap_or(floor.microcode),
        }
    }
}

impl Rules for SnpRules {
    fn measurements(&self) -> Vec<Measurement> {
        self.measurements.iter().map(Into::into).collect()
    }

    fn accepts_any_chip(&self) -> bool {
        self.chips.is_none() && self.providers.is_none()
    }

    fn collateral_cache(&self) -> Option<&Url> {
        self.collateral.as_ref()
    }

    fn check_machine(&self, claims: &Claims) -> Result<(), Refusal> {
        let Vendor::Amd(claims) = &claims.vendor else { return Err(Refusal::Malformed) };
        // A higher VMPL or a migration agent would let unmeasured code read the guest's memory.
        expect("vmpl", claims.vmpl, 0)?;
        expect("migration_agent", claims.migration_agent, false)?;

        let asked = self.min_tcb.get(&claims.product).copied().unwrap_or_default();
        let floor = asked.or(claims.product.floor());
        for (claim, tcb) in
            [("reported_tcb", claims.reported_tcb), ("launch_tcb", claims.launch_tcb)]
        {
            if !tcb.is_at_least(floor) {
                let expected = format_args!("at least {floor} on {}", claims.product);
                return Err(Refusal::claim(claim, tcb, expected));
            }
        }
        if !claims.alias_check && !self.waive_alias_check {
            return Err(Refusal::NoAliasCheck);
        }
        if self.accepts_any_chip() {
            return Ok(());
        }
        let chips = self.chips.as_deref().unwrap_or_default();
        let providers = self.providers.as_deref().unwrap_or_default();
        match (&claims.chip, claims.provider.as_deref().unwrap_or_default()) {
            (Some(chip), _) if chips.iter().any(|listed| listed.0 == *chip) => Ok(()),
            (Some(chip), _) => Err(Refusal::claim("chip", hex::encode(chip), one_of(chips))),
            (None, provider) if providers.iter().any(|listed| listed == provider) => Ok(()),
            (None, provider) => Err(Refusal::claim("provider", provider, one_of(providers))),
        }
    }

    /// Requires that AMD's revocation list was checked, which inspecting evidence may go without.
    fn check_for_grant(&self, claims: &Claims) -> Result<(), Refusal> {
        match &claims.vendor {
            Vendor::Amd(amd) if amd.revocation_checked => Ok(()),
            _ => Err(Refusal::Collateral("revocation list")),
        }
    }
}
