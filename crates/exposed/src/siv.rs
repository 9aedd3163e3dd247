//! Deterministic authenticated encryption, which preserves equality: AES-SIV (RFC 5297) with
//! 256-bit keys, no nonce and no associated data.

use aes_siv::KeyInit;
use aes_siv::siv::Aes256Siv;
use zeroize::Zeroizing;

use crate::{Forged, Scheme};

const NO_HEADERS: [&[u8]; 0] = [];

pub struct Siv(Aes256Siv);

impl Siv {
    pub fn new(key: &[u8; 32]) -> Self {
        // AES-SIV takes two keys: one for S2V, which makes the synthetic IV, and one for CTR mode.
        let mut both = Zeroizing::new([0; 64]);
        blake3::Hasher::new_keyed(key).finalize_xof().fill(&mut *both);
        Self(Aes256Siv::new((&*both).into()))
    }
}

impl Scheme for Siv {
    fn encrypt(&mut self, plaintext: &[u8], out: &mut Vec<u8>) {
        out.extend(self.0.encrypt(NO_HEADERS, plaintext).expect("only too many headers fail"));
    }

    fn decrypt(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>, Forged> {
        self.0.decrypt(NO_HEADERS, ciphertext).map_err(|_| Forged)
    }
}
