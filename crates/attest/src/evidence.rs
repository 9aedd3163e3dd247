//! The evidence that an enclave sends, and the report data that binds it to a key and a job.

use std::fmt;

use prost::Message;

use crate::{Measurement, Refusal};

const MAGIC: &[u8; 8] = b"DAVYEVI1";

/// A kind of TEE. The numbers are part of the evidence's format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Platform {
    Simulated = 1,
    Sgx = 2,
    Tdx = 3,
    Snp = 4,
}

/// A platform's unverified statement that an enclave with some measurement chose some report data.
#[derive(Clone, PartialEq, Message)]
pub struct Evidence {
    /// A [`Platform`], as a plain integer: prost would decode an absent enumeration as the first
    /// one.
    #[prost(int32, tag = "1")]
    pub(crate) platform: i32,
    /// The enclave's HPKE key, to which the report data commits.
    #[prost(bytes, tag = "2")]
    pub(crate) public_key: Vec<u8>,
    /// The quote or report, in the platform's own format.
    #[prost(bytes, tag = "3")]
    pub(crate) quote: Vec<u8>,
    /// On SEV-SNP, the table of certificates that the host offers, if any.
    #[prost(bytes, tag = "4")]
    pub(crate) certificates: Vec<u8>,
}

/// How evidence reached the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// The pipe of the client's own child process.
    OwnChild,
    /// That pipe, but to an image's launch script, which may start anything, anywhere.
    Image,
    /// The store, to which anyone may write.
    Store,
}

impl Platform {
    pub const ALL: [Self; 4] = [Self::Simulated, Self::Sgx, Self::Tdx, Self::Snp];

    /// Returns whether an unverified Intel quote claims to come from SGX or from TDX.
    pub fn from_intel_quote(quote: &[u8]) -> Self {
        if quote.get(4..8) == Some(&[0; 4]) { Self::Sgx } else { Self::Tdx }
    }
}

impl Evidence {
    pub fn new(
        platform: Platform,
        public_key: &[u8; 32],
        quote: Vec<u8>,
        certificates: Vec<u8>,
    ) -> Self {
        Self { platform: platform.into(), public_key: public_key.to_vec(), quote, certificates }
    }

    pub fn simulated(measurement: &Measurement, public_key: &[u8; 32], job: &[u8; 16]) -> Self {
        let quote = simulated_quote(measurement, &report_data(public_key, job));
        Self::new(Platform::Simulated, public_key, quote, Vec::new())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Refusal> {
        let body = bytes.strip_prefix(MAGIC).ok_or(Refusal::Malformed)?;
        Self::decode(body).map_err(|_| Refusal::Malformed)
    }

    /// Returns the platform that the evidence claims to come from.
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

/// Returns the report data, which binds a quote to one ephemeral public key and to one job. The
/// job's id is random, so a quote cannot be replayed for another job.
pub fn report_data(public_key: &[u8; 32], job: &[u8; 16]) -> [u8; 64] {
    let mut data = [0; 64];
    let mut hasher = blake3::Hasher::new_derive_key("davy 1 report data");
    hasher.update(public_key).update(job).finalize_xof().fill(&mut data);
    data
}

/// Returns the simulated platform's quote: the report data and then the measurement, unsigned.
pub fn simulated_quote(measurement: &Measurement, report_data: &[u8; 64]) -> Vec<u8> {
    [&report_data[..], &measurement.0].concat()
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
