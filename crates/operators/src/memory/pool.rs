//! Tells operators when to spill.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion_common::{Result, resources_err};
use datafusion_execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

/// Enough to sort, spill and merge a few batches of wide rows.
const FLOOR: usize = 12 << 20;

/// First come, first served, with two exceptions that keep a query from failing while the heap still
/// has room. One that cannot spill is never refused, and one that can is always left a floor.
#[derive(Debug)]
pub struct Pool {
    limit: usize,
    reserved: AtomicUsize,
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit, reserved: AtomicUsize::new(0) }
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
        let (consumer, own) = (reservation.consumer(), reservation.size() + more);
        // A sort's merge takes as many runs at once as it is allowed to.
        let can_do_with_less =
            consumer.can_spill() || consumer.name().starts_with("ExternalSorterMerge");
        let is_full = self.reserved() + more > self.limit || own > self.limit / 3;
        if can_do_with_less && is_full && own > FLOOR {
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
