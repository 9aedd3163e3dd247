//! All of this crate's symmetric encryption: AES-256-GCM, under a key that serves one object.
//!
//! The key is HKDF-SHA-256 of a long-lived secret, with a fresh 256-bit salt, and with the object's
//! magic and context as the info. Within the object, the nonce is a message counter. So a pair of
//! key and nonce repeats only if a salt does, however often a host restarts or replays a task.

use davy_wire::Id;
use prost::Message;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, Tag, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};
use zeroize::Zeroizing;

use crate::Violation;

pub(crate) const SALT_LEN: usize = 32;
pub(crate) const TAG_LEN: usize = 16;

/// Returns bytes from the operating system's cryptographic generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has no source of randomness");
    bytes
}

pub fn random_id() -> Id {
    Id(random())
}

/// The key of one object, and how many of its messages have been sealed or opened.
pub(crate) struct Cipher {
    key: LessSafeKey,
    messages: u64,
}

impl Cipher {
    pub fn new(secret: &[u8; 32], salt: &[u8; SALT_LEN], magic: &[u8; 8], context: &[u8]) -> Self {
        let info = [magic, context];
        let keying = Salt::new(HKDF_SHA256, salt).extract(secret);
        let key = keying.expand(&info, &AES_256_GCM).expect("32 bytes are within HKDF's limit");
        Self { key: LessSafeKey::new(UnboundKey::from(key)), messages: 0 }
    }

    /// Encrypts the next message in place, and returns its tag. `clear` is the associated data.
    pub fn seal(&mut self, clear: &[u8], message: &mut [u8]) -> Tag {
        let nonce = self.next_nonce();
        let tag = self.key.seal_in_place_separate_tag(nonce, Aad::from(clear), message);
        tag.expect("messages are within GCM's limit")
    }

    /// Decrypts the next message in place. `sealed` is its ciphertext and then its tag. Returns the
    /// plaintext, or `None` if authentication fails.
    pub fn open<'a>(&mut self, clear: &[u8], sealed: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let nonce = self.next_nonce();
        self.key.open_in_place(nonce, Aad::from(clear), sealed).ok()
    }

    /// Decrypts the message with this number, without advancing the counter.
    pub fn open_numbered<'a>(
        &self,
        number: u64,
        clear: &[u8],
        sealed: &'a mut [u8],
    ) -> Option<&'a mut [u8]> {
        self.key.open_in_place(nonce(number), Aad::from(clear), sealed).ok()
    }

    fn next_nonce(&mut self) -> Nonce {
        self.messages += 1;
        nonce(self.messages - 1)
    }
}

fn nonce(number: u64) -> Nonce {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&number.to_be_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// A kind of object that is sealed as one message: magic, salt, ciphertext, tag.
///
/// It opens only under the same secret, magic and context. The context is not stored.
pub(crate) struct Envelope {
    pub name: &'static str,
    pub magic: &'static [u8; 8],
}

impl Envelope {
    const HEAD_LEN: usize = 8 + SALT_LEN;

    pub fn seal(&self, secret: &[u8; 32], context: &[u8], plaintext: &[u8]) -> Vec<u8> {
        let salt = random();
        let mut sealed = Vec::with_capacity(Self::HEAD_LEN + plaintext.len() + TAG_LEN);
        for part in [&self.magic[..], &salt, plaintext] {
            sealed.extend_from_slice(part);
        }
        let (head, message) = sealed.split_at_mut(Self::HEAD_LEN);
        let tag = Cipher::new(secret, &salt, self.magic, context).seal(head, message);
        sealed.extend_from_slice(tag.as_ref());
        sealed
    }

    pub fn open(
        &self,
        secret: &[u8; 32],
        context: &[u8],
        sealed: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>, Violation> {
        let salt = sealed.strip_prefix(self.magic).and_then(<[u8]>::first_chunk);
        let mut cipher = Cipher::new(secret, salt.ok_or(self.forged())?, self.magic, context);
        let (head, message) = sealed.split_at(Self::HEAD_LEN);
        let mut plaintext = Zeroizing::new(message.to_vec());
        let len = cipher.open(head, &mut plaintext).ok_or(self.forged())?.len();
        plaintext.truncate(len);
        Ok(plaintext)
    }

    /// Seals a message after its length, with zeros up to a multiple of `pad_to`. Without them the
    /// length would tell of the names and the numbers inside.
    pub fn seal_message(
        &self,
        secret: &[u8; 32],
        context: &[u8],
        message: &impl Message,
        pad_to: usize,
    ) -> Vec<u8> {
        let len = message.encoded_len();
        let len = (prost::length_delimiter_len(len) + len).next_multiple_of(pad_to);
        let mut plaintext = Zeroizing::new(vec![0; len]);
        message.encode_length_delimited(&mut &mut plaintext[..]).expect("there is room for it");
        self.seal(secret, context, &plaintext)
    }

    pub fn open_message<M: Message + Default>(
        &self,
        secret: &[u8; 32],
        context: &[u8],
        sealed: &[u8],
    ) -> Result<M, Violation> {
        M::decode_length_delimited(&self.open(secret, context, sealed)?[..]).or(Err(self.forged()))
    }

    pub fn forged(&self) -> Violation {
        Violation::Forged(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: Envelope = Envelope { name: "note", magic: b"DAVYTST1" };

    #[test]
    fn an_envelope_opens_only_whole_under_its_key_and_context() {
        let secret = random();
        let sealed = NOTE.seal(&secret, b"here", b"hello");
        assert_eq!(*NOTE.open(&secret, b"here", &sealed).unwrap(), b"hello");
        assert!(NOTE.open(&random(), b"here", &sealed).is_err());
        assert!(NOTE.open(&secret, b"there", &sealed).is_err());
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert!(NOTE.open(&secret, b"here", &changed).is_err());
            assert!(NOTE.open(&secret, b"here", &sealed[..at]).is_err());
        }
    }

    #[test]
    fn sealing_twice_uses_two_keys() {
        let secret = random();
        let ciphertext = || NOTE.seal(&secret, b"", &[0; 32]).split_off(Envelope::HEAD_LEN);
        assert_ne!(ciphertext(), ciphertext());
    }
}
