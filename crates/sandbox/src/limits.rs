//! Limits the memory of an instance.

use wasmtime::{Engine, ResourceLimiter, Store};

use crate::error::stop;
use crate::reservation::HeapReservation;
use crate::{Error, Pipe};

const MAX_TABLE_LEN: usize = 1 << 20;

/// The data of an instance's Wasmtime store: its memory account, and its pipe if it has one.
pub(crate) struct InstanceLimits {
    limit: usize,
    /// The bytes in all of the instance's memories and tables.
    held: usize,
    reservation: HeapReservation,
    pub pipe: Option<Box<dyn Pipe>>,
}

impl InstanceLimits {
    pub fn store(engine: &Engine, limit: usize) -> Store<Self> {
        let mut store = Store::new(
            engine,
            Self { limit, held: 0, reservation: HeapReservation::default(), pipe: None },
        );
        store.limiter(|limits| limits);
        store
    }

    fn charge(&mut self, more: usize) -> wasmtime::Result<bool> {
        self.held = self.held.saturating_add(more);
        if self.held <= self.limit {
            self.reservation.grow_to(self.held);
            return Ok(true);
        }
        let megabytes = self.limit >> 20;
        Err(stop(Error::Stopped(format!(
            "it needs more memory than the {megabytes} MB that the setting davy.code_memory allows"
        ))))
    }
}

impl ResourceLimiter for InstanceLimits {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.charge(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(to <= MAX_TABLE_LEN && self.charge(to.saturating_sub(from) * size_of::<usize>())?)
    }
}
