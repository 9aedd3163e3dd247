//! Seals users' compiled code. Each job that may run a program names it by its digest.

use davy_wire::ObjectName;
use prost::Message;
use zeroize::Zeroizing;

use crate::Violation;
use crate::cipher::Envelope;
use crate::keys::FileKey;

const ENVELOPE: Envelope = Envelope { name: "code", magic: b"DAVYCOD1" };
/// A program is padded to a multiple of this, which is all that the host learns of its size.
const PAD_TO: usize = 64 << 10;

/// The WebAssembly of a module, or of the Python interpreter.
pub struct Wasm {
    pub bytes: Vec<u8>,
    pub digest: crate::Digest,
}

impl std::fmt::Debug for Wasm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Wasm({})", self.digest)
    }
}

/// A program's location, and a commitment to its code. Its key comes in the grant, like a file's.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct CodeRef {
    #[prost(string, tag = "1")]
    object: String,
    #[prost(uint64, tag = "2")]
    pub sealed_len: u64,
    #[prost(uint64, tag = "3")]
    len: u64,
    #[prost(bytes, tag = "4")]
    digest: Vec<u8>,
    /// Whether the program was compiled with explicit bounds checks.
    #[prost(bool, tag = "5")]
    pub checked: bool,
}

/// Permission to run one program, which [`Granted::permit`](crate::grant::Granted::permit) gives.
pub struct Permit {
    pub(crate) code: CodeRef,
    pub(crate) object: ObjectName,
    pub(crate) key: FileKey,
}

/// Native code whose digest is in a job that the enclave's only owner granted.
pub struct GrantedCode(Zeroizing<Vec<u8>>);

impl CodeRef {
    /// Seals native code. Returns its reference, and the bytes to store as `object`.
    pub fn seal(
        mut native: Vec<u8>,
        checked: bool,
        object: &ObjectName,
        key: &FileKey,
    ) -> (Self, Vec<u8>) {
        let (len, digest) = (native.len(), blake3::hash(&native).as_bytes().to_vec());
        native.resize(len.next_multiple_of(PAD_TO), 0);
        let sealed = ENVELOPE.seal(&key.0, object.as_str().as_bytes(), &native);
        let (object, sealed_len) = (object.to_string(), sealed.len() as u64);
        (Self { object, sealed_len, len: len as u64, digest, checked }, sealed)
    }

    pub fn object(&self) -> Option<ObjectName> {
        self.object.parse().ok()
    }

    /// Returns whether both name the same native code, wherever each is stored.
    pub fn same_program(&self, other: &Self) -> bool {
        (&self.digest, self.checked) == (&other.digest, other.checked)
    }
}

impl Permit {
    pub fn code(&self) -> &CodeRef {
        &self.code
    }

    pub fn object(&self) -> &ObjectName {
        &self.object
    }

    /// Decrypts the program, and checks it against the digest in the job.
    pub fn open(&self, sealed: &[u8]) -> Result<GrantedCode, Violation> {
        let mut native = ENVELOPE.open(&self.key.0, self.object.as_str().as_bytes(), sealed)?;
        native.truncate(self.code.len as usize);
        let named = blake3::hash(&native) == self.code.digest[..];
        named.then_some(GrantedCode(native)).ok_or(ENVELOPE.forged())
    }
}

impl GrantedCode {
    pub fn native(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_the_holder_of_its_key_cannot_change_granted_code() {
        let (object, key) = (ObjectName::from(crate::random_id()), FileKey::generate());
        let (code, sealed) = CodeRef::seal(b"granted".to_vec(), false, &object, &key);
        let (_, other) = CodeRef::seal(b"another".to_vec(), false, &object, &key);
        let permit = Permit { code, object, key };
        assert_eq!(permit.open(&sealed).unwrap().native(), b"granted");
        assert!(permit.open(&other).is_err());
    }
}
