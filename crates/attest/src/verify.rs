//! The verifier. Only it can make a [`VerifiedEnclave`], which releasing a key requires.

use crate::evidence::report_data;
use crate::platforms::{self, simulated};
use crate::refusal::expect;
use crate::{Channel, Claims, Collateral, Evidence, Measurement, Platform, Policy, Refusal, Roots};

/// An enclave whose evidence satisfied a policy, for one job.
#[derive(Debug, Clone)]
pub struct VerifiedEnclave {
    platform: Platform,
    measurement: Measurement,
    public_key: [u8; 32],
    job: [u8; 16],
}

pub struct Verifier<'a> {
    pub roots: &'a Roots,
    /// The current time, in seconds since 1970.
    pub now: i64,
}

impl Verifier<'_> {
    /// Checks that `evidence` is authentic, satisfies `policy`, and is bound to `job`.
    pub fn verify(
        &self,
        evidence: &Evidence,
        collateral: &Collateral,
        job: &[u8; 16],
        channel: Channel,
        policy: &Policy,
    ) -> Result<VerifiedEnclave, Refusal> {
        let platform = evidence.platform()?;
        let public_key = evidence.public_key[..].try_into().map_err(|_| Refusal::Malformed)?;
        policy.check_platform(platform)?;
        let claims = match platform {
            Platform::Simulated => {
                simulated::claims(&evidence.quote, channel, policy.allow_remote_simulated)?
            }
            _ => self.authenticate(&evidence.quote, collateral)?,
        };
        expect("platform", claims.platform, platform)?;
        accept(claims, public_key, job, policy)
    }

    /// Checks that `quote` chains to a vendor's root, and that it is not a debug enclave's.
    pub fn authenticate(&self, quote: &[u8], collateral: &Collateral) -> Result<Claims, Refusal> {
        platforms::authenticate(quote, collateral, self.roots, self.now)
    }
}

impl VerifiedEnclave {
    pub fn platform(&self) -> Platform {
        self.platform
    }

    pub fn measurement(&self) -> &Measurement {
        &self.measurement
    }

    pub fn public_key(&self) -> &[u8; 32] {
        &self.public_key
    }

    pub fn job(&self) -> &[u8; 16] {
        &self.job
    }
}

fn accept(
    claims: Claims,
    public_key: [u8; 32],
    job: &[u8; 16],
    policy: &Policy,
) -> Result<VerifiedEnclave, Refusal> {
    policy.judge(&claims)?;
    if let Some(rules) = policy.hardware.rules(claims.platform) {
        rules.check_for_grant(&claims)?;
    }
    let expected = report_data(&public_key, job);
    if claims.report_data != expected {
        let (found, expected) = (hex::encode(claims.report_data), hex::encode(expected));
        return Err(Refusal::ReportData { found, expected });
    }
    Ok(VerifiedEnclave {
        platform: claims.platform,
        measurement: claims.measurement,
        public_key,
        job: *job,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claims::Vendor;
    use crate::vendors::amd::AmdClaims;
    use crate::{CodeDigest, Product};

    const JOB: [u8; 16] = [1; 16];

    fn verify(
        evidence: &[u8],
        job: &[u8; 16],
        channel: Channel,
        policy: &Policy,
    ) -> Result<VerifiedEnclave, Refusal> {
        let verifier = Verifier { roots: &Roots::vendors(), now: 0 };
        verifier.verify(&Evidence::from_bytes(evidence)?, &Collateral::None, job, channel, policy)
    }

    fn identity(code: u8, owner: u8) -> Measurement {
        Measurement::simulated(CodeDigest([code; 32]), [[owner; 32]])
    }

    fn evidence(measurement: &Measurement) -> Vec<u8> {
        Evidence::simulated(measurement, &[2; 32], &JOB).to_bytes()
    }

    fn policy() -> Policy {
        Policy::from_toml(&format!("[simulated]\nmeasurements = ['{}']", identity(3, 4))).unwrap()
    }

    #[test]
    fn only_the_listed_code_and_owner_pass() {
        let check = |found| verify(&evidence(&found), &JOB, Channel::OwnChild, &policy());
        assert_eq!(check(identity(3, 4)).unwrap().public_key(), &[2; 32]);
        for other in [identity(9, 4), identity(3, 9)] {
            let (found, expected) = (other.to_string(), identity(3, 4).to_string());
            assert_eq!(check(other).unwrap_err(), Refusal::Measurement { found, expected });
        }
    }

    #[test]
    fn an_empty_policy_accepts_nothing() {
        let empty = Policy::from_toml("").unwrap();
        assert!(verify(&evidence(&identity(3, 4)), &JOB, Channel::OwnChild, &empty).is_err());
    }

    #[test]
    fn evidence_is_for_one_job_and_no_bit_of_it_can_change() {
        let good = evidence(&identity(3, 4));
        let other_job = verify(&good, &[7; 16], Channel::OwnChild, &policy());
        assert!(matches!(other_job, Err(Refusal::ReportData { .. })));
        for bit in 0..good.len() * 8 {
            let mut bad = good.clone();
            bad[bit / 8] ^= 1 << (bit % 8);
            assert!(verify(&bad, &JOB, Channel::OwnChild, &policy()).is_err(), "bit {bit}");
        }
    }

    #[test]
    fn a_policy_for_hardware_takes_no_simulated_quote_under_any_name() {
        let measurement = identity(3, 4);
        let policy =
            Policy::from_toml(&format!("[sgx]\nmeasurements = ['{measurement}']")).unwrap();
        assert_eq!(Platform::ALL.map(|each| policy.accepts(each)), [false, true, false, false]);
        let mut evidence = Evidence::simulated(&measurement, &[2; 32], &JOB);
        let refusal = verify(&evidence.to_bytes(), &JOB, Channel::OwnChild, &policy).unwrap_err();
        assert_eq!(refusal.to_string(), "its platform is simulated; expected sgx");
        evidence.platform = Platform::Sgx.into();
        assert!(verify(&evidence.to_bytes(), &JOB, Channel::OwnChild, &policy).is_err());
    }

    #[test]
    fn amds_revocation_list_is_not_optional_for_a_grant() {
        let (measurement, product) = (Measurement(vec![5; 48]), Product::Genoa);
        let policy = Policy::from_toml(&format!("snp.measurements = ['{measurement}']")).unwrap();
        let check = |revocation_checked| {
            let vendor = Vendor::Amd(AmdClaims {
                product,
                reported_tcb: product.floor(),
                launch_tcb: product.floor(),
                vmpl: 0,
                migration_agent: false,
                alias_check: true,
                chip: None,
                provider: None,
                revocation_checked,
            });
            let claims = Claims {
                platform: Platform::Snp,
                measurement: measurement.clone(),
                report_data: report_data(&[2; 32], &JOB),
                vendor,
                details: serde_json::Value::Null,
            };
            accept(claims, [2; 32], &JOB, &policy).map(drop)
        };
        assert_eq!([true, false].map(check), [Ok(()), Err(Refusal::Collateral("revocation list"))]);
    }

    #[test]
    fn simulation_from_the_store_needs_consent() {
        let (good, mut policy) = (evidence(&identity(3, 4)), policy());
        let refusal = verify(&good, &JOB, Channel::Store, &policy).unwrap_err();
        assert_eq!(refusal, Refusal::RemoteSimulation);
        policy.allow_remote_simulated = true;
        assert!(verify(&good, &JOB, Channel::Store, &policy).is_ok());
    }
}
