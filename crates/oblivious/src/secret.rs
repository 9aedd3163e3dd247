//! Optimisation barriers that keep code constant-time, and the hooks by which memcheck tests that.
//!
//! [`mark`] tells memcheck that bytes are undefined. Memcheck then reports every branch and every
//! address that depends on them. Outside valgrind the request is a few instructions that change
//! nothing, so the binary that is checked is the one that is shipped.

#![allow(unsafe_code)]

/// Returns all ones if `holds`, behind a barrier so that the optimiser cannot turn it into a
/// branch.
#[inline(always)]
pub(crate) fn mask(holds: bool) -> u64 {
    opaque(u64::from(holds).wrapping_neg())
}

/// Returns `word`, and hides its value from the optimiser.
#[inline(always)]
pub(crate) fn opaque(mut word: u64) -> u64 {
    // SAFETY: the assembly is empty.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags))
    };
    word
}

/// Marks memory as secret, for memcheck.
pub fn mark<T>(secrets: &[T]) {
    request(MAKE_UNDEFINED, secrets);
}

/// Declassifies a word. This is the only way in which a secret may become a length.
pub(crate) fn reveal(word: u64) -> u64 {
    let held = std::hint::black_box([word]);
    request(MAKE_DEFINED, &held);
    std::hint::black_box(&held)[0]
}

const MAKE_UNDEFINED: u64 = 0x4D43_0001;
const MAKE_DEFINED: u64 = 0x4D43_0002;

#[cfg(target_arch = "x86_64")]
fn request<T>(code: u64, memory: &[T]) {
    let arguments = [code, memory.as_ptr() as u64, size_of_val(memory) as u64, 0, 0, 0];
    // SAFETY: the rotations add up to twice the register's width, and the exchange is with itself.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &arguments, inout("rdx") 0_u64 => _, options(nostack),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn request<T>(_: u64, _: &[T]) {}
