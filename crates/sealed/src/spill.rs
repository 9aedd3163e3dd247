//! Seals the blocks that a process spills for itself when they do not fit in its memory.
//!
//! Each spill has a random key that never leaves the process's memory, and a block's nonce is its
//! number. The caller remembers how many blocks there are and where. So a block opens only at its
//! own position in its own spill, and none can be dropped unnoticed.

use bytes::Bytes;
use zeroize::Zeroizing;

use crate::cipher::{Cipher, TAG_LEN};
use crate::{Violation, random};

const MAGIC: &[u8; 8] = b"DAVYSPL1";
pub const BLOCK_OVERHEAD: usize = TAG_LEN;

pub struct SpillKey(Cipher);

impl SpillKey {
    pub fn generate() -> Self {
        Self(Cipher::new(&Zeroizing::new(random()), &random(), MAGIC, &[]))
    }

    /// Seals the next block. Blocks are numbered from zero.
    pub fn seal(&mut self, mut block: Vec<u8>) -> Vec<u8> {
        let tag = self.0.seal(&[], &mut block);
        block.extend_from_slice(tag.as_ref());
        block
    }

    pub fn open(&self, number: usize, block: Bytes) -> Result<Bytes, Violation> {
        let mut block = Vec::from(block);
        let opened = self.0.open_numbered(number as u64, &[], &mut block);
        let len = opened.ok_or(Violation::Forged("spill"))?.len();
        block.truncate(len);
        Ok(block.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_opens_only_unchanged_in_its_place_in_its_spill() {
        let (mut key, mut other) = (SpillKey::generate(), SpillKey::generate());
        let [a, b] = [b"a", b"b"].map(|block| Bytes::from(key.seal(block.to_vec())));
        assert_eq!(key.open(1, b.clone()).unwrap(), &b"b"[..]);
        assert_eq!(key.open(0, a.clone()).unwrap(), &b"a"[..]);
        assert!(key.open(0, b).is_err() && key.open(1, a.clone()).is_err());
        assert!(key.open(0, other.seal(b"a".to_vec()).into()).is_err());
        assert!(key.open(0, [&[a[0] ^ 1], &a[1..]].concat().into()).is_err());
    }
}
