//! [`Lanes`] for any processor.

use super::{Lanes, Quad};
use crate::secret::mask;

#[derive(Clone, Copy)]
pub struct Portable([u64; 4]);

macro_rules! methods {
    ($($name:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self(std::array::from_fn(|lane| {
                let ($a, $b) = (self.0[lane], other.0[lane]);
                $body
            }))
        }
    )*};
}

impl Lanes for Portable {
    methods! {
        and(a, b) = a & b;
        and_not(a, b) = a & !b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        add(a, b) = a.wrapping_add(b);
        sub(a, b) = a.wrapping_sub(b);
        shl(a, b) = a.wrapping_shl(b as u32) & mask(b < 64);
        shr(a, b) = a.wrapping_shr(b as u32) & mask(b < 64);
        float_add(a, b) = (f64::from_bits(a) + f64::from_bits(b)).to_bits();
        float_mul(a, b) = (f64::from_bits(a) * f64::from_bits(b)).to_bits();
        less(a, b) = mask((a as i64) < b as i64);
        equal(a, b) = mask(a == b);
    }

    fn load(quad: Quad) -> Self {
        Self(quad.0)
    }

    fn quad(self) -> Quad {
        Quad(self.0)
    }

    fn splat(word: u64) -> Self {
        Self([word; 4])
    }

    fn reversed(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([d, c, b, a])
    }

    fn swapped(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([b, a, d, c])
    }

    fn halves(self, Self([e, f, g, h]): Self) -> (Self, Self) {
        let [a, b, c, d] = self.0;
        (Self([a, b, e, f]), Self([c, d, g, h]))
    }

    fn pairs(self, Self([e, f, g, h]): Self) -> (Self, Self) {
        let [a, b, c, d] = self.0;
        (Self([a, e, c, g]), Self([b, f, d, h]))
    }
}
