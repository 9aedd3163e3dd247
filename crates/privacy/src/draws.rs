//! A job's randomness: keyed BLAKE3 of what each draw is for.

use blake3::{Hasher, OutputReader};
use zeroize::Zeroizing;

const NOISE: u8 = 0;
const RANK: u8 = 1;

/// The source of all of one job's draws. Whoever has its key can take the noise off.
pub struct Draws(Zeroizing<Hasher>);

/// An endless supply of random bits, for one draw of noise.
pub struct Stream {
    source: OutputReader,
    /// One block of the source, which takes no longer to make than a part of one.
    block: Zeroizing<[[u8; 16]; 4]>,
    drawn: usize,
}

impl Draws {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(Hasher::new_keyed(key).into())
    }

    /// Returns the bits for the noise of one quantity of one group.
    pub fn noise(&self, quantity: usize, group: &[u8]) -> Stream {
        let mut hasher = self.0.clone();
        hasher.update(&[NOISE]).update(&(quantity as u64).to_le_bytes()).update(group);
        Stream { source: hasher.finalize_xof(), block: Zeroizing::default(), drawn: 0 }
    }

    /// Returns a group's place in one unit's own random order of all groups.
    pub fn rank(&mut self, unit: &[u8], group: &[u8]) -> [u8; 32] {
        let len = (unit.len() as u64).to_le_bytes();
        let rank = self.0.update(&[RANK]).update(&len).update(unit).update(group).finalize();
        self.0.reset();
        rank.into()
    }
}

impl Stream {
    /// Draws from `0..end`, each number as likely as any other. `end` must not be 0.
    pub(crate) fn below(&mut self, end: u128) -> u128 {
        let mask = u128::MAX.checked_shr((end - 1).leading_zeros()).unwrap_or(0);
        loop {
            let at = self.drawn % self.block.len();
            if at == 0 {
                self.source.fill(self.block.as_flattened_mut());
            }
            self.drawn += 1;
            let drawn = u128::from_le_bytes(self.block[at]) & mask;
            if drawn < end {
                return drawn;
            }
        }
    }

    /// Returns true with a probability of exactly `numerator / denominator`.
    pub(crate) fn chance(&mut self, numerator: u128, denominator: u128) -> bool {
        self.below(denominator) < numerator
    }
}
