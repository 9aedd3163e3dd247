//! Which enclaves an owner will give keys to.

mod file;

use dcap_qvl::TcbStatus;

pub use self::file::PolicyError;
use self::file::{AmdRules, Hardware, Hex, IntelRules};
use crate::claims::{AmdClaims, IntelClaims, TDX_REGISTER_LEN, TDX_REGISTERS, Vendor};
use crate::refusal::{expect, one_of};
use crate::{Claims, Measurement, Platform, Refusal};

/// The default policy accepts nothing.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The accepted measurements of simulated enclaves.
    pub simulated: Vec<Measurement>,
    /// Whether simulated evidence may come from anywhere but the client's own child process.
    pub allow_remote_simulated: bool,
    pub hardware: Hardware,
}

impl Policy {
    /// Whether it lists any measurement for `platform`.
    pub fn accepts(&self, platform: Platform) -> bool {
        !self.measurements(platform).is_empty()
    }

    pub fn accepts_hardware(&self) -> bool {
        Platform::ALL.into_iter().any(|each| each != Platform::Simulated && self.accepts(each))
    }

    /// A warning, if it accepts a platform's chips whoever has them.
    pub fn warning(&self) -> Option<String> {
        let Hardware { sgx, tdx, snp } = &self.hardware;
        let takes_any_chip = [
            (Platform::Sgx, sgx.chips.is_none()),
            (Platform::Tdx, tdx.chips.is_none()),
            (Platform::Snp, snp.takes_any_chip()),
        ];
        let open = takes_any_chip.into_iter().filter(|(each, any)| *any && self.accepts(*each));
        let open: Vec<_> = open.map(|(platform, _)| platform).collect();
        (!open.is_empty()).then(|| {
            format!(
                "the policy accepts any {} chip, even one whose memory an attacker can probe; \
                 list your provider's under `chips`, or on snp under `providers`",
                one_of(open)
            )
        })
    }

    /// Evidence that fails this is not worth fetching collateral for.
    pub fn check_platform(&self, platform: Platform) -> Result<(), Refusal> {
        let listed: Vec<_> = Platform::ALL.into_iter().filter(|each| self.accepts(*each)).collect();
        // With nothing listed, it is more use to be told the measurement of a simulated enclave.
        if listed.contains(&platform) || (listed.is_empty() && platform == Platform::Simulated) {
            return Ok(());
        }
        Err(Refusal::claim("platform", platform, one_of(listed)))
    }

    /// The URL of the cache to ask in place of the vendor's service.
    pub fn collateral_cache(&self, platform: Platform) -> Option<&str> {
        let cache = match platform {
            Platform::Simulated => &None,
            Platform::Sgx => &self.hardware.sgx.collateral,
            Platform::Tdx => &self.hardware.tdx.collateral,
            Platform::Snp => &self.hardware.snp.collateral,
        };
        cache.as_ref().map(|url| url.0.as_str())
    }

    pub fn judge(&self, claims: &Claims) -> Result<(), Refusal> {
        self.check_platform(claims.platform)?;
        // This comes first, because users copy registers from the next refusal into their policy.
        if claims.platform == Platform::Tdx && has_zero_rtmr2(&claims.measurement) {
            return Err(Refusal::UnmeasuredInitramfs);
        }
        let accepted = self.measurements(claims.platform);
        if !accepted.contains(&claims.measurement) {
            return Err(other_measurement(claims, &accepted));
        }
        match (&claims.vendor, claims.platform) {
            (Vendor::None, _) => Ok(()),
            (Vendor::Intel(intel), Platform::Sgx) => self.hardware.sgx.judge(intel),
            (Vendor::Intel(intel), _) => self.hardware.tdx.judge(intel),
            (Vendor::Amd(amd), _) => self.hardware.snp.judge(amd),
        }
    }

    fn measurements(&self, platform: Platform) -> Vec<Measurement> {
        let Hardware { sgx, tdx, snp } = &self.hardware;
        match platform {
            Platform::Simulated => self.simulated.clone(),
            Platform::Sgx => sgx.measurements.iter().map(Into::into).collect(),
            Platform::Tdx => tdx.measurements.iter().map(Into::into).collect(),
            Platform::Snp => snp.measurements.iter().map(Into::into).collect(),
        }
    }
}

impl<M> IntelRules<M> {
    fn judge(&self, claims: &IntelClaims) -> Result<(), Refusal> {
        let statuses = self.tcb_statuses.as_deref().unwrap_or(&[TcbStatus::UpToDate]);
        if !statuses.contains(&claims.status) {
            let found = format!("{} [{}]", claims.status, claims.advisories.join(", "));
            return Err(Refusal::claim(
                "tcb_status",
                found.trim_end_matches(" []"),
                one_of(statuses),
            ));
        }
        if claims.evaluation < self.min_tcb_evaluation {
            let expected = format_args!("at least {}", self.min_tcb_evaluation);
            return Err(Refusal::claim("tcb_evaluation", claims.evaluation, expected));
        }
        let is_own = |id: &Hex| id.0 == claims.ppid || Some(&id.0) == claims.instance.as_ref();
        match &self.chips {
            Some(chips) if !chips.iter().any(is_own) => {
                Err(Refusal::claim("chip", hex::encode(&claims.ppid), one_of(chips)))
            }
            _ => Ok(()),
        }
    }
}

impl AmdRules {
    fn takes_any_chip(&self) -> bool {
        self.chips.is_none() && self.providers.is_none()
    }

    fn judge(&self, claims: &AmdClaims) -> Result<(), Refusal> {
        // Either would let code outside the measured kernel read the guest's memory.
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
        if self.takes_any_chip() {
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
}

/// RTMR2 is the last register of a measurement.
fn has_zero_rtmr2(measurement: &Measurement) -> bool {
    measurement.0.ends_with(&[0; TDX_REGISTER_LEN])
}

/// On TDX it names the registers that differ from the nearest entry's.
fn other_measurement(claims: &Claims, accepted: &[Measurement]) -> Refusal {
    let found = &claims.measurement;
    if claims.platform != Platform::Tdx {
        return Refusal::Measurement { found: found.to_string(), expected: one_of(accepted) };
    }
    let registers = |measurement: &Measurement| -> Vec<_> {
        let named = TDX_REGISTERS.iter().zip(measurement.0.chunks(TDX_REGISTER_LEN));
        named.map(|(name, value)| format!("{name} = \"{}\"", hex::encode(value))).collect()
    };
    let found = registers(found);
    let differences = accepted.iter().map(|entry| {
        registers(entry).into_iter().filter(|register| !found.contains(register)).collect()
    });
    let nearest: Vec<_> = differences.min_by_key(Vec::len).unwrap_or_default();
    Refusal::Measurement {
        found: format!("{{ {} }}", found.join(", ")),
        expected: nearest.join(", "),
    }
}
