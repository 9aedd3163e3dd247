//! An owner's record of how it has offered one table, and of the privacy that jobs have spent.
//!
//! It travels in the terms of the table's log, so all copies of a home share it. Members can read
//! those terms, so it is sealed again under the owner's root secret.

use prost::Message;

use crate::Violation;
use crate::access::LogAccess;
use crate::cipher::Envelope;
use crate::keyring::Keyring;

const ENVELOPE: Envelope = Envelope { name: "record of offers", magic: b"DAVYLDG2" };
const PAD_TO: usize = 512;

#[derive(Clone, PartialEq, Message)]
pub struct Ledger {
    /// The id of the table's newest offer. Its owner approves no other.
    #[prost(bytes, tag = "1")]
    pub offer: Vec<u8>,
    /// The epsilon that all jobs together may spend, in thousandths, once an offer has set it.
    #[prost(uint64, optional, tag = "2")]
    pub budget: Option<u64>,
    #[prost(uint64, tag = "3")]
    pub spent: u64,
    #[prost(double, tag = "4")]
    pub spent_delta: f64,
    /// The latest jobs that have been paid for, oldest first.
    #[prost(message, repeated, tag = "5")]
    pub charges: Vec<Charge>,
    /// What the jobs that were approved under an exact offer have had in common.
    #[prost(message, repeated, tag = "6")]
    pub fixtures: Vec<Fixture>,
}

/// The payment for one draw of noise.
#[derive(Clone, PartialEq, Message)]
pub struct Charge {
    /// The job's digest.
    #[prost(bytes, tag = "1")]
    pub job: Vec<u8>,
    /// The hash of the measurement of the enclaves that draw it, or nothing before the first grant.
    #[prost(bytes, tag = "2")]
    pub enclave: Vec<u8>,
}

/// An input of a job that another owner chooses, such as its table.
#[derive(Clone, PartialEq, Message)]
pub struct Fixture {
    /// Names the input in a message.
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes, tag = "2")]
    pub hash: Vec<u8>,
}

impl Ledger {
    pub fn seal(&self, log: &LogAccess, keys: &Keyring) -> Vec<u8> {
        ENVELOPE.seal_message(&keys.current().0, log.folder.as_str().as_bytes(), self, PAD_TO)
    }

    /// Opens the record in a log's terms. A table that was never offered has none.
    pub fn open(sealed: &[u8], log: &LogAccess, keys: &Keyring) -> Result<Self, Violation> {
        if sealed.is_empty() {
            return Ok(Self::default());
        }
        let context = log.folder.as_str().as_bytes();
        let mut secrets = keys.newest_first();
        let opened = secrets.find_map(|key| ENVELOPE.open_message(&key.0, context, sealed).ok());
        opened.ok_or(ENVELOPE.forged())
    }
}
