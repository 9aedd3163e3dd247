//! The types and small helpers that every operator uses.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::memory_pool::MemoryLimit;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::stream::BoxStream;

pub type Plan = Arc<dyn ExecutionPlan>;
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// Returns the settings that planning and running must agree on.
pub fn config() -> SessionConfig {
    let mut config = SessionConfig::new();
    let execution = &mut config.options_mut().execution;
    execution.parquet.pushdown_filters = true;
    execution.parquet.reorder_filters = true;
    execution.parquet.enable_page_index = false;
    execution.parquet.bloom_filter_on_read = false;
    config
}

pub fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}

/// Returns the size for a buffer that the pool does not count: `wanted` bytes, or fewer under a
/// small budget.
pub fn buffer_len(context: &TaskContext, wanted: usize) -> usize {
    match context.memory_pool().memory_limit() {
        MemoryLimit::Finite(limit) => wanted.min(limit / 24),
        _ => wanted,
    }
}

/// Reports a failure that no query can cause, such as a granted plan that does not decode.
pub fn bug(cause: impl Display) -> DataFusionError {
    davy_error::Error::bug(cause).into()
}
