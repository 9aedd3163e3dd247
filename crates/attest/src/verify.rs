//! The only way to a [`VerifiedEnclave`], which releasing a key requires.

use prost::Message;

use crate::evidence::{MAGIC, report_data};
use crate::{Evidence, Measurement, Platform, Policy};

/// How evidence reached the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// The pipe of the client's own child process.
    OwnChild,
    /// The store, to which anyone may write.
    Store,
}

/// An enclave whose evidence satisfied a policy, for one job.
#[derive(Debug, Clone)]
pub struct VerifiedEnclave {
    platform: Platform,
    measurement: Measurement,
    public_key: [u8; 32],
    job: [u8; 16],
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its evidence is malformed")]
    Malformed,
    #[error(
        "it is simulated and not on this machine, so it protects nothing from the cluster's \
         administrators; to accept that, pass --allow-simulated (davy.allow_simulated in Python)"
    )]
    RemoteSimulation,
    #[error(
        "its measurement {0} is not in the policy: it runs other code, or runs for another owner"
    )]
    Measurement(Measurement),
    #[error("its evidence was made for another job or another key")]
    ReportData,
}

pub fn verify(
    evidence: &[u8],
    job: &[u8; 16],
    channel: Channel,
    policy: &Policy,
) -> Result<VerifiedEnclave, Refusal> {
    let evidence = evidence.strip_prefix(MAGIC).and_then(|body| Evidence::decode(body).ok());
    let evidence = evidence.ok_or(Refusal::Malformed)?;
    let platform = Platform::try_from(evidence.platform).map_err(|_| Refusal::Malformed)?;
    let public_key = evidence.public_key[..].try_into().map_err(|_| Refusal::Malformed)?;

    let (claimed, measurement) = match platform {
        Platform::Simulated => simulated(&evidence.quote, channel, policy)?,
    };
    if claimed != report_data(&public_key, job) {
        return Err(Refusal::ReportData);
    }
    Ok(VerifiedEnclave { platform, measurement, public_key, job: *job })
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

fn simulated(
    quote: &[u8],
    channel: Channel,
    policy: &Policy,
) -> Result<([u8; 64], Measurement), Refusal> {
    if channel != Channel::OwnChild && !policy.allow_remote_simulated {
        return Err(Refusal::RemoteSimulation);
    }
    let (report_data, measurement) = quote
        .split_first_chunk()
        .filter(|(_, measurement)| measurement.len() == 32)
        .ok_or(Refusal::Malformed)?;
    let measurement = Measurement(measurement.to_vec());
    if !policy.simulated.contains(&measurement) {
        return Err(Refusal::Measurement(measurement));
    }
    Ok((*report_data, measurement))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CodeDigest;

    const JOB: [u8; 16] = [1; 16];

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
            assert_eq!(check(other.clone()).unwrap_err(), Refusal::Measurement(other));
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
        assert_eq!(other_job.unwrap_err(), Refusal::ReportData);
        for bit in 0..good.len() * 8 {
            let mut bad = good.clone();
            bad[bit / 8] ^= 1 << (bit % 8);
            assert!(verify(&bad, &JOB, Channel::OwnChild, &policy()).is_err(), "bit {bit}");
        }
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
