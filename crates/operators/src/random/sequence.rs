//! The values of one draw in one partition.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use datafusion_common::{Result, internal_err};
use davy_functions::murmur3;
use davy_sealed::keys::JobKey;
use rand_mt::Mt;

use super::{Draw, DrawKind, Seed};

pub struct Sequence {
    bits: Bits,
    /// The unused value of the latest pair, since normal values are made in pairs.
    spare: Option<f64>,
    next_id: i64,
}

enum Bits {
    /// Spark's generator for numbers: Marsaglia's xorshift.
    XorShift(u64),
    /// Spark's generator for UUIDs.
    Twister(Box<Mt>),
    Keyed(Box<BufReader<blake3::OutputReader>>),
}

impl Sequence {
    pub fn new(draw: &Draw, partition: u32, job: Option<&JobKey>) -> Result<Self> {
        let keyed = |key: &[u8; 32], id: u64| {
            let mut hasher = blake3::Hasher::new_keyed(key);
            hasher.update(&id.to_le_bytes()).update(&partition.to_le_bytes());
            Bits::Keyed(BufReader::new(hasher.finalize_xof()).into())
        };
        let bits = match (&draw.seed, job) {
            (Seed::Given(seed), _) => Bits::sparks(draw.kind, seed.wrapping_add(partition.into())),
            (Seed::Secret(key), _) => keyed(key, 0),
            (Seed::Job, Some(job)) => keyed(&job.draw_key(), draw.id),
            (Seed::Job, None) => return internal_err!("only an enclave has a job's key"),
        };
        Ok(Self { bits, spare: None, next_id: i64::from(partition) << 33 })
    }

    pub fn take(&mut self, kind: DrawKind, count: usize) -> ArrayRef {
        let each = 0..count;
        match kind {
            DrawKind::Uniform => {
                Arc::new(Float64Array::from_iter_values(each.map(|_| self.uniform())))
            }
            DrawKind::Normal => {
                Arc::new(Float64Array::from_iter_values(each.map(|_| self.normal())))
            }
            DrawKind::Uuid => {
                Arc::new(StringViewArray::from_iter_values(each.map(|_| self.uuid())))
            }
            DrawKind::Id => {
                let first = self.next_id;
                self.next_id += count as i64;
                Arc::new(Int64Array::from_iter_values(first..self.next_id))
            }
        }
    }

    /// Draws a double of 53 random bits, as Java does.
    fn uniform(&mut self) -> f64 {
        let [high, low] = [26, 27].map(|len| u64::from(self.bits.next() & ((1 << len) - 1)));
        (high << 27 | low) as f64 / (1_u64 << 53) as f64
    }

    /// Draws a normal value by Marsaglia's polar method. `libm` has the logarithm that Java uses on
    /// every platform.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare.take() {
            return spare;
        }
        loop {
            let [x, y] = [(); 2].map(|()| 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                self.spare = Some(y * scale);
                return x * scale;
            }
        }
    }

    fn uuid(&mut self) -> String {
        let bits = (0..4).fold(0, |bits, _| bits << 32 | u128::from(self.bits.next()));
        uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string()
    }
}

impl Bits {
    fn sparks(kind: DrawKind, seed: i64) -> Self {
        if kind == DrawKind::Uuid {
            return Self::Twister(Mt::new_with_key([(seed >> 32) as u32, seed as u32]).into());
        }
        // Spark spreads the seed's bits by Scala's hash of an array.
        let low = murmur3(&seed.to_be_bytes(), 0x3c07_4a61);
        let high = murmur3(&seed.to_be_bytes(), low);
        Self::XorShift((high as u64) << 32 | u64::from(low as u32))
    }

    fn next(&mut self) -> u32 {
        match self {
            Self::XorShift(state) => {
                *state ^= *state << 21;
                *state ^= *state >> 35;
                *state ^= *state << 4;
                *state as u32
            }
            Self::Twister(twister) => twister.next_u32(),
            Self::Keyed(stream) => {
                let mut word = [0; 4];
                stream.read_exact(&mut word).expect("the hash's output has no end");
                u32::from_le_bytes(word)
            }
        }
    }
}
