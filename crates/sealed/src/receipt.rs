//! A receipt: the message that an enclave seals for the client when a task ends.
//!
//! It holds the task's statistics and, after a failure, the error. It never vouches for a result:
//! only the guard does.

use davy_error::{Error, Kind};
use davy_wire::Id;
use prost::Message;

use crate::Violation;
use crate::cipher::Envelope;
use crate::keys::Share;

const ENVELOPE: Envelope = Envelope { name: "receipt", magic: b"DAVYRCT1" };
/// Receipts are padded to these lengths, so the host learns that a task failed but not why.
const SUCCESS_LEN: usize = 64;
const FAILURE_LEN: usize = 2048;
/// A receipt with accumulator updates is a multiple of [`FAILURE_LEN`] long, and must fit in one
/// line of the host's output.
pub const MAX_UPDATES_LEN: usize = 24 << 10;
/// The bytes of text in a [`Failure`]. The rest of a receipt is for counts, tags and lengths.
const MAX_TEXT: usize = FAILURE_LEN - SUCCESS_LEN;
/// The most that each text but the message takes of [`MAX_TEXT`].
const MAX_DETAIL: usize = 256;

/// A kind's position here is its number in a receipt.
const KINDS: [Kind; 9] = [
    Kind::Query,
    Kind::Integrity,
    Kind::Environment,
    Kind::Analysis,
    Kind::Unsupported,
    Kind::Bug,
    Kind::Conflict,
    Kind::Attestation,
    Kind::Interrupted,
];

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
    /// Accumulator updates. Every task that succeeds in a job with users' code has them.
    #[prost(message, optional, tag = "6")]
    pub updates: Option<AccumulatorUpdates>,
}

/// What one attempt's code added to accumulators. It counts only once the guard has admitted it.
#[derive(Clone, PartialEq, Message)]
pub struct AccumulatorUpdates {
    #[prost(bytes, tag = "1")]
    pub attempt: Vec<u8>,
    #[prost(bytes, repeated, tag = "2")]
    pub entries: Vec<Vec<u8>>,
}

/// An [`Error`], with its text cut to fit in a receipt.
#[derive(Clone, PartialEq, Message)]
pub struct Failure {
    #[prost(uint32, tag = "1")]
    kind: u32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(string, optional, tag = "3")]
    class: Option<String>,
    #[prost(string, optional, tag = "4")]
    remedy: Option<String>,
    #[prost(string, optional, tag = "5")]
    target_type: Option<String>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut room = MAX_TEXT;
        let mut fit = |text: &str, most: usize| {
            let kept = &text[..text.floor_char_boundary(most.min(room))];
            room -= kept.len();
            kept.to_owned()
        };
        let [class, remedy, target_type] = [error.class(), error.remedy(), error.target_type()]
            .map(|detail| detail.map(|detail| fit(detail, MAX_DETAIL)));
        let kind = KINDS.iter().position(|&kind| error.is(kind)).unwrap_or_default() as u32;
        Self { kind, message: fit(error.message(), MAX_TEXT), class, remedy, target_type }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = KINDS.get(failure.kind as usize).copied().unwrap_or(Kind::Bug);
        let mut error = Self::new(kind, failure.message);
        if let Some(class) = failure.class {
            error = error.with_class(class);
        }
        if let Some(remedy) = failure.remedy {
            error = error.with_remedy(remedy);
        }
        if let Some(target_type) = failure.target_type {
            error = error.with_target_type(target_type);
        }
        error
    }
}

impl Receipt {
    pub fn seal(&self, job: Id, share: &Share) -> Vec<u8> {
        let mut plaintext = self.encode_length_delimited_to_vec();
        let is_plain = self.failure.is_none() && self.updates.is_none();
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

    /// Returns the length of the receipt that the host sees, and the error that the client reads.
    fn send(error: Error, count: u64) -> (usize, Error) {
        let (job, share) = (crate::random_id(), Share::generate());
        let receipt = Receipt {
            bytes_read: count,
            bytes_written: count,
            requests: count,
            peak_bytes: count,
            failure: Some(error.into()),
            updates: None,
        };
        let sealed = receipt.seal(job, &share);
        (sealed.len(), Receipt::open(&sealed, job, &share).unwrap().failure.unwrap().into())
    }

    #[test]
    fn all_failures_look_alike() {
        let (shortest, _) = send(Error::query(""), 0);
        for text in ["é".repeat(9000), "x".repeat(9000)] {
            let error = Error::bug(&text).with_remedy(&text).with_target_type(&text);
            let (len, error) = send(error.with_class(text.clone()), u64::MAX);
            assert_eq!(len, shortest);
            assert!(error.message().len() > 1000 && text.starts_with(error.message()));
        }
    }

    #[test]
    fn the_client_reads_the_error_that_the_enclave_met() {
        for kind in KINDS {
            let sent = Error::new(kind, "a").with_class("B").with_remedy("c").with_target_type("D");
            let (_, read) = send(sent.clone(), 0);
            assert_eq!(format!("{read:?}"), format!("{sent:?}"));
        }
    }
}
