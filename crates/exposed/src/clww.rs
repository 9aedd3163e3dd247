//! Order-preserving encryption, after Chenette, Lewi, Weis and Wu, "Practical Order-Revealing
//! Encryption with Limited Leakage" (FSE 2016), with AES-256 as the PRF.
//!
//! Each bit becomes one byte: the bit, plus a pad that the PRF draws from the bits before it. Two
//! values have the same pads up to their first differing bit, and there the larger has the larger
//! byte. So ciphertexts show the order and the place of that bit.
//!
//! The paper adds modulo a large number, and misorders a pair when the sum wraps. Here a pad is at
//! most 254, so no sum wraps. The price is more leakage: a ciphertext byte of 0 or 255 reveals its
//! bit, which happens to one byte in 255.

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes256, Block};

use crate::{Forged, Scheme};

const MAX_BITS: usize = u128::BITS as usize;

pub struct Clww(Aes256);

impl Clww {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(Aes256::new(key.into()))
    }
}

/// A plaintext has at most 16 bytes, and all plaintexts under one key must have the same length.
impl Scheme for Clww {
    fn encrypt(&mut self, plaintext: &[u8], out: &mut Vec<u8>) {
        let mut bytes = [0; 16];
        bytes[..plaintext.len()].copy_from_slice(plaintext);
        let (value, bits) = (u128::from_be_bytes(bytes), 8 * plaintext.len());
        // No pad depends on another, so AES can encrypt the blocks in parallel.
        let mut blocks: Vec<_> = (0..bits).map(|at| prefix(value, at)).collect();
        self.0.encrypt_blocks(&mut blocks);
        let digit = |(at, block)| pad(block) + u8::from(value & bit(at) != 0);
        out.extend(blocks.iter().enumerate().map(digit));
    }

    fn decrypt(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>, Forged> {
        if ciphertext.len() > MAX_BITS || !ciphertext.len().is_multiple_of(8) {
            return Err(Forged);
        }
        let mut value = 0;
        for (at, digit) in ciphertext.iter().enumerate() {
            let mut block = prefix(value, at);
            self.0.encrypt_block(&mut block);
            match digit.checked_sub(pad(&block)) {
                Some(0) => {}
                Some(1) => value |= bit(at),
                _ => return Err(Forged),
            }
        }
        Ok(value.to_be_bytes()[..ciphertext.len() / 8].to_vec())
    }
}

/// Returns the mask of bit `at`, counting from the most significant.
fn bit(at: usize) -> u128 {
    1 << (MAX_BITS - 1 - at)
}

/// Returns the PRF's input: the bits before `at`, then a one, then zeros. This encoding is
/// injective over prefixes of all lengths.
fn prefix(value: u128, at: usize) -> Block {
    (value & !(bit(at) - 1) | bit(at)).to_be_bytes().into()
}

fn pad(encrypted: &Block) -> u8 {
    (u128::from_le_bytes((*encrypted).into()) as u64 % 255) as u8
}
