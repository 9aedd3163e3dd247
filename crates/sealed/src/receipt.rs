//! What an enclave tells the client, and no one else, when a task ends.
//!
//! A receipt explains and counts. It never vouches for a result: only the guard does.

use davy_wire::Id;
use prost::Message;

use crate::Violation;
use crate::cipher::Envelope;
use crate::keys::Share;

const ENVELOPE: Envelope = Envelope { name: "receipt", magic: b"DAVYRCT1" };
/// Receipts have few sizes, so the host learns that a task failed and nothing of why.
const SUCCESS_LEN: usize = 64;
const FAILURE_LEN: usize = 2048;
/// A receipt with notes is a multiple of [`FAILURE_LEN`], and must fit in a line.
pub const MAX_NOTES: usize = 24 << 10;
const MAX_MESSAGE: usize = FAILURE_LEN - SUCCESS_LEN;

#[derive(Clone, PartialEq, Message)]
pub struct Receipt {
    #[prost(uint64, tag = "1")]
    pub bytes_read: u64,
    #[prost(uint64, tag = "2")]
    pub bytes_written: u64,
    #[prost(uint64, tag = "3")]
    pub requests: u64,
    #[prost(uint64, tag = "4")]
    pub peak_bytes: u64,
    #[prost(message, optional, tag = "5")]
    pub failure: Option<Failure>,
    /// From every task that succeeds in a job with users' code.
    #[prost(message, optional, tag = "6")]
    pub notes: Option<Notes>,
}

/// What one attempt's code added to accumulators. It counts only once the guard has admitted it.
#[derive(Clone, PartialEq, Message)]
pub struct Notes {
    #[prost(bytes, tag = "1")]
    pub attempt: Vec<u8>,
    #[prost(bytes, repeated, tag = "2")]
    pub entries: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Failure {
    #[prost(enumeration = "Blame", tag = "1")]
    blame: i32,
    #[prost(string, tag = "2")]
    pub message: String,
}

/// Who is at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Blame {
    /// The query: it would fail anywhere.
    Query = 0,
    /// An untrusted part was caught in a [`Violation`].
    Integrity = 1,
    /// The host said that it could not read or write.
    Store = 2,
}

impl Failure {
    pub fn new(blame: Blame, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        Self { blame: blame.into(), message }
    }
}

impl From<Failure> for davy_error::Error {
    fn from(failure: Failure) -> Self {
        match failure.blame() {
            Blame::Query => Self::query(failure.message),
            Blame::Integrity => Self::integrity(failure.message),
            Blame::Store => Self::environment(failure.message),
        }
    }
}

impl Receipt {
    pub fn seal(&self, job: Id, share: &Share) -> Vec<u8> {
        let mut plaintext = self.encode_length_delimited_to_vec();
        let is_plain = self.failure.is_none() && self.notes.is_none();
        let len = if is_plain { SUCCESS_LEN } else { FAILURE_LEN };
        plaintext.resize(plaintext.len().next_multiple_of(len), 0);
        ENVELOPE.seal(&share.0, &job.0, &plaintext)
    }

    pub fn open(sealed: &[u8], job: Id, share: &Share) -> Result<Self, Violation> {
        let plaintext = ENVELOPE.open(&share.0, &job.0, sealed)?;
        Self::decode_length_delimited(&plaintext[..]).map_err(|_| ENVELOPE.forged())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_failures_look_alike() {
        let (job, share) = (crate::random_id(), Share::generate());
        let sealed = |message: String, n| {
            let failure = Some(Failure::new(Blame::Integrity, message));
            Receipt {
                bytes_read: n,
                bytes_written: n,
                requests: n,
                peak_bytes: n,
                failure,
                notes: None,
            }
            .seal(job, &share)
        };
        let long = sealed("é".repeat(9000), u64::MAX);
        assert_eq!(sealed(String::new(), 0).len(), long.len());
        assert!(
            Receipt::open(&long, job, &share).unwrap().failure.unwrap().message.starts_with('é')
        );
    }
}
