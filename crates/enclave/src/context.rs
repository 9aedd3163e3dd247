//! DataFusion, set up with no way out of the enclave.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::object_store::ObjectStoreUrl;
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use davy_operators::config;
use davy_operators::io::Io;
use davy_operators::memory::{Pool, Spills};
use davy_operators::shuffle::Inputs;
use davy_operators::table::STORE_URL;
use davy_wire::Id;
use object_store::memory::InMemory;

use crate::budget::pool_len;
use crate::programs::Programs;

/// What all tasks share.
pub struct Engine {
    config: SessionConfig,
    pub threads: usize,
    pub programs: Programs,
}

impl Engine {
    pub fn new(threads: usize, has_guard_pages: bool) -> Self {
        Self { config: config(), threads, programs: Programs::new(has_guard_pages) }
    }

    /// For running one task, in a process that is held to `cap` bytes unless that is zero.
    pub fn task(
        &self,
        io: &Io,
        inputs: Arc<Inputs>,
        job: Id,
        cap: u64,
    ) -> Result<Arc<TaskContext>> {
        // DataFusion's own spills would be files in the clear.
        let spills = DiskManagerBuilder::default()
            .with_mode(DiskManagerMode::Custom(Arc::new(Spills::new(io, job))));
        let mut runtime = RuntimeEnvBuilder::new()
            .with_disk_manager_builder(spills.with_max_temp_directory_size(u64::MAX));
        let mut config =
            self.config.clone().with_extension(Arc::new(io.clone())).with_extension(inputs);
        if cap > 0 {
            let pool = pool_len(cap);
            runtime = runtime.with_memory_pool(Arc::new(Pool::new(pool, self.threads)));
            config = config.with_sort_spill_reservation_bytes(pool / 16);
        } else {
            // Integer keys index an array in place of a hash table, even if most of it stays empty.
            let execution = &mut config.options_mut().execution;
            execution.perfect_hash_join_small_build_threshold = 1 << 18;
            execution.perfect_hash_join_min_key_density = 0.008;
        }
        let runtime = runtime.build_arc()?;
        runtime.register_object_store(
            ObjectStoreUrl::parse(STORE_URL)?.as_ref(),
            Arc::new(InMemory::new()),
        );
        Ok(Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime)))
    }
}
