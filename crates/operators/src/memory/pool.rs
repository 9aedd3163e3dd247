//! Tells operators when to spill.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion_common::{Result, resources_err};
use datafusion_execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

/// The memory that a consumer may always hold: enough to sort, spill and merge a few batches of
/// wide rows.
const FLOOR: usize = 12 << 20;

/// A first-come, first-served pool, with two exceptions that keep a query from failing while the
/// heap still has room. A consumer that cannot spill is never refused, and one that can spill may
/// always hold [`FLOOR`].
#[derive(Debug)]
pub struct Pool {
    limit: usize,
    /// The most that one consumer may hold, if it can spill.
    share: usize,
    reserved: AtomicUsize,
}

impl Pool {
    /// Makes a pool in which a consumer that can spill may hold `limit / shares` bytes.
    pub fn new(limit: usize, shares: usize) -> Self {
        Self { limit, share: FLOOR.max(limit / shares), reserved: AtomicUsize::new(0) }
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "budget"
    }

    fn grow(&self, _: &MemoryReservation, more: usize) {
        self.reserved.fetch_add(more, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, less: usize) {
        self.reserved.fetch_sub(less, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (consumer, own) = (reservation.consumer(), reservation.size().saturating_add(more));
        let is_refused = if consumer.name().starts_with("ExternalSorterMerge") {
            // A sort's merge reads as many spilled runs at once as it is allowed to. But it must be
            // able to take all that its sort held, however full the pool is: that is how a sort
            // spills.
            own > self.share.saturating_add(self.share / 2)
        } else {
            let is_full = self.reserved().saturating_add(more) > self.limit;
            consumer.can_spill() && own > if is_full { FLOOR } else { self.share }
        };
        if is_refused {
            return resources_err!("{} would hold {} kB", consumer.name(), own >> 10);
        }
        self.grow(reservation, more);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.reserved.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a budget of {} MB", self.limit >> 20)
    }
}
