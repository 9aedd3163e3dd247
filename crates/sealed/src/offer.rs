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
    /// A random id. The table's log names the one offer that its owner will approve.
    #[prost(bytes, tag = "6")]
    pub id: Vec<u8>,
    /// An offer with no terms allows nothing.
    #[prost(oneof = "Kind", tags = "7, 8, 9")]
    pub kind: Option<Kind>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Kind {
    /// The rows may be shown.
    #[prost(message, tag = "7")]
    Show(()),
    #[prost(message, tag = "8")]
    Private(Private),
    #[prost(message, tag = "9")]
    Exact(Exact),
}

/// What the two kinds of offer that show no rows have in common.
#[derive(Clone, PartialEq, Message)]
pub struct Guard {
    /// The index of the column that says whose each row is.
    #[prost(uint32, tag = "1")]
    pub unit: u32,
    /// The fewest units that a group is shown with.
    #[prost(uint64, tag = "2")]
    pub min_group: u64,
    /// Whether a job may shuffle, spill and skip reads, whose sizes can tell of a single row.
    #[prost(bool, tag = "3")]
    pub allows_partitions: bool,
}

/// The terms on which a table is aggregated with differential privacy.
#[derive(Clone, PartialEq, Message)]
pub struct Private {
    #[prost(message, required, tag = "1")]
    pub guard: Guard,
    /// The most that one job spends, in thousandths.
    #[prost(uint32, tag = "2")]
    pub epsilon: u32,
    #[prost(double, tag = "3")]
    pub delta: f64,
    #[prost(uint32, tag = "4")]
    pub max_groups: u32,
    #[prost(uint32, tag = "5")]
    pub max_rows: u32,
    /// Whether counts and sums are refused, since the caps were not chosen to fit the table.
    #[prost(bool, tag = "6")]
    pub only_averages: bool,
    /// See [`NoiseSecret::commitment`](crate::keys::NoiseSecret::commitment).
    #[prost(bytes, tag = "7")]
    pub noise: Vec<u8>,
    /// A round number of rows that no unit exceeds.
    #[prost(uint64, tag = "8")]
    pub most_rows: u64,
    /// The table's budget, and what was left of it when it was offered, in thousandths.
    #[prost(uint64, tag = "9")]
    pub budget: u64,
    #[prost(uint64, tag = "10")]
    pub left: u64,
}

/// The terms on which a table is aggregated with no noise.
#[derive(Clone, PartialEq, Message)]
pub struct Exact {
    #[prost(message, required, tag = "1")]
    pub guard: Guard,
    /// The only queries that may read the table.
    #[prost(string, repeated, tag = "2")]
    pub queries: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OfferedColumn {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The column's type, in DDL.
    #[prost(string, tag = "2")]
    pub ty: String,
    /// Whether a table that may be shown has this column only to be joined on.
    #[prost(bool, tag = "3")]
    pub join_only: bool,
    /// What a private sum or average takes the column's values to be within.
    #[prost(message, optional, tag = "4")]
    pub bounds: Option<Bounds>,
    /// In a private offer, a round number of bytes that none of the column's text exceeds.
    #[prost(uint64, tag = "5")]
    pub longest: u64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Bounds {
    #[prost(double, tag = "1")]
    pub low: f64,
    #[prost(double, tag = "2")]
    pub high: f64,
}

impl Offer {
    /// Returns the terms under which the table's rows are hidden, unless they may be shown.
    pub fn guard(&self) -> Option<&Guard> {
        match self.kind.as_ref()? {
            Kind::Show(()) => None,
            Kind::Private(Private { guard, .. }) | Kind::Exact(Exact { guard, .. }) => Some(guard),
        }
    }

    pub fn private(&self) -> Option<&Private> {
        if let Some(Kind::Private(terms)) = &self.kind { Some(terms) } else { None }
    }

    pub fn exact(&self) -> Option<&Exact> {
        if let Some(Kind::Exact(terms)) = &self.kind { Some(terms) } else { None }
    }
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
    const MAGIC: &[u8; 8] = b"DAVYOFR2";
    const NAME: &str = "signed offer";
}

impl Signed for Proposal {
    const MAGIC: &[u8; 8] = b"DAVYPRO2";
    const NAME: &str = "signed proposal";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offer_verifies_only_whole_and_as_an_offer() {
        let (owner, offer) = (RootSecret::generate(), Offer { version: 5, ..Offer::default() });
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
