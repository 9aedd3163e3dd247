//! What an enclave says of itself.

use std::fmt;

use prost::Message;

use crate::Measurement;

pub(crate) const MAGIC: &[u8; 8] = b"DAVYEVI1";

#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Platform {
    Simulated = 1,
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
}

impl Evidence {
    pub fn simulated(measurement: &Measurement, public_key: &[u8; 32], job: &[u8; 16]) -> Self {
        Self {
            platform: Platform::Simulated.into(),
            public_key: public_key.to_vec(),
            quote: [&report_data(public_key, job)[..], &measurement.0].concat(),
        }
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
        })
    }
}
