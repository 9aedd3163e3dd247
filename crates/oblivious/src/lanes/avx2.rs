//! [`Lanes`] in one AVX2 register.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Kernel, Lanes, Quad};

/// Proof that the processor has AVX2.
#[derive(Debug, Clone, Copy)]
pub struct Present(());

/// Only [`Present::run`] names this type, so its methods run only where there is AVX2.
#[derive(Clone, Copy)]
struct Avx2(__m256i);

impl Present {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2")]
        fn with_avx2<K: Kernel>(kernel: K) -> K::Output {
            kernel.run::<Avx2>()
        }
        // SAFETY: a `Present` exists only if the processor has AVX2.
        unsafe { with_avx2(kernel) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut mask: __m256i) -> __m256i {
    // SAFETY: the assembly is empty.
    unsafe {
        asm!("/* {0} */", inout(ymm_reg) mask, options(pure, nomem, nostack, preserves_flags))
    };
    mask
}

macro_rules! methods {
    ($($name:ident($a:ident $(, $b:ident)?) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $b: Self)?) -> Self {
            let $a = self.0;
            $(let $b = $b.0;)?
            // SAFETY: there is AVX2, and no pointer is involved.
            Self(unsafe { $body })
        }
    )*};
}

impl Lanes for Avx2 {
    methods! {
        and(a, b) = _mm256_and_si256(a, b);
        and_not(a, b) = _mm256_andnot_si256(b, a);
        or(a, b) = _mm256_or_si256(a, b);
        xor(a, b) = _mm256_xor_si256(a, b);
        add(a, b) = _mm256_add_epi64(a, b);
        sub(a, b) = _mm256_sub_epi64(a, b);
        shl(a, b) = _mm256_sllv_epi64(a, b);
        shr(a, b) = _mm256_srlv_epi64(a, b);
        float_add(a, b) = _mm256_castpd_si256(_mm256_add_pd(_mm256_castsi256_pd(a), _mm256_castsi256_pd(b)));
        float_mul(a, b) = _mm256_castpd_si256(_mm256_mul_pd(_mm256_castsi256_pd(a), _mm256_castsi256_pd(b)));
        less(a, b) = opaque(_mm256_cmpgt_epi64(b, a));
        equal(a, b) = opaque(_mm256_cmpeq_epi64(a, b));
        reversed(a) = _mm256_permute4x64_epi64::<0x1B>(a);
        swapped(a) = _mm256_shuffle_epi32::<0x4E>(a);
    }

    #[inline(always)]
    fn load(quad: Quad) -> Self {
        // SAFETY: both are 32 bytes, of which any value is valid.
        Self(unsafe { transmute::<Quad, __m256i>(quad) })
    }

    #[inline(always)]
    fn quad(self) -> Quad {
        // SAFETY: as for `load`.
        unsafe { transmute::<__m256i, Quad>(self.0) }
    }

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self::load(Quad([word; 4]))
    }

    #[inline(always)]
    fn halves(self, Self(b): Self) -> (Self, Self) {
        // SAFETY: there is AVX2.
        unsafe {
            (
                Self(_mm256_permute2x128_si256::<0x20>(self.0, b)),
                Self(_mm256_permute2x128_si256::<0x31>(self.0, b)),
            )
        }
    }

    #[inline(always)]
    fn pairs(self, Self(b): Self) -> (Self, Self) {
        // SAFETY: there is AVX2.
        unsafe { (Self(_mm256_unpacklo_epi64(self.0, b)), Self(_mm256_unpackhi_epi64(self.0, b))) }
    }
}
