//! Seals the history of the SQL prompt, which a home keeps, under the owner's root secret.

use zeroize::Zeroizing;

use crate::Violation;
use crate::cipher::Envelope;
use crate::keyring::Keyring;

const ENVELOPE: Envelope = Envelope { name: "prompt's history", magic: b"DAVYSQL1" };

pub fn seal(keys: &Keyring, plaintext: &[u8]) -> Vec<u8> {
    ENVELOPE.seal(&keys.current().0, &[], plaintext)
}

pub fn open(keys: &Keyring, sealed: &[u8]) -> Result<Zeroizing<Vec<u8>>, Violation> {
    let mut secrets = keys.newest_first();
    secrets.find_map(|secret| ENVELOPE.open(&secret.0, &[], sealed).ok()).ok_or(ENVELOPE.forged())
}
