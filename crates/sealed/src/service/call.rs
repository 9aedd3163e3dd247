//! SPEED's encryption of a result (Cui et al., 2019): a form of randomized convergent encryption.
//!
//! ```text
//! t = Hash(func, m)     r, k random     [k] = k xor Hash(func, m, r)     [res] = Enc(k, res)
//! ```

use zeroize::Zeroizing;

use super::Entry;
use crate::cipher::Envelope;
use crate::{Digest, Violation, random};

const ENVELOPE: Envelope = Envelope { name: "shared result", magic: b"DAVYRES1" };

/// A hash of a function's code and one input. Both of SPEED's hashes derive from it, so it is as
/// secret as the input, and it never goes to the service.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call(pub [u8; 32]);

impl Call {
    pub fn new(code: &Digest, input: &[u8]) -> Self {
        Self(blake3::keyed_hash(code.as_bytes(), input).into())
    }

    pub fn tag(&self) -> [u8; 32] {
        blake3::derive_key("davy 1 tag of a call", &self.0)
    }

    pub fn lock(&self, result: &[u8]) -> Entry {
        let (challenge, key) = (random(), Zeroizing::new(random()));
        Entry {
            tag: self.tag().to_vec(),
            challenge: challenge.to_vec(),
            locked_key: self.masked(&challenge, &key).to_vec(),
            sealed: ENVELOPE.seal(&key, &[], result),
        }
    }

    pub fn unlock(&self, entry: &Entry) -> Result<Zeroizing<Vec<u8>>, Violation> {
        let whole = |bytes: &[u8]| <[u8; 32]>::try_from(bytes).map_err(|_| ENVELOPE.forged());
        let key = self.masked(&whole(&entry.challenge)?, &whole(&entry.locked_key)?);
        ENVELOPE.open(&key, &[], &entry.sealed)
    }

    /// XORs `key` with a mask. The challenge is fresh for each key, so no mask is used twice.
    fn masked(&self, challenge: &[u8; 32], key: &[u8; 32]) -> Zeroizing<[u8; 32]> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("davy 1 mask of a call"));
        let mask = Zeroizing::new(hasher.update(&self.0).update(challenge).finalize());
        Zeroizing::new(std::array::from_fn(|at| key[at] ^ mask.as_bytes()[at]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tag_and_the_whole_entry_open_nothing_without_the_code_and_the_input() {
        let (code, other) = (blake3::hash(b"match"), blake3::hash(b"compress"));
        let call = Call::new(&code, b"packet");
        let entry = call.lock(b"rule 7");
        assert_eq!(*Call::new(&code, b"packet").unlock(&entry).unwrap(), b"rule 7");

        let guesses = [Call(call.tag()), Call::new(&code, b"packed"), Call::new(&other, b"packet")];
        assert!(guesses.iter().all(|guess| guess.unlock(&entry).is_err()));
        for known in [&entry.tag, &entry.challenge, &entry.locked_key] {
            assert!(ENVELOPE.open(known[..].try_into().unwrap(), &[], &entry.sealed).is_err());
        }
    }

    #[test]
    fn two_writers_agree_on_the_tag_and_on_nothing_else() {
        let call = Call::new(&blake3::hash(b"match"), b"packet");
        let (one, two) = (call.lock(b"rule 7"), call.lock(b"rule 7"));
        assert_eq!(one.tag, two.tag);
        assert!(call.unlock(&Entry { challenge: two.challenge, ..one.clone() }).is_err());
        assert!(call.unlock(&Entry { sealed: two.sealed, ..one }).is_err());
    }
}
