//! The numbers that make slots, marks and random draws unique.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

/// Numbers one query's slots from 1, so that its plan does not depend on what came before it.
#[derive(Default)]
pub struct Numbering(u64);

thread_local! {
    /// The last number of the [`Numbering`] that is in force.
    static LAST: Cell<Option<u64>> = const { Cell::new(None) };
}

impl Numbering {
    /// Runs `work` under this numbering. The relations that it makes must not be combined with any
    /// made under another, since their slots could collide.
    pub fn during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        struct Restore<'a>(&'a mut u64, Option<u64>);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                *self.0 = LAST.replace(self.1).unwrap_or(*self.0);
            }
        }
        let before = LAST.replace(Some(self.0));
        let _even_after_a_panic = Restore(&mut self.0, before);
        work()
    }

    /// Returns whether a numbering is in force, as it is for a plan that must be the same in
    /// several homes.
    pub(crate) fn is_in_force() -> bool {
        LAST.get().is_some()
    }

    /// Wraps `work` so that it continues this thread's numbering on whichever thread it runs.
    pub fn carried_into<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
        // This thread skips the numbers that the other may take.
        let last = LAST.replace(LAST.get().map(|last| last + (1 << 32)));
        move || match last {
            Some(last) => Self(last).during(work),
            None => work(),
        }
    }
}

/// Returns a number that has not been given out before.
pub fn fresh() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    LAST.set(LAST.get().map(|last| last + 1));
    LAST.get().unwrap_or_else(|| NEXT.fetch_add(1, Ordering::Relaxed))
}
