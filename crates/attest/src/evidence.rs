//! What an enclave says of itself.

use std::fmt;

use prost::Message;

use crate::{Measurement, Refusal};

const MAGIC: &[u8; 8] = b"DAVYEVI1";

#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Platform {
    Simulated = 1,
    Sgx = 2,
    Tdx = 3,
    Snp = 4,
}

/// A platform's statement that an enclave with this measurement chose this report data.
#[derive(Clone, PartialEq, Message)]
pub struct Evidence {
    /// A plain integer: prost would take an absent enumeration for its first platform.
    #[prost(int32, tag = "1")]
    pub(crate) platform: i32,
    /// The enclave's HPKE key, to which the report data commits.
    #[prost(bytes, tag = "2")]
    pub(crate) public_key: Vec<u8>,
    /// In the platform's format. Simulated: the report data, then the measurement, unsigned.
    #[prost(bytes, tag = "3")]
    pub(crate) quote: Vec<u8>,
    /// On SEV-SNP, the table of certificates that the host offers, if any.
    #[prost(bytes, tag = "4")]
    pub(crate) certificates: Vec<u8>,
}

impl Platform {
    pub const ALL: [Self; 4] = [Self::Simulated, Self::Sgx, Self::Tdx, Self::Snp];

    /// Which of Intel's two a quote claims to come from.
    pub fn of_intel_quote(quote: &[u8]) -> Self {
        if quote.get(4..8) == Some(&[0; 4]) { Self::Sgx } else { Self::Tdx }
    }
}

impl Evidence {
    pub fn simulated(measurement: &Measurement, public_key: &[u8; 32], job: &[u8; 16]) -> Self {
        Self {
            platform: Platform::Simulated.into(),
            public_key: public_key.to_vec(),
            quote: [&report_data(public_key, job)[..], &measurement.0].concat(),
            certificates: Vec::new(),
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Refusal> {
        let body = bytes.strip_prefix(MAGIC).ok_or(Refusal::Malformed)?;
        Self::decode(body).map_err(|_| Refusal::Malformed)
    }

    /// What it claims to come from.
    pub fn platform(&self) -> Result<Platform, Refusal> {
        Platform::try_from(self.platform).map_err(|_| Refusal::Malformed)
    }

    pub fn quote(&self) -> &[u8] {
        &self.quote
    }

    pub fn certificates(&self) -> &[u8] {
        &self.certificates
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&MAGIC[..], &self.encode_to_vec()].concat()
    }
}

/// Binds evidence to one key, which dies with its enclave, and to one job, whose id is random.
pub(crate) fn report_data(public_key: &[u8; 32], job: &[u8; 16]) -> [u8; 64] {
    let mut data = [0; 64];
    let mut hasher = blake3::Hasher::new_derive_key("davy 1 report data");
    hasher.update(public_key).update(job).finalize_xof().fill(&mut data);
    data
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Simulated => "simulated",
            Self::Sgx => "sgx",
            Self::Tdx => "tdx",
            Self::Snp => "snp",
        })
    }
}
