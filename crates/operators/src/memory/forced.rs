//! Forces operators to spill however little they hold, so that tests with few rows cover spilling.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use datafusion_common::{Result, resources_err};
use datafusion_execution::memory_pool::{MemoryPool, MemoryReservation};

/// The batch size while spills are forced. It is small, because an operator spills only between
/// batches.
pub const FORCED_BATCH_ROWS: usize = 4;

/// A pool that refuses each consumer once, as soon as it can spill and holds some memory. A second
/// refusal could come while the spill is read back, and would end the task.
#[derive(Debug, Default)]
pub struct ForcedPool {
    refused: Mutex<HashSet<usize>>,
}

impl MemoryPool for ForcedPool {
    fn name(&self) -> &str {
        "forced"
    }

    fn grow(&self, _: &MemoryReservation, _: usize) {}

    fn shrink(&self, _: &MemoryReservation, _: usize) {}

    fn try_grow(&self, reservation: &MemoryReservation, _: usize) -> Result<()> {
        let consumer = reservation.consumer();
        // An aggregation of sorted rows says that it can spill, but holds one group and cannot.
        let can_spill = consumer.can_spill() && !consumer.name().starts_with("Clustered");
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if !can_spill || reservation.size() == 0 || !refused.insert(consumer.id()) {
            return Ok(());
        }
        resources_err!("{} is to spill", consumer.name())
    }

    fn reserved(&self) -> usize {
        0
    }
}

impl fmt::Display for ForcedPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("forced spills")
    }
}
