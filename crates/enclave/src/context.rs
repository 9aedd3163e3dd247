//! Sets DataFusion up so that it reads and writes nothing but sealed objects.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::memory_pool::{MemoryPool, UnboundedMemoryPool};
use datafusion_execution::object_store::ObjectStoreUrl;
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use davy_operators::config;
use davy_operators::memory::{FORCED_BATCH_ROWS, ForcedPool, Pool, Spills};
use davy_operators::table::STORE_URL;
use davy_sealed_io::io::Io;
use davy_wire::Id;
use object_store::memory::InMemory;

use crate::budget::Limits;
use crate::programs::Programs;

/// The state that all tasks share.
pub struct Engine {
    pub config: SessionConfig,
    pub threads: usize,
    pub programs: Programs,
}

/// When a task's operators spill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spilling {
    /// The size of a spill would tell another owner of the rows. The heap's cap still holds.
    Never,
    AsNeeded,
    /// However little they hold.
    Always,
}

impl Engine {
    pub fn new(threads: usize, has_guard_pages: bool) -> Self {
        Self { config: config(), threads, programs: Programs::new(has_guard_pages) }
    }

    /// Makes one task's context, with its own memory pool and sealed spills.
    pub fn task(
        &self,
        io: &Io,
        config: SessionConfig,
        job: Id,
        limits: Limits,
        spilling: Spilling,
    ) -> Result<Arc<TaskContext>> {
        let mut config = config.with_extension(Arc::new(io.clone()));
        let execution = &mut config.options_mut().execution;
        let pool = if limits.is_given {
            execution.sort_spill_reservation_bytes = limits.pool / 16;
            Pool::new(limits.pool, (self.threads + 1).max(3))
        } else {
            execution.sort_spill_reservation_bytes =
                execution.sort_spill_reservation_bytes.min(limits.pool / 16);
            // Integer keys index an array in place of a hash table, even if most of it stays empty.
            execution.perfect_hash_join_small_build_threshold = 1 << 18;
            execution.perfect_hash_join_min_key_density = 0.008;
            Pool::new(limits.pool, 3)
        };
        let pool: Arc<dyn MemoryPool> = match spilling {
            Spilling::Never => Arc::new(UnboundedMemoryPool::default()),
            Spilling::AsNeeded => Arc::new(pool),
            Spilling::Always => {
                config = config.with_batch_size(FORCED_BATCH_ROWS);
                Arc::new(ForcedPool::default())
            }
        };
        // DataFusion's own spills would be files in the clear.
        let spills = DiskManagerBuilder::default().with_mode(match spilling {
            Spilling::Never => DiskManagerMode::Disabled,
            _ => DiskManagerMode::Custom(Arc::new(Spills::new(io, job))),
        });
        let runtime = RuntimeEnvBuilder::new()
            .with_disk_manager_builder(spills.with_max_temp_directory_size(u64::MAX))
            .with_memory_pool(pool);
        let runtime = runtime.build_arc()?;
        runtime.register_object_store(
            ObjectStoreUrl::parse(STORE_URL)?.as_ref(),
            Arc::new(InMemory::new()),
        );
        Ok(Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime)))
    }
}
