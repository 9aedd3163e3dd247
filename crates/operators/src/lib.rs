//! Davy's additions to DataFusion: sealed tables, sealed shuffles, users' code, and the codec for plans.
//!
//! The client and the enclave both use this crate, the one to build and encode plans and to read
//! results, the other to decode and run them.

#![forbid(unsafe_code)]

mod batch;
pub mod chain;
pub mod code;
pub mod codec;
pub mod depth;
pub mod functions;
pub mod memory;
pub mod oblivious;
pub mod random;
pub mod redact;
pub mod shuffle;
pub mod slice;
pub mod table;

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::config::SessionConfig;
use datafusion_physical_plan::ExecutionPlan;
use futures::stream::BoxStream;

pub type Plan = Arc<dyn ExecutionPlan>;
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// The settings that planning and running must agree on.
pub fn config() -> SessionConfig {
    let mut config = SessionConfig::new();
    let execution = &mut config.options_mut().execution;
    execution.parquet.pushdown_filters = true;
    execution.parquet.reorder_filters = true;
    execution.parquet.enable_page_index = false;
    execution.parquet.bloom_filter_on_read = false;
    config
}
