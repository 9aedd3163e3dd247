//! Makes a guest's memory count against the heap's cap, although it is mapped outside the heap.

#![allow(unsafe_code)]

const BLOCK_LEN: usize = 1 << 20;

/// Heap blocks that are allocated but never used, so they take up the cap and no physical pages.
#[derive(Default)]
pub(crate) struct HeapReservation(Vec<Vec<u8>>);

impl HeapReservation {
    pub fn grow_to(&mut self, len: usize) {
        while self.0.len() * BLOCK_LEN < len {
            let mut block = Vec::with_capacity(BLOCK_LEN);
            release(&mut block);
            self.0.push(block);
        }
    }
}

#[cfg(target_os = "linux")]
fn release(block: &mut Vec<u8>) {
    /// An upper bound on the size of a page.
    const PAGE_LEN: usize = 64 << 10;
    let skipped = block.as_ptr().align_offset(PAGE_LEN);
    let unused = &mut block.spare_capacity_mut()[skipped..];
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
