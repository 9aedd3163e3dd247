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
use davy_operators::shuffle::Inputs;
use davy_operators::table::STORE_URL;
use object_store::memory::InMemory;

use crate::programs::Programs;

/// What all tasks share.
pub struct Engine {
    context: TaskContext,
    pub programs: Programs,
}

impl Engine {
    pub fn new(has_guard_pages: bool) -> Result<Self> {
        // DataFusion would spill in the clear.
        let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
        let runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(no_disk).build_arc()?;
        runtime.register_object_store(
            ObjectStoreUrl::parse(STORE_URL)?.as_ref(),
            Arc::new(InMemory::new()),
        );
        let context = TaskContext::default().with_session_config(config()).with_runtime(runtime);
        Ok(Self { context, programs: Programs::new(has_guard_pages) })
    }

    /// For decoding plans.
    pub fn functions(&self) -> &TaskContext {
        &self.context
    }

    /// For running one task.
    pub fn task(&self, io: Io, inputs: Arc<Inputs>) -> Arc<TaskContext> {
        let config: SessionConfig = self.context.session_config().clone();
        let config = config.with_extension(Arc::new(io)).with_extension(inputs);
        Arc::new(
            TaskContext::default()
                .with_session_config(config)
                .with_runtime(self.context.runtime_env()),
        )
    }
}
