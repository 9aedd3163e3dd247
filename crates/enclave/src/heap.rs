//! The global allocator, which enforces the enclave's memory cap.
//!
//! Under the default cap, blocks come from mimalloc, whose threads do not contend for a lock, and
//! the bytes in use are counted.
//!
//! Under a cap that a job sets, every block lies in a region that was reserved once, so the cap
//! also covers fragmentation. TLSF manages the region, because it coalesces free neighbours at
//! once: mimalloc, confined to a region, failed with over half of it free. Small blocks, which are
//! the most frequent, still come from mimalloc, in one arena of a fixed size.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::{io, time::Duration};

use libmimalloc_sys as mi;
use mimalloc::MiMalloc;

/// The most bytes in a small block.
const SMALL: usize = 1 << 10;
/// The smallest arena that mimalloc accepts. A heap too small to spare one has only one worker.
const ARENA_LEN: usize = 32 << 20;
/// A thread adds to the shared count only in steps of this many bytes.
const COUNT_STEP: isize = 1 << 20;

type Tlsf = rlsf::Tlsf<'static, u64, u32, 40, 32>;

pub struct Heap;

struct Capped {
    region: Range<usize>,
    /// The address of mimalloc's heap for small blocks, or zero if there is none.
    small_heap: usize,
}

static CAPPED: OnceLock<Capped> = OnceLock::new();
static BLOCKS: Mutex<Tlsf> = Mutex::new(Tlsf::new());
static WATCHER: OnceLock<Thread> = OnceLock::new();
static EXHAUSTED: AtomicBool = AtomicBool::new(false);
static IN_USE: AtomicIsize = AtomicIsize::new(0);
static MOST_IN_USE: AtomicIsize = AtomicIsize::new(isize::MAX);

thread_local! {
    static NOT_YET_COUNTED: Cell<isize> = const { Cell::new(0) };
}

/// Starts a thread that calls `report` and ends the process if the heap runs out. Call this once,
/// and then either [`count`] or [`reserve`].
pub fn watch(report: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let watcher = thread::Builder::new().spawn(move || {
        while !EXHAUSTED.load(Acquire) {
            thread::park();
        }
        report();
        // SAFETY: `_exit` takes no pointer. It skips exit handlers, which might allocate.
        unsafe { libc::_exit(1) }
    })?;
    WATCHER.get_or_init(|| watcher.thread().clone());
    Ok(())
}

/// Caps the bytes in use at about `len`, by counting them.
pub fn count(len: usize) -> io::Result<()> {
    MOST_IN_USE.store(len.try_into().unwrap_or(isize::MAX), Relaxed);
    Ok(())
}

/// Caps the heap at exactly `len` bytes, by reserving a region for all later blocks.
pub fn reserve(len: usize) -> io::Result<()> {
    let small_heap = if len >= 5 * ARENA_LEN { reserve_arena() } else { 0 };
    let len = if small_heap == 0 { len } else { len - ARENA_LEN };

    let (access, private) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping, which is handed to TLSF alone and never unmapped.
    let start = unsafe {
        let start = libc::mmap(null_mut(), len, access, private | libc::MAP_NORESERVE, -1, 0);
        let region = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let region = region.ok_or_else(io::Error::last_os_error)?;
        blocks().insert_free_block_ptr(NonNull::slice_from_raw_parts(region, len));
        start as usize
    };
    CAPPED.get_or_init(|| Capped { region: start..start + len, small_heap });
    Ok(())
}

fn reserve_arena() -> usize {
    let mut arena = null_mut();
    // SAFETY: `arena` is written only on success, and is then live for good.
    unsafe {
        match mi::mi_reserve_os_memory_ex(ARENA_LEN, false, false, true, &raw mut arena) {
            0 => mi::mi_heap_new_in_arena(arena) as usize,
            _ => 0,
        }
    }
}

fn blocks() -> MutexGuard<'static, Tlsf> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Capped {
    fn allocate(&self, layout: Layout) -> *mut u8 {
        if layout.size() <= SMALL && self.small_heap != 0 {
            // SAFETY: the heap is live, and any thread may use it.
            let block = unsafe {
                mi::mi_heap_malloc_aligned(self.small_heap as _, layout.size(), layout.align())
            };
            if !block.is_null() {
                return block.cast();
            }
        }
        let block = blocks().allocate(layout);
        block.map_or_else(
            || {
                out_of_memory(layout.size());
                // SAFETY: the layout is one that `Heap` was given.
                unsafe { MiMalloc.alloc(layout) }
            },
            NonNull::as_ptr,
        )
    }
}

/// Counts `more` bytes as allocated, or as freed if `more` is negative.
#[inline]
fn account(more: isize) {
    let own = NOT_YET_COUNTED.get().saturating_add(more);
    if (-COUNT_STEP..COUNT_STEP).contains(&own) {
        return NOT_YET_COUNTED.set(own);
    }
    NOT_YET_COUNTED.set(0);
    if IN_USE.fetch_add(own, Relaxed).saturating_add(own) > MOST_IN_USE.load(Relaxed) && more > 0 {
        out_of_memory(more as usize);
    }
}

/// Wakes the watcher, which reports the failure and ends the process.
///
/// Returning null would make Rust abort, and the owner would not learn why. So the caller blocks
/// here, unless its request is small: then it goes on, because it may hold the lock on the stream
/// that the report needs.
#[cold]
fn out_of_memory(wanted: usize) {
    EXHAUSTED.store(true, Release);
    WATCHER.get().inspect(|watcher| watcher.unpark());
    if wanted > SMALL {
        loop {
            thread::sleep(Duration::from_secs(60));
        }
    }
}

fn in_region(block: *mut u8) -> Option<NonNull<u8>> {
    NonNull::new(block)
        .filter(|_| CAPPED.get().is_some_and(|capped| capped.region.contains(&block.addr())))
}

// SAFETY: a block has the size and alignment asked for, and goes back to the allocator that gave it:
// TLSF if it lies in the region, and otherwise mimalloc, which frees those of any of its heaps.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match CAPPED.get() {
            // SAFETY: as above.
            None => unsafe {
                account(layout.size() as isize);
                MiMalloc.alloc(layout)
            },
            Some(capped) => capped.allocate(layout),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            let Some(capped) = CAPPED.get() else {
                account(layout.size() as isize);
                return MiMalloc.alloc_zeroed(layout);
            };
            let block = NonNull::new(capped.allocate(layout));
            block
                .inspect(|block| block.write_bytes(0, layout.size()))
                .map_or(null_mut(), NonNull::as_ptr)
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, len: usize) -> *mut u8 {
        // SAFETY: as above. The caller vouches for the new layout, and a move that fails changes nothing.
        unsafe {
            let Some(capped) = CAPPED.get() else {
                account(len as isize - old.size() as isize);
                return MiMalloc.realloc(block, old, len);
            };
            let new = Layout::from_size_align_unchecked(len, old.align());
            if let Some(resized) =
                in_region(block).and_then(|block| blocks().reallocate(block, new))
            {
                return resized.as_ptr();
            }
            let Some(moved) = NonNull::new(capped.allocate(new)) else { return null_mut() };
            moved.as_ptr().copy_from_nonoverlapping(block, len.min(old.size()));
            self.dealloc(block, old);
            moved.as_ptr()
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            match in_region(block) {
                Some(block) => blocks().deallocate(block, layout.align()),
                None => {
                    account(-(layout.size() as isize));
                    mi::mi_free(block.cast())
                }
            }
        }
    }
}
