//! Has a guest's memory count against a cap on the heap, though it is mapped outside of it.

#![allow(unsafe_code)]

const PIECE_LEN: usize = 1 << 20;

/// Blocks of the heap that nobody else can have, and that take up no pages.
#[derive(Default)]
pub(crate) struct Ballast(Vec<Vec<u8>>);

impl Ballast {
    pub fn grow_to(&mut self, len: usize) {
        while self.0.len() * PIECE_LEN < len {
            let mut piece = Vec::with_capacity(PIECE_LEN);
            release(&mut piece);
            self.0.push(piece);
        }
    }
}

#[cfg(target_os = "linux")]
fn release(piece: &mut Vec<u8>) {
    /// No page is larger.
    const PAGE_LEN: usize = 64 << 10;
    let skipped = piece.as_ptr().align_offset(PAGE_LEN);
    let unused = &mut piece.spare_capacity_mut()[skipped..];
    // SAFETY: these are whole pages of a block that we own and will never read.
    unsafe {
        libc::madvise(
            unused.as_mut_ptr().cast(),
            unused.len() / PAGE_LEN * PAGE_LEN,
            libc::MADV_DONTNEED,
        );
    }
}

#[cfg(not(target_os = "linux"))]
fn release(_: &mut Vec<u8>) {}
