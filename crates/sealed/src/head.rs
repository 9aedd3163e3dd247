//! A table's head: its owner's signed statement, in the store, of which version is current.
//!
//! The owner's own home never needs the head. A restored home or a colleague finds the table by it.
//! A head is authentic but may be stale, since a store can replay an old one, so readers let it
//! move their pins only forward.

use davy_wire::Id;
use prost::Message;

use crate::Violation;
use crate::cipher::Envelope;
use crate::keys::{OwnerId, RootSecret, TableKey};
use crate::manifest::Parent;

const ENVELOPE: Envelope = Envelope { name: "table's head", magic: b"DAVYHED1" };
const PLAINTEXT_LEN: usize = 1024;
/// An upper bound on the length of a stored head.
pub const MAX_LEN: u64 = 2048;

#[derive(Clone, Message)]
pub struct Head {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(message, required, tag = "3")]
    pub manifest: Parent,
    /// The first version that has not been vacuumed.
    #[prost(uint64, tag = "4")]
    pub oldest: u64,
    #[prost(int64, tag = "5")]
    pub written_at: i64,
}

impl Head {
    /// Encrypts the head under the table key, and then signs it together with the table's id.
    /// Colleagues hold the table key too, so only the signature shows who wrote it.
    pub fn seal(&self, owner: &RootSecret, table: Id) -> Vec<u8> {
        let mut plaintext = self.encode_length_delimited_to_vec();
        plaintext.resize(plaintext.len().max(PLAINTEXT_LEN), 0);
        let sealed = ENVELOPE.seal(&owner.table_key(table).0, &table.0, &plaintext);
        let signature = owner.signing_key().sign(&[&sealed[..], &table.0].concat());
        [&sealed, signature.as_ref()].concat()
    }

    pub fn open(
        stored: &[u8],
        owner: OwnerId,
        key: &TableKey,
        table: Id,
    ) -> Result<Self, Violation> {
        let signed = |(sealed, signature): &(&[u8], &[u8; 64])| {
            owner.signed(&[sealed, &table.0[..]].concat(), *signature)
        };
        let (sealed, _) = stored.split_last_chunk().filter(signed).ok_or(ENVELOPE.forged())?;
        Self::decode_length_delimited(&ENVELOPE.open(&key.0, &table.0, sealed)?[..])
            .map_err(|_| ENVELOPE.forged())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_id;

    #[test]
    fn the_table_key_is_not_enough_to_write_a_head() {
        let (owner, colleague, table) =
            (RootSecret::generate(), RootSecret::generate(), random_id());
        let (head, key) = (Head { version: 7, ..Head::default() }, owner.table_key(table));
        assert_eq!(
            Head::open(&head.seal(&owner, table), owner.owner(), &key, table).unwrap().version,
            7
        );

        let sealed = ENVELOPE.seal(&key.0, &table.0, &head.encode_length_delimited_to_vec());
        let signature = colleague.signing_key().sign(&[&sealed[..], &table.0].concat());
        assert!(
            Head::open(&[&sealed, signature.as_ref()].concat(), owner.owner(), &key, table)
                .is_err()
        );
    }
}
