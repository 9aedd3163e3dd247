//! The interface of a deterministic encryption scheme.

/// Deterministic encryption of byte strings under one key.
pub trait Scheme {
    /// Appends the ciphertext to `out`.
    fn encrypt(&mut self, plaintext: &[u8], out: &mut Vec<u8>);

    /// Decrypts, and refuses any bytes that [`encrypt`](Self::encrypt) could not have produced.
    fn decrypt(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>, Forged>;
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a ciphertext of this column")]
pub struct Forged;
