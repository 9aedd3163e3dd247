//! What owners send each other before a joint job: offers of tables, and the proposal of a query.
//!
//! Both are signed and neither is encrypted: they hold no value and no key. A signature shows only
//! who wrote a message, so the reader must still validate its contents.

use prost::Message;

use crate::Violation;
use crate::chunks::EncodedFileRef;
use crate::keys::{OwnerId, RootSecret};

/// One version of a table, as other owners may know it.
#[derive(Clone, PartialEq, Message)]
pub struct Offer {
    /// The table's name in queries.
    #[prost(string, tag = "1")]
    pub name: String,
    /// The table's name in its owner's home.
    #[prost(string, tag = "2")]
    pub table: String,
    #[prost(uint64, tag = "3")]
    pub version: u64,
    /// The columns that a query may use. The others are left out.
    #[prost(message, repeated, tag = "4")]
    pub columns: Vec<OfferedColumn>,
    #[prost(message, repeated, tag = "5")]
    pub files: Vec<OfferedFile>,
    /// The fewest rows of this table that a group may have, or zero for no minimum.
    #[prost(uint64, tag = "6")]
    pub min_group: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct OfferedColumn {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The column's type, in DDL.
    #[prost(string, tag = "2")]
    pub ty: String,
    #[prost(bool, tag = "3")]
    pub show: bool,
    #[prost(bool, tag = "4")]
    pub join: bool,
    #[prost(bool, tag = "5")]
    pub aggregate: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct OfferedFile {
    #[prost(message, required, tag = "1")]
    pub file: EncodedFileRef,
    #[prost(uint64, tag = "2")]
    pub rows: u64,
    /// See [`FileKey::commitment`](crate::keys::FileKey::commitment).
    #[prost(bytes, tag = "3")]
    pub commitment: Vec<u8>,
}

/// Everything that a joint job's plan depends on, and the digest of the job that its proposer
/// planned.
#[derive(Clone, PartialEq, Message)]
pub struct Proposal {
    #[prost(string, tag = "1")]
    pub sql: String,
    /// The offers, each exactly as its owner signed it.
    #[prost(bytes, repeated, tag = "2")]
    pub offers: Vec<Vec<u8>>,
    #[prost(bytes, repeated, tag = "3")]
    pub recipients: Vec<Vec<u8>>,
    /// The value of `now()`, in microseconds since 1970.
    #[prost(int64, tag = "4")]
    pub now: i64,
    #[prost(uint32, tag = "5")]
    pub enclaves: u32,
    #[prost(uint32, tag = "6")]
    pub threads: u32,
    #[prost(uint32, optional, tag = "7")]
    pub partitions: Option<u32>,
    #[prost(uint64, optional, tag = "8")]
    pub memory: Option<u64>,
    #[prost(bytes, tag = "9")]
    pub digest: Vec<u8>,
    /// The zone in which every owner plans the query. `None` means UTC.
    #[prost(string, optional, tag = "10")]
    pub time_zone: Option<String>,
}

/// A signed message. The bytes are: magic, the signer's key, message, and a signature of those
/// three.
pub trait Signed: Message + Default {
    const MAGIC: &[u8; 8];
    const NAME: &str;

    fn sign(&self, signer: &RootSecret) -> Vec<u8> {
        let signed = [&Self::MAGIC[..], &signer.owner().0, &self.encode_to_vec()].concat();
        [&signed, signer.signing_key().sign(&signed).as_ref()].concat()
    }

    /// Returns the signer and the message. Anyone can sign, so the caller must check the signer.
    fn verify(bytes: &[u8]) -> Result<(OwnerId, Self), Violation> {
        let verified = || {
            let (signed, signature) = bytes.split_last_chunk::<64>()?;
            let (signer, message) = signed.strip_prefix(Self::MAGIC)?.split_first_chunk()?;
            let signer = Some(OwnerId(*signer)).filter(|owner| owner.signed(signed, signature))?;
            Some((signer, Self::decode(message).ok()?))
        };
        verified().ok_or(Violation::Forged(Self::NAME))
    }
}

impl Signed for Offer {
    const MAGIC: &[u8; 8] = b"DAVYOFR1";
    const NAME: &str = "signed offer";
}

impl Signed for Proposal {
    const MAGIC: &[u8; 8] = b"DAVYPRO1";
    const NAME: &str = "signed proposal";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offer_verifies_only_whole_and_as_an_offer() {
        let (owner, offer) = (RootSecret::generate(), Offer { min_group: 5, ..Offer::default() });
        let signed = offer.sign(&owner);
        assert_eq!(Offer::verify(&signed), Ok((owner.owner(), offer)));
        assert!(Proposal::verify(&[Proposal::MAGIC, &signed[8..]].concat()).is_err());
        for at in 0..signed.len() {
            let mut changed = signed.clone();
            changed[at] ^= 1;
            assert!(Offer::verify(&changed).is_err() && Offer::verify(&signed[..at]).is_err());
        }
    }
}
