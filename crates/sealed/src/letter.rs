//! A *letter*: a message that is encrypted to one public key with HPKE, and then signed with
//! Ed25519. Grants and invitations are letters.
//!
//! The bytes are: signature, HPKE's encapsulated key, ciphertext. The context names the sender, and
//! is both signed and used as HPKE's info. So an owner who re-signs another's ciphertext gets a
//! letter that does not decrypt.

use hpke::{Deserializable, OpModeR, OpModeS, Serializable};
use zeroize::Zeroizing;

use crate::keys::{OwnerId, RootSecret};

pub type Kem = hpke::kem::X25519HkdfSha256;
pub type PrivateKey = <Kem as hpke::Kem>::PrivateKey;
type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

/// Encrypts and then signs. Returns `None` if `to` is not a usable X25519 key.
pub fn seal(from: &RootSecret, to: &[u8; 32], context: &[u8], plaintext: &[u8]) -> Option<Vec<u8>> {
    let body = encrypt(to, context, plaintext)?;
    let signature = from.signing_key().sign(&[context, &body].concat());
    Some([signature.as_ref(), &body].concat())
}

/// Verifies the signature, and only then decrypts. Returns `None` if either step fails.
pub fn open(
    from: OwnerId,
    to: &PrivateKey,
    context: &[u8],
    letter: &[u8],
) -> Option<Zeroizing<Vec<u8>>> {
    let (signature, body) = letter.split_first_chunk::<64>()?;
    from.signed(&[context, body].concat(), signature).then(|| decrypt(to, context, body))?
}

/// Encrypts without signing. The caller must sign whatever holds the result.
pub fn encrypt(to: &[u8; 32], context: &[u8], plaintext: &[u8]) -> Option<Vec<u8>> {
    let to = Deserializable::from_bytes(to).ok()?;
    let (encapsulated, ciphertext) =
        hpke::single_shot_seal::<Aead, Kdf, Kem>(&OpModeS::Base, &to, context, plaintext, &[])
            .ok()?;
    Some([&encapsulated.to_bytes()[..], &ciphertext].concat())
}

pub fn decrypt(to: &PrivateKey, context: &[u8], body: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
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
