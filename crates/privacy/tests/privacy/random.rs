//! Seeded keys, and seeded choices for making tables.

use blake3::{Hasher, OutputReader};
use davy_privacy::Draws;

/// Returns the draws of a job whose key is made from `seed`.
pub fn draws(seed: u64) -> Draws {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    Draws::new(&key)
}

pub struct Random(OutputReader);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Hasher::new().update(&seed.to_le_bytes()).finalize_xof())
    }

    pub fn below(&mut self, end: usize) -> usize {
        let mut bytes = [0; 8];
        self.0.fill(&mut bytes);
        (u64::from_le_bytes(bytes) % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }
}
