//! An owner's root secrets, as a home and a backup keep them.

use argon2::{Algorithm, Argon2, Params, Version};
use davy_wire::ObjectName;
use zeroize::Zeroizing;

use crate::cipher::Envelope;
use crate::keys::RootSecret;
use crate::random;

const PLAIN: &[u8; 8] = b"DAVYKEY1";
const PROTECTED: &[u8; 8] = b"DAVYLCK1";
const ENVELOPE: Envelope = Envelope { name: "keyring", magic: PLAIN };
/// RFC 9106's second recommendation: 64 MiB, three passes, four lanes.
const COST: (u32, u32, u32) = (64 << 10, 3, 4);

/// The root secrets, oldest first and never empty. The newest signs and seals; the others only
/// open.
#[derive(Debug, Clone)]
pub struct Keyring(Vec<RootSecret>);

/// Why a stored keyring could not be loaded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unopened {
    #[error("it is not a file of Davy's keys, or it is damaged")]
    Damaged,
    #[error("it has a passphrase; type it at a terminal or set DAVY_PASSPHRASE")]
    NoPassphrase,
    #[error("the passphrase is wrong, or the file is damaged")]
    WrongPassphrase,
}

impl Keyring {
    pub fn generate() -> Self {
        Self(vec![RootSecret::generate()])
    }

    pub fn rotated(&self) -> Self {
        let mut secrets = Vec::with_capacity(self.0.len() + 1);
        secrets.extend(self.0.iter().cloned().chain([RootSecret::generate()]));
        Self(secrets)
    }

    pub fn current(&self) -> &RootSecret {
        self.0.last().expect("a keyring is never empty")
    }

    pub fn newest_first(&self) -> impl ExactSizeIterator<Item = &RootSecret> {
        self.0.iter().rev()
    }

    /// Returns the secret with this number, counting from the oldest as 0.
    pub fn numbered(&self, number: usize) -> Option<&RootSecret> {
        self.0.get(number)
    }

    /// Returns the owner's folder in a store, which stays the same through rotations.
    pub fn folder(&self) -> ObjectName {
        self.0[0].folder()
    }

    /// Returns whether this keyring is `other`, or has come from it by rotation.
    pub fn includes(&self, other: &Self) -> bool {
        self.0.len() >= other.0.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| a.owner() == b.owner())
    }

    /// Returns whether these bytes start as a stored keyring does.
    pub fn is_stored(start: &[u8]) -> bool {
        start.starts_with(PLAIN) || Self::is_protected(start)
    }

    pub fn is_protected(stored: &[u8]) -> bool {
        stored.starts_with(PROTECTED)
    }

    /// Serialises the keyring. With a passphrase, it is sealed under a key that Argon2id derives.
    pub fn store(&self, passphrase: Option<&str>) -> Zeroizing<Vec<u8>> {
        let mut plain = Zeroizing::new(Vec::with_capacity(PLAIN.len() + (self.0.len() + 1) * 32));
        plain.extend(PLAIN.iter().chain(self.0.iter().flat_map(|secret| &secret.0)));
        // Any 32 bytes are a valid secret, so without a checksum damage would look like another
        // owner.
        let hash = blake3::hash(&plain);
        plain.extend(hash.as_bytes());
        let Some(passphrase) = passphrase else { return plain };
        let salt = random();
        Zeroizing::new(
            [&PROTECTED[..], &salt, &ENVELOPE.seal(&stretch(passphrase, &salt), PROTECTED, &plain)]
                .concat(),
        )
    }

    pub fn load(stored: &[u8], passphrase: Option<&str>) -> Result<Self, Unopened> {
        if let Some(protected) = stored.strip_prefix(PROTECTED) {
            let (salt, sealed) = protected.split_first_chunk().ok_or(Unopened::Damaged)?;
            let key = stretch(passphrase.ok_or(Unopened::NoPassphrase)?, salt);
            return Self::load(
                &ENVELOPE.open(&key, PROTECTED, sealed).map_err(|_| Unopened::WrongPassphrase)?,
                None,
            );
        }
        let (body, _) = stored
            .split_last_chunk()
            .filter(|(body, hash)| blake3::hash(body) == **hash)
            .ok_or(Unopened::Damaged)?;
        match body.strip_prefix(PLAIN).map(<[u8]>::as_chunks) {
            Some((secrets @ [_, ..], [])) => {
                Ok(Self(secrets.iter().copied().map(RootSecret).collect()))
            }
            _ => Err(Unopened::Damaged),
        }
    }
}

fn stretch(passphrase: &str, salt: &[u8; 16]) -> Zeroizing<[u8; 32]> {
    let mut key = Zeroizing::new([0; 32]);
    let cost =
        Params::new(COST.0, COST.1, COST.2, None).expect("the cost is within Argon2's limits");
    Argon2::new(Algorithm::Argon2id, Version::V0x13, cost)
        .hash_password_into(passphrase.as_bytes(), salt, &mut *key)
        .expect("the lengths are within Argon2's limits");
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_to_a_stored_keyring_is_noticed() {
        let keys = Keyring::generate().rotated();
        let stored = keys.store(None);
        assert!(Keyring::load(&stored, None).unwrap().includes(&keys));
        for at in 0..stored.len() {
            let mut changed = stored.clone();
            changed[at] ^= 1;
            assert_eq!(Keyring::load(&changed, None).unwrap_err(), Unopened::Damaged);
            assert_eq!(Keyring::load(&stored[..at], None).unwrap_err(), Unopened::Damaged);
        }
    }

    #[test]
    fn a_protected_keyring_opens_only_with_its_passphrase() {
        let keys = Keyring::generate();
        let stored = keys.store(Some("right"));
        assert!(!stored.windows(32).any(|bytes| bytes == keys.current().0));
        assert!(Keyring::load(&stored, Some("right")).unwrap().includes(&keys));
        assert_eq!(Keyring::load(&stored, Some("wrong")).unwrap_err(), Unopened::WrongPassphrase);
        assert_eq!(Keyring::load(&stored, None).unwrap_err(), Unopened::NoPassphrase);
    }
}
