//! An invitation tells a new member where a table is, and at which entry of its log to start.
//!
//! The bytes are: magic, the owner's key, and a letter from the owner to the member.

use std::fmt;
use std::sync::Arc;

use davy_wire::{Id, Malformed};
use prost::Message;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::access::Access;
use crate::keyring::Keyring;
use crate::keys::{EpochKey, OwnerId, TableKey};
use crate::log::{Entry, Opened};
use crate::public_key::sharing_key;
use crate::{PublicKey, letter, released};

const MAGIC: &[u8; 8] = b"DAVYINV2";

/// An opened invitation.
#[derive(Debug)]
pub struct Invitation {
    pub access: Access,
    /// The owner's name for the table.
    pub name: String,
    /// The entry that admitted the member. An invitation of format 1 has a head instead.
    pub start: Start,
}

#[derive(Debug)]
pub enum Start {
    Entry(Box<Entry>),
    Head(released::Head),
}

/// Returns whether these bytes start as an invitation does.
pub fn is_stored(start: &[u8]) -> bool {
    start.starts_with(MAGIC) || start.starts_with(released::INVITATION)
}

/// Makes an invitation for `member`, whom `grant` admits. With `history`, which has an entry of
/// each epoch, newest first, it also opens all that came before.
pub fn invite(
    keyring: &Keyring,
    (table, name): (Id, &str),
    member: &PublicKey,
    grant: &Entry,
    history: Option<&[Arc<Opened>]>,
) -> Result<Vec<u8>, Malformed> {
    let Access { owner_folder, log, .. } = Access::own(keyring, table);
    let mut encoded = Encoded::default();
    (encoded.folder, encoded.table) = (owner_folder.to_string(), table.0.to_vec());
    (encoded.name, encoded.grant) = (name.to_owned(), grant.bytes().to_vec());
    if let Some(history) = history {
        if history.iter().take(1).any(|newest| newest.terms().keeps_released_versions()) {
            encoded.table_keys = log.table_keys.iter().map(|key| key.0.to_vec()).collect();
        }
        encoded.epochs = history.iter().map(|entry| entry.epoch().0.to_vec()).collect();
        encoded.epochs.dedup();
        encoded.retired = log.owners[1..].iter().map(|owner| owner.0.to_vec()).collect();
    }
    let (owner, plaintext) = (log.owner(), Zeroizing::new(encoded.encode_to_vec()));
    let context = context(MAGIC, owner, member);
    let letter = letter::seal(keyring.current(), &member.encryption, &context, &plaintext)
        .ok_or(Malformed("public key"))?;
    Ok([&MAGIC[..], &owner.0, &letter].concat())
}

/// Opens an invitation. Anyone can sign one, so the caller must check who the owner is.
pub fn accept(keyring: &Keyring, invitation: &[u8]) -> Option<Invitation> {
    let (magic, rest) = invitation.split_first_chunk().filter(|_| is_stored(invitation))?;
    let (owner, letter) = rest.split_first_chunk().map(|(key, rest)| (OwnerId(*key), rest))?;
    let plaintext = keyring.newest_first().find_map(|secret| {
        let context = context(magic, owner, &PublicKey::new(secret));
        letter::open(owner, &sharing_key(secret), &context, letter)
    })?;
    let encoded = Encoded::decode(&plaintext[..]).ok()?;
    let folder = encoded.folder.parse::<Id>().ok()?.into();
    let owners = [vec![owner], keys(&encoded.retired, OwnerId)?].concat();
    let mut access = Access::new(folder, encoded.table[..].try_into().ok()?, owners);
    access.log.table_keys = keys(&encoded.table_keys, TableKey)?;
    access.log.earlier_epochs = keys(&encoded.epochs, EpochKey)?;
    let (name, start) = if magic == MAGIC {
        let grant = Entry::parse(encoded.grant.clone().into()).ok()?;
        (encoded.name.clone(), Start::Entry(grant.into()))
    } else {
        let head = released::Head::decode(&encoded.head[..]).ok()?;
        (head.name.clone(), Start::Head(head))
    };
    Some(Invitation { access, name, start })
}

fn keys<K>(encoded: &[Vec<u8>], key: fn([u8; 32]) -> K) -> Option<Vec<K>> {
    encoded.iter().map(|bytes| bytes[..].try_into().ok().map(key)).collect()
}

fn context(magic: &[u8; 8], owner: OwnerId, member: &PublicKey) -> Vec<u8> {
    [&magic[..], &owner.0, &member.to_bytes()].concat()
}

#[derive(Message, Zeroize, ZeroizeOnDrop)]
#[prost(skip_debug)]
struct Encoded {
    #[prost(string, tag = "1")]
    folder: String,
    #[prost(bytes, tag = "2")]
    table: Vec<u8>,
    #[prost(bytes, repeated, tag = "3")]
    table_keys: Vec<Vec<u8>>,
    /// Only in format 1, which has none of the fields below.
    #[prost(bytes, tag = "4")]
    head: Vec<u8>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(bytes, tag = "6")]
    grant: Vec<u8>,
    #[prost(bytes, repeated, tag = "7")]
    epochs: Vec<Vec<u8>>,
    /// The owner's retired signing keys.
    #[prost(bytes, repeated, tag = "8")]
    retired: Vec<Vec<u8>>,
}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Encoded(secret)")
    }
}
