//! Sharing a table. An invitation is signed by its owner and encrypted to one colleague.

use std::{fmt, str::FromStr};

use davy_wire::{Id, Malformed, ObjectName};
use hpke::{Kem as _, Serializable};
use prost::Message;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::head::Head;
use crate::keyring::Keyring;
use crate::keys::{OwnerId, RootSecret, TableKey, derive};
use crate::letter::{self, Kem, PrivateKey};

pub const MAGIC: &[u8; 8] = b"DAVYINV1";
const PREFIX: &str = "davy1";

/// The public keys that people exchange to share tables: Ed25519 to verify, X25519 to encrypt to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey {
    pub owner: OwnerId,
    encryption: [u8; 32],
}

/// All that is needed to find and read one table.
#[derive(Debug)]
pub struct Access {
    pub owner: OwnerId,
    pub folder: ObjectName,
    pub table: Id,
    /// The table's key under each of the owner's root secrets, newest first.
    pub keys: Vec<TableKey>,
}

impl Access {
    pub fn own(keyring: &Keyring, table: Id) -> Self {
        let keys = keyring.newest_first().map(|secret| secret.table_key(table)).collect();
        Self { owner: keyring.current().owner(), folder: keyring.folder(), table, keys }
    }
}

/// Makes an invitation for `colleague`. The bytes are: magic, the owner's key, letter.
pub fn invite(
    keyring: &Keyring,
    table: Id,
    head: &Head,
    colleague: &PublicKey,
) -> Result<Vec<u8>, Malformed> {
    let Access { owner, folder, keys, .. } = Access::own(keyring, table);
    let keys = keys.iter().map(|key| key.0.to_vec()).collect();
    let encoded = Encoded {
        folder: folder.to_string(),
        table: table.0.to_vec(),
        keys,
        head: head.encode_to_vec(),
    };
    let (context, plaintext) = (context(owner, colleague), Zeroizing::new(encoded.encode_to_vec()));
    let letter = letter::seal(keyring.current(), &colleague.encryption, &context, &plaintext)
        .ok_or(Malformed("public key"))?;
    Ok([&MAGIC[..], &owner.0, &letter].concat())
}

/// Opens an invitation, and returns the access and the table's head when it was shared. Anyone can
/// sign an invitation, so the caller must check who the owner is.
pub fn accept(keyring: &Keyring, invitation: &[u8]) -> Option<(Access, Head)> {
    let (owner, rest) = invitation.strip_prefix(MAGIC)?.split_first_chunk()?;
    let owner = OwnerId(*owner);
    let plaintext = keyring.newest_first().find_map(|secret| {
        letter::open(owner, &key_pair(secret).0, &context(owner, &PublicKey::new(secret)), rest)
    })?;
    let encoded = Encoded::decode(&plaintext[..]).ok()?;
    let keys: Vec<_> = encoded
        .keys
        .iter()
        .map(|key| key[..].try_into().ok().map(TableKey))
        .collect::<Option<_>>()?;
    let access = Access {
        owner,
        folder: encoded.folder.parse().ok()?,
        table: Id(encoded.table[..].try_into().ok()?),
        keys,
    };
    Some((access, Head::decode(&encoded.head[..]).ok()?))
        .filter(|(access, _)| !access.keys.is_empty())
}

impl PublicKey {
    pub fn new(secret: &RootSecret) -> Self {
        Self { owner: secret.owner(), encryption: key_pair(secret).1.to_bytes().into() }
    }
}

/// Prints the keys and then a checksum of four bytes, which catches a copying mistake.
impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = [self.owner.0, self.encryption].concat();
        write!(f, "{PREFIX}{}{:.8}", hex::encode(&keys), blake3::hash(&keys).to_hex().as_str())
    }
}

impl FromStr for PublicKey {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parse = || {
            let bytes = hex::decode(text.strip_prefix(PREFIX)?).ok()?;
            let (owner, rest) = bytes.split_first_chunk()?;
            Some(Self { owner: OwnerId(*owner), encryption: *rest.first_chunk()? })
        };
        parse().filter(|key| key.to_string() == text).ok_or(Malformed("public key"))
    }
}

fn key_pair(secret: &RootSecret) -> (PrivateKey, <Kem as hpke::Kem>::PublicKey) {
    Kem::derive_keypair(&*Zeroizing::new(derive(&secret.0, b"sharing key", &[])))
}

fn context(owner: OwnerId, colleague: &PublicKey) -> Vec<u8> {
    [&MAGIC[..], &owner.0, &colleague.owner.0, &colleague.encryption].concat()
}

#[derive(Message, Zeroize, ZeroizeOnDrop)]
#[prost(skip_debug)]
struct Encoded {
    #[prost(string, tag = "1")]
    folder: String,
    #[prost(bytes, tag = "2")]
    table: Vec<u8>,
    #[prost(bytes, repeated, tag = "3")]
    keys: Vec<Vec<u8>>,
    #[prost(bytes, tag = "4")]
    head: Vec<u8>,
}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Encoded(secret)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_id;

    #[test]
    fn an_invitation_opens_only_whole_and_for_its_colleague() {
        let [owner, colleague, stranger] = [(); 3].map(|()| Keyring::generate());
        let (table, key) =
            (random_id(), PublicKey::new(colleague.current()).to_string().parse().unwrap());
        let invitation = invite(&owner, table, &Head::default(), &key).unwrap();
        let (access, _) = accept(&colleague.rotated(), &invitation).unwrap();
        assert_eq!((access.owner, access.table), (owner.current().owner(), table));
        assert!(accept(&stranger, &invitation).is_none());
        for at in 0..invitation.len() {
            let mut changed = invitation.clone();
            changed[at] ^= 1;
            assert!(accept(&colleague, &changed).is_none());
        }
    }
}
