//! A message that an owner signs and encrypts to one public key, as grants and invitations are.
//!
//! The bytes are: signature, HPKE's encapsulated key, ciphertext. The context is both signed and
//! bound into HPKE, so that one owner cannot pass off another's ciphertext as its own.

use hpke::{Deserializable, OpModeR, OpModeS, Serializable};
use zeroize::Zeroizing;

use crate::keys::{OwnerId, RootSecret};

pub type Kem = hpke::kem::X25519HkdfSha256;
pub type PrivateKey = <Kem as hpke::Kem>::PrivateKey;
type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

/// None if nothing can be encrypted to that key.
pub fn seal(from: &RootSecret, to: &[u8; 32], context: &[u8], plaintext: &[u8]) -> Option<Vec<u8>> {
    let to = Deserializable::from_bytes(to).ok()?;
    let (encapsulated, ciphertext) =
        hpke::single_shot_seal::<Aead, Kdf, Kem>(&OpModeS::Base, &to, context, plaintext, &[])
            .ok()?;
    let body = [&encapsulated.to_bytes()[..], &ciphertext].concat();
    let signature = from.signing_key().sign(&[context, &body].concat());
    Some([signature.as_ref(), &body].concat())
}

/// Nothing is decrypted before the signature has been checked.
pub fn open(
    from: OwnerId,
    to: &PrivateKey,
    context: &[u8],
    letter: &[u8],
) -> Option<Zeroizing<Vec<u8>>> {
    let (signature, body) = letter.split_first_chunk::<64>()?;
    if !from.signed(&[context, body].concat(), signature) {
        return None;
    }
    let (encapsulated, ciphertext) = body.split_first_chunk::<32>()?;
    let encapsulated = Deserializable::from_bytes(encapsulated).ok()?;
    hpke::single_shot_open::<Aead, Kdf, Kem>(
        &OpModeR::Base,
        to,
        &encapsulated,
        context,
        ciphertext,
        &[],
    )
    .ok()
    .map(Zeroizing::new)
}
