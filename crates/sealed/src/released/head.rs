//! A table's head: its owner's signed statement, in the store, of which version is current.
//!
//! A head is authentic but may be stale, since a store can replay an old one.

use davy_wire::Id;
use prost::Message;

use super::Parent;
use crate::Violation;
use crate::access::Access;
use crate::cipher::Envelope;
use crate::keys::{OwnerId, RootSecret};

const HEAD: Envelope = Envelope { name: "table's head", magic: b"DAVYHED1" };
const MARKER: Envelope = Envelope { name: HEAD.name, magic: b"DAVYHED2" };
const PAD_TO: usize = 1024;
/// An upper bound on the length of a stored head or marker.
pub const MAX_HEAD_LEN: u64 = 2048;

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
    /// Seals the table's last head as a marker. A release that knows only format 1 cannot open it,
    /// and so stops, where it would otherwise go on from a version that is no longer current.
    pub fn marker(&self, owner: &RootSecret, table: Id) -> Vec<u8> {
        let sealed = MARKER.seal_message(&owner.table_key(table).0, &table.0, self, PAD_TO);
        let signature = owner.signing_key().sign(&[&sealed[..], &table.0].concat());
        [&sealed, signature.as_ref()].concat()
    }

    /// Opens a head or a marker, and returns it with the key of the owner's that signed it.
    /// Readers hold the table's key too, so only the signature shows who wrote it.
    pub fn open(stored: &[u8], access: &Access) -> Result<(Self, OwnerId), Violation> {
        let envelope = if stored.starts_with(MARKER.magic) { MARKER } else { HEAD };
        let (sealed, signature) = stored.split_last_chunk::<64>().ok_or(HEAD.forged())?;
        let signed = [sealed, &access.table.0].concat();
        let mut keys = access.log.owners.iter().zip(&access.log.table_keys);
        let (owner, key) =
            keys.find(|(owner, _)| owner.signed(&signed, signature)).ok_or(HEAD.forged())?;
        Ok((envelope.open_message(&key.0, &access.table.0, sealed)?, *owner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keyring::Keyring;
    use crate::random_id;

    #[test]
    fn the_table_key_is_not_enough_to_write_a_head() {
        let (owner, colleague, table) = (Keyring::generate(), RootSecret::generate(), random_id());
        let (head, access) = (Head { version: 7, ..Head::default() }, Access::own(&owner, table));
        let marker = head.marker(owner.current(), table);
        assert_eq!(Head::open(&marker, &access).unwrap().0.version, 7);

        let sealed = &marker[..marker.len() - 64];
        let signature = colleague.signing_key().sign(&[sealed, &table.0].concat());
        assert!(Head::open(&[sealed, signature.as_ref()].concat(), &access).is_err());
    }
}
