//! The public keys that people exchange to share tables.

use std::{fmt, str::FromStr};

use davy_wire::Malformed;
use hpke::{Kem as _, Serializable};
use zeroize::Zeroizing;

use crate::keys::{OwnerId, RootSecret, derive};
use crate::letter::{Kem, PrivateKey};

const PREFIX: &str = "davy1";

/// A home's Ed25519 key, to verify with, and its X25519 key, to encrypt to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey {
    pub owner: OwnerId,
    pub(crate) encryption: [u8; 32],
}

impl PublicKey {
    pub fn new(secret: &RootSecret) -> Self {
        Self { owner: secret.owner(), encryption: key_pair(secret).1.to_bytes().into() }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.owner.0, self.encryption].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        match bytes.as_chunks() {
            (&[owner, encryption], []) => Ok(Self { owner: OwnerId(owner), encryption }),
            _ => Err(Malformed("public key")),
        }
    }
}

/// Prints the keys and then a checksum of four bytes, which catches a copying mistake.
impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.to_bytes();
        write!(f, "{PREFIX}{}{:.8}", hex::encode(&keys), blake3::hash(&keys).to_hex().as_str())
    }
}

impl FromStr for PublicKey {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parse =
            || Self::from_bytes(hex::decode(text.strip_prefix(PREFIX)?).ok()?.get(..64)?).ok();
        parse().filter(|key| key.to_string() == text).ok_or(Malformed("public key"))
    }
}

/// Returns the key that opens what was encrypted to the secret's public key.
pub(crate) fn sharing_key(secret: &RootSecret) -> PrivateKey {
    key_pair(secret).0
}

fn key_pair(secret: &RootSecret) -> (PrivateKey, <Kem as hpke::Kem>::PublicKey) {
    Kem::derive_keypair(&*Zeroizing::new(derive(&secret.0, b"sharing key", &[])))
}
