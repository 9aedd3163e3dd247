//! Constant-time operations on vectors of four words, and the threads that run them.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

/// One word of each of four rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, align(32))]
pub struct Quad(pub [u64; 4]);

/// A vector of four words. A comparison gives a mask, all ones or all zeros, behind an optimisation
/// barrier. Without the barrier the compiler could turn `a & mask` into a jump or a masked store.
pub trait Lanes: Copy {
    fn load(quad: Quad) -> Self;
    fn quad(self) -> Quad;
    fn splat(word: u64) -> Self;

    fn and(self, other: Self) -> Self;
    fn and_not(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    /// Shifts left. In either direction, a shift by 64 or more gives zero.
    fn shl(self, by: Self) -> Self;
    fn shr(self, by: Self) -> Self;
    fn float_add(self, other: Self) -> Self;
    fn float_mul(self, other: Self) -> Self;
    fn less(self, other: Self) -> Self;
    fn equal(self, other: Self) -> Self;

    /// Permutes `abcd` to `dcba`.
    fn reversed(self) -> Self;
    /// Permutes `abcd` to `badc`.
    fn swapped(self) -> Self;
    /// Permutes `abcd, efgh` to `abef, cdgh`, and back.
    fn halves(self, other: Self) -> (Self, Self);
    /// Permutes `abcd, efgh` to `aecg, bfdh`, and back.
    fn pairs(self, other: Self) -> (Self, Self);

    /// Compares like `less`, but as unsigned.
    #[inline(always)]
    fn below(self, other: Self) -> Self {
        let sign = Self::splat(1 << 63);
        self.xor(sign).less(other.xor(sign))
    }

    #[inline(always)]
    fn choose(self, yes: Self, no: Self) -> Self {
        no.xor(yes.xor(no).and(self))
    }
}

/// A loop that is written once for any [`Lanes`]. Its `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;

    fn run<L: Lanes>(self) -> Self::Output;
}

/// The instructions and the threads that a kernel may use.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    threads: usize,
    #[cfg(target_arch = "x86_64")]
    avx2: Option<avx2::Present>,
}

impl Machine {
    pub fn new(threads: usize) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx2: avx2::Present::detect(),
            ..Self::portable(threads)
        }
    }

    pub fn portable(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            #[cfg(target_arch = "x86_64")]
            avx2: None,
        }
    }

    pub(crate) fn threads(self) -> usize {
        self.threads
    }

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.avx2 {
            return avx2.run(kernel);
        }
        kernel.run::<portable::Portable>()
    }

    /// Runs `work` on each of `parts`, dividing the threads among them. `quads` is their total
    /// size.
    pub(crate) fn each<T: Send>(
        self,
        quads: usize,
        parts: &mut [T],
        work: &(impl Fn(Self, &mut T) + Sync),
    ) {
        const WORTH_A_THREAD: usize = 1 << 14;
        if self.threads == 1 || quads < WORTH_A_THREAD || parts.len() < 2 {
            return parts.iter_mut().for_each(|part| work(self, part));
        }
        let (first, second) = parts.split_at_mut(parts.len() / 2);
        let half = |threads| Self { threads, ..self };
        std::thread::scope(|scope| {
            scope.spawn(|| half(self.threads / 2).each(quads / 2, first, work));
            half(self.threads.div_ceil(2)).each(quads / 2, second, work);
        });
    }
}
