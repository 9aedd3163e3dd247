//! One entry of a log, as far as it can be read without a key.
//!
//! The bytes are: magic, the header's length in four bytes, header, sealed body, signature.

use bytes::Bytes;
use davy_wire::Malformed;
use prost::Message;

use super::{Charter, Checkpoint, Link, Links};
use crate::Digest;

pub(super) const MAGIC: &[u8; 8] = b"DAVYLOG2";
/// No entry or version has a higher number, so no sum of two overflows.
pub const MAX_NUMBER: u64 = 1 << 48;
const MAX_HEADER_LEN: usize = 128 << 10;
const HEADER_START: usize = MAGIC.len() + 4;
const SIGNATURE_LEN: usize = 64;

/// A parsed entry. It is authentic once it has been [opened](super::Opened), or if a link in an
/// authentic entry leads to it.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its place in the log, counted from 0.
    pub number: u64,
    /// The table's version after this entry. In the log of names it is 0.
    pub version: u64,
    pub links: Links,
    pub charter: Charter,
    pub hash: Digest,
    bytes: Bytes,
    body_start: usize,
}

#[derive(Message)]
pub(super) struct Header {
    #[prost(uint64, tag = "1")]
    pub number: u64,
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(message, repeated, tag = "3")]
    pub links: Vec<Link>,
    #[prost(bytes = "bytes", tag = "4")]
    pub charter: Bytes,
}

impl Entry {
    pub fn parse(bytes: Bytes) -> Result<Self, Malformed> {
        let header = || {
            let len = u32::from_le_bytes(*bytes.strip_prefix(MAGIC)?.first_chunk()?) as usize;
            let end = HEADER_START + len.min(MAX_HEADER_LEN);
            let fits = len <= MAX_HEADER_LEN && end + SIGNATURE_LEN <= bytes.len();
            Some((fits.then(|| Header::decode(bytes.slice(HEADER_START..end)))?.ok()?, end))
        };
        let (Header { number, version, links, charter }, body_start) =
            header().ok_or(Malformed("entry"))?;
        let (links, charter) = (Links::new(number, links)?, Charter::parse(charter)?);
        let is_sound = number.max(version) <= MAX_NUMBER
            && charter.made_at <= number
            && (charter.made_at == number || !charter.is_dropped)
            && links.iter().all(|(target, link)| link.entry == target);
        let hash = blake3::hash(&bytes);
        let entry = Self { number, version, links, charter, hash, bytes, body_start };
        is_sound.then_some(entry).ok_or(Malformed("entry"))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { number: self.number, hash: self.hash }
    }

    /// Returns whether the two entries' numbers and charters allow that this one comes after
    /// `earlier`. For its parent that includes every link, but otherwise no link is followed.
    pub fn may_follow(&self, earlier: &Self) -> bool {
        let (Some(entries @ 1..), Some(versions)) =
            (self.number.checked_sub(earlier.number), self.version.checked_sub(earlier.version))
        else {
            return false;
        };
        let (new, old) = (&self.charter, &earlier.charter);
        let is_amended = new.serial > old.serial && new.made_at > earlier.number;
        let is_child = || {
            self.links.are(&earlier.links.next(earlier.number, earlier.hash))
                && (!is_amended || new.links.are(&old.links.next(old.made_at, old.hash)))
        };
        versions <= entries
            && !old.is_dropped
            && (is_amended || new.hash == old.hash)
            && (entries > 1 || is_child())
    }

    /// Returns the bytes before the body, the sealed body, and the signature of both.
    pub(super) fn pieces(&self) -> (&[u8], &[u8], &[u8]) {
        let (signed, signature) = self.bytes.split_at(self.bytes.len() - SIGNATURE_LEN);
        let (start, body) = signed.split_at(self.body_start);
        (start, body, signature)
    }
}

impl Header {
    /// Returns an entry's bytes up to its body.
    pub fn start(&self) -> Vec<u8> {
        let len = (self.encoded_len() as u32).to_le_bytes();
        [&MAGIC[..], &len, &self.encode_to_vec()].concat()
    }
}
