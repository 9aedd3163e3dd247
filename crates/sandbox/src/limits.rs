//! An instance's limits, and the words for each way in which a guest is stopped.

use wasmtime::{Engine, ResourceLimiter, Store, ThrownException, Trap};

use crate::ballast::Ballast;
use crate::{Error, Pipe};

const MAX_TABLE_LEN: usize = 1 << 20;

/// All that the host keeps for one instance.
pub(crate) struct Fence {
    limit: usize,
    /// Over all of the instance's memories and tables.
    held: usize,
    ballast: Ballast,
    pub pipe: Option<Box<dyn Pipe>>,
}

impl Fence {
    pub fn store(engine: &Engine, limit: usize) -> Store<Self> {
        let mut store =
            Store::new(engine, Self { limit, held: 0, ballast: Ballast::default(), pipe: None });
        store.limiter(|fence| fence);
        store
    }

    fn take(&mut self, more: usize) -> wasmtime::Result<bool> {
        self.held = self.held.saturating_add(more);
        if self.held <= self.limit {
            self.ballast.grow_to(self.held);
            return Ok(true);
        }
        let megabytes = self.limit >> 20;
        Err(stop(Error::Stopped(format!(
            "it needs more memory than the {megabytes} MB that the setting davy.code_memory allows"
        ))))
    }
}

impl ResourceLimiter for Fence {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(to <= MAX_TABLE_LEN && self.take(to.saturating_sub(from) * size_of::<usize>())?)
    }
}

/// Unwinds the guest. The error comes out of its caller as it went in.
pub(crate) fn stop(error: Error) -> wasmtime::Error {
    wasmtime::Error::new(error)
}

impl From<wasmtime::Error> for Error {
    fn from(error: wasmtime::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        let cause = match error.downcast_ref::<Trap>() {
            Some(Trap::MemoryOutOfBounds) => {
                "it read or wrote outside its memory, or overflowed its stack"
            }
            Some(Trap::StackOverflow) => "it overflowed its stack",
            Some(Trap::TableOutOfBounds | Trap::IndirectCallToNull | Trap::BadSignature) => {
                "it called through a wrong pointer"
            }
            Some(Trap::IntegerDivisionByZero) => "it divided an integer by zero",
            Some(Trap::UnreachableCodeReached) => "it aborted, or reached unreachable code",
            None if error.is::<ThrownException>() => "it threw an exception that nothing caught",
            _ => return Self::Stopped(format!("{error:#}")),
        };
        Self::Stopped(cause.to_owned())
    }
}
