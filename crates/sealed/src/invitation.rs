//! Sharing a table. An invitation is signed by its owner and encrypted to one colleague.

use std::{fmt, str::FromStr};

use davy_wire::{Id, Malformed, ObjectName};
use hpke::{Deserializable, Kem as _, OpModeR, OpModeS, Serializable};
use prost::Message;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::grant::{Aead, Kdf, Kem};
use crate::head::Head;
use crate::keyring::Keyring;
use crate::keys::{OwnerId, RootSecret, TableKey, derive};

const MAGIC: &[u8; 8] = b"DAVYINV1";
const PREFIX: &str = "davy1";

/// What people exchange in order to share tables: a key to verify with, and one to encrypt to.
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
    /// One for each of the owner's secrets, newest first.
    pub keys: Vec<TableKey>,
}

impl Access {
    pub fn own(keyring: &Keyring, table: Id) -> Self {
        let keys = keyring.newest_first().map(|secret| secret.table_key(table)).collect();
        Self { owner: keyring.current().owner(), folder: keyring.folder(), table, keys }
    }
}

/// The bytes are: magic, the owner's key, signature, HPKE's encapsulated key, ciphertext.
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
    let (encapsulated, ciphertext) = Deserializable::from_bytes(&colleague.encryption)
        .and_then(|key| {
            hpke::single_shot_seal::<Aead, Kdf, Kem>(
                &OpModeS::Base,
                &key,
                &context,
                &plaintext,
                &[],
            )
        })
        .map_err(|_| Malformed("public key"))?;
    let body = [&encapsulated.to_bytes()[..], &ciphertext].concat();
    let signature = keyring.current().signing_key().sign(&[&context[..], &body].concat());
    Ok([&MAGIC[..], &owner.0, signature.as_ref(), &body].concat())
}

/// The table, and its head when it was shared. The caller must check who its owner is.
pub fn accept(keyring: &Keyring, invitation: &[u8]) -> Option<(Access, Head)> {
    let (owner, rest) = invitation.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (owner, (signature, body)) = (OwnerId(*owner), rest.split_first_chunk::<64>()?);
    let signed_for = |secret: &&RootSecret| {
        owner.signed(&[&context(owner, &PublicKey::of(secret))[..], body].concat(), signature)
    };
    let secret = keyring.newest_first().find(signed_for)?;
    let (encapsulated, ciphertext) = body.split_first_chunk::<32>()?;
    let (encapsulated, context) =
        (Deserializable::from_bytes(encapsulated).ok()?, context(owner, &PublicKey::of(secret)));
    let plaintext = hpke::single_shot_open::<Aead, Kdf, Kem>(
        &OpModeR::Base,
        &key_pair(secret).0,
        &encapsulated,
        &context,
        ciphertext,
        &[],
    );
    let encoded = Encoded::decode(&Zeroizing::new(plaintext.ok()?)[..]).ok()?;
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
    pub fn of(secret: &RootSecret) -> Self {
        Self { owner: secret.owner(), encryption: key_pair(secret).1.to_bytes().into() }
    }
}

/// It ends in four bytes of a hash, which catch a slip in copying.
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

fn key_pair(
    secret: &RootSecret,
) -> (<Kem as hpke::Kem>::PrivateKey, <Kem as hpke::Kem>::PublicKey) {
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
            (random_id(), PublicKey::of(colleague.current()).to_string().parse().unwrap());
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
