//! The secure channel between an application and the result service's enclave.
//!
//! The enclave makes a key pair for the connection, and its evidence binds that to the
//! application's random id. The application answers with a signed letter that holds a fresh secret.
//! Both sides are then authenticated and have contributed randomness, so nothing recorded from one
//! connection can be replayed in another.

use davy_attest::VerifiedEnclave;
use davy_wire::Id;
use prost::Message;
use zeroize::Zeroizing;

use crate::cipher::Cipher;
use crate::grant::EnclaveKey;
use crate::keys::{OwnerId, RootSecret};
use crate::{Violation, letter, random};

const MAGIC: &[u8; 8] = b"DAVYSRV1";
const FORGED: Violation = Violation::Forged("message of the result service");

/// Each direction has its own key and counter, so no message can be replayed, reordered or
/// reflected.
pub struct Channel {
    sending: Cipher,
    receiving: Cipher,
}

impl Channel {
    /// Returns the application's end, and the greeting to send: magic, the application's key,
    /// letter.
    pub fn offer(
        application: &RootSecret,
        service: &VerifiedEnclave,
    ) -> Result<(Self, Vec<u8>), Violation> {
        let (from, to) = (application.owner(), service.public_key());
        let (secret, context) = (Zeroizing::new(random()), context(from, to, Id(*service.job())));
        let letter = letter::seal(application, to, &context, &*secret).ok_or(FORGED)?;
        let [sending, receiving] = ciphers(&secret, to);
        Ok((Self { sending, receiving }, [&MAGIC[..], &from.0, &letter].concat()))
    }

    /// Returns the enclave's end, and who signed the greeting. Consumes `key`, which serves once.
    pub fn accept(key: EnclaveKey, id: Id, greeting: &[u8]) -> Result<(Self, OwnerId), Violation> {
        let (from, letter) =
            greeting.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(FORGED)?;
        let from = OwnerId(*from);
        let secret = letter::open(from, &key.private, &context(from, key.public(), id), letter);
        let secret = secret.ok_or(FORGED)?;
        let [receiving, sending] = ciphers(secret[..].try_into().or(Err(FORGED))?, key.public());
        Ok((Self { sending, receiving }, from))
    }

    pub fn seal(&mut self, message: &impl Message) -> Vec<u8> {
        let mut sealed = message.encode_to_vec();
        let tag = self.sending.seal(&[], &mut sealed);
        sealed.extend_from_slice(tag.as_ref());
        sealed
    }

    pub fn open<M: Message + Default>(&mut self, mut sealed: Vec<u8>) -> Result<M, Violation> {
        M::decode(&*self.receiving.open(&[], &mut sealed).ok_or(FORGED)?).or(Err(FORGED))
    }
}

fn context(application: OwnerId, enclave: &[u8; 32], id: Id) -> Vec<u8> {
    [&MAGIC[..], &application.0, enclave, &id.0].concat()
}

/// Derives the ciphers for requests and for replies. The enclave's public key is the salt, so an
/// application that repeats its secret cannot make the enclave repeat a key and nonce.
fn ciphers(secret: &[u8; 32], enclave: &[u8; 32]) -> [Cipher; 2] {
    [&b"requests"[..], b"replies"].map(|way| Cipher::new(secret, enclave, MAGIC, way))
}

#[cfg(test)]
mod tests {
    use davy_attest::{CodeDigest, Collateral, Evidence, Measurement, Policy, Roots, Verifier};

    use super::*;
    use crate::random_id;

    fn offer(application: &RootSecret, key: &EnclaveKey, id: Id) -> (Channel, Vec<u8>) {
        let measurement = Measurement::simulated(CodeDigest([1; 32]), []);
        let evidence = Evidence::simulated(&measurement, key.public(), &id.0);
        let policy = Policy { simulated: vec![measurement], ..Policy::default() };
        let (verifier, pipe) =
            (Verifier { roots: &Roots::vendors(), now: 0 }, davy_attest::Channel::OwnChild);
        let service = verifier.verify(&evidence, &Collateral::None, &id.0, pipe, &policy);
        Channel::offer(application, &service.unwrap()).unwrap()
    }

    #[test]
    fn a_message_opens_once_and_only_at_the_other_end() {
        let (application, key, id) = (RootSecret::generate(), EnclaveKey::generate(), random_id());
        let (mut near, greeting) = offer(&application, &key, id);
        let (mut far, from) = Channel::accept(key, id, &greeting).unwrap();
        assert_eq!(from, application.owner());
        let sealed = near.seal(&7_u32);
        assert_eq!(far.open::<u32>(sealed.clone()), Ok(7));
        assert!(far.open::<u32>(sealed.clone()).is_err());
        assert!(near.open::<u32>(sealed).is_err());
    }

    #[test]
    fn a_greeting_serves_no_other_connection_and_no_other_name() {
        let (application, key, id) = (RootSecret::generate(), EnclaveKey::generate(), random_id());
        let (_, mut greeting) = offer(&application, &key, id);
        assert!(Channel::accept(EnclaveKey::generate(), id, &greeting).is_err());
        greeting[8..40].copy_from_slice(&RootSecret::generate().owner().0);
        assert!(Channel::accept(key, id, &greeting).is_err());
    }
}
