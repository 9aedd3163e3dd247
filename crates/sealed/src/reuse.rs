//! Message-locked encryption of kept results: only someone who could compute a result can derive
//! its name and its key.
//!
//! ```text
//! a plan, and the keys of the files that it reads ─┬─ Computation ─┬─ with a writer: the tag
//! a function, and an owner's root secret ──────────┘               └─ the key of the entry
//! ```
//!
//! A colleague who may read a table can derive these keys too, so each entry is also signed.

use davy_wire::{Id, Malformed};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::cipher::Envelope;
use crate::keys::{OwnerId, RootSecret, derive};
use crate::manifest::FileEntry;
use crate::{Digest, Violation};

const ENVELOPE: Envelope = Envelope { name: "kept result", magic: b"DAVYKPT1" };
const PAD_TO: usize = 4 << 10;
const SIGNATURE_LEN: usize = 64;

/// A hash chain over files' keys and contents. It is as secret as those keys.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct Files([u8; 32]);

/// The secret that identifies one plan or function together with its inputs.
#[derive(Clone, Zeroize, ZeroizeOnDrop)]
pub struct Computation([u8; 32]);

impl Files {
    /// Extends the chain by one file. The file's hash is included, as a key does not fix the
    /// contents.
    pub fn and(&self, file: &FileEntry) -> Result<Self, Malformed> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("davy 1 list of files"));
        hasher.update(&self.0).update(&file.key()?.0).update(file.file()?.root.as_bytes());
        Ok(Self(hasher.finalize().into()))
    }

    fn is_empty(&self) -> bool {
        self.0 == [0; 32]
    }
}

impl Computation {
    /// Derives the secret from a plan and the files of each of its scans. Returns `None` if there
    /// are no files, because anyone could then derive it.
    pub fn on_files(work: &Digest, inputs: &[Files]) -> Option<Self> {
        let mut all = Zeroizing::new(Vec::with_capacity(inputs.len() * 32));
        inputs.iter().for_each(|files| all.extend_from_slice(&files.0));
        let is_secret = !inputs.iter().all(Files::is_empty);
        is_secret.then(|| Self(derive(&all, b"computation on files", work.as_bytes())))
    }

    /// Derives the secret from an owner's, for work whose inputs have no keys, such as a
    /// function's.
    pub fn from_owner(work: &Digest, owner: &RootSecret) -> Self {
        Self(derive(&owner.0, b"computation of an owner", work.as_bytes()))
    }

    /// Derives the entry's name. Each writer has its own, so that none overwrites another's entry.
    pub fn tag(&self, writer: OwnerId) -> Id {
        Id(*derive(&self.0, b"tag", &writer.0).first_chunk().expect("16 of 32 bytes"))
    }

    /// Signs and then encrypts. The plaintext is: signature, length, result, padding. The signature
    /// is inside so that the host cannot identify the writer by trying public keys against it.
    pub fn seal(&self, writer: &RootSecret, result: &[u8]) -> Vec<u8> {
        let signature = writer.signing_key().sign(&self.statement(result));
        let len = (SIGNATURE_LEN + 8 + result.len()).next_multiple_of(PAD_TO);
        let mut plaintext = Zeroizing::new(Vec::with_capacity(len));
        for part in [signature.as_ref(), &(result.len() as u64).to_le_bytes(), result] {
            plaintext.extend_from_slice(part);
        }
        plaintext.resize(len, 0);
        ENVELOPE.seal(&self.0, &[], &plaintext)
    }

    pub fn open(&self, writer: OwnerId, sealed: &[u8]) -> Result<Vec<u8>, Violation> {
        let plaintext = ENVELOPE.open(&self.0, &[], sealed)?;
        let signed = || {
            let (signature, rest) = plaintext.split_first_chunk::<SIGNATURE_LEN>()?;
            let (len, rest) = rest.split_first_chunk()?;
            let result = rest.get(..usize::try_from(u64::from_le_bytes(*len)).ok()?)?;
            writer.signed(&self.statement(result), signature).then(|| result.to_vec())
        };
        signed().ok_or(ENVELOPE.forged())
    }

    /// Returns the message to sign. It binds the result to this computation, or else a colleague
    /// could move a signed result to another query.
    fn statement(&self, result: &[u8]) -> Vec<u8> {
        let name = derive(&self.0, b"statement", &[]);
        [&ENVELOPE.magic[..], &name, blake3::hash(result).as_bytes()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunks::FileRef;
    use crate::keys::FileKey;

    /// Returns a file with the same public facts each time, under a new key.
    fn files() -> Files {
        let file = FileRef { name: "a".parse().unwrap(), size: 1, root: blake3::hash(b"") };
        Files::default().and(&FileEntry::new(&file, &FileKey::generate(), 1, vec![])).unwrap()
    }

    fn computation(work: &[u8], files: &Files) -> Computation {
        Computation::on_files(&blake3::hash(work), std::slice::from_ref(files)).unwrap()
    }

    #[test]
    fn an_entry_opens_only_with_its_plan_and_its_files_keys() {
        let (writer, input) = (RootSecret::generate(), files());
        let right = computation(b"sum", &input);
        let sealed = right.seal(&writer, b"42");
        assert_eq!(computation(b"sum", &input).open(writer.owner(), &sealed).unwrap(), b"42");
        for wrong in [computation(b"max", &input), computation(b"sum", &files())] {
            assert_ne!(wrong.tag(writer.owner()), right.tag(writer.owner()));
            assert!(wrong.open(writer.owner(), &sealed).is_err());
        }
    }

    #[test]
    fn tables_without_files_give_no_key() {
        assert!(Computation::on_files(&blake3::hash(b"sum"), &[Files::default()]).is_none());
    }

    #[test]
    fn a_colleague_can_neither_write_nor_move_the_owners_entry() {
        let (owner, colleague, input) = (RootSecret::generate(), RootSecret::generate(), files());
        let (sum, max) = (computation(b"sum", &input), computation(b"max", &input));
        assert!(sum.open(owner.owner(), &sum.seal(&colleague, b"0")).is_err());

        let signed = ENVELOPE.open(&max.0, &[], &max.seal(&owner, b"7")).unwrap();
        assert!(sum.open(owner.owner(), &ENVELOPE.seal(&sum.0, &[], &signed)).is_err());
    }
}
