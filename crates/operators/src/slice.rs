//! Narrows a stage's plan to the plan of one task.
//!
//! DataFusion assumes that all of a plan's partitions run in one process: they steal each other's
//! files and wait for each other at joins. So a task does not run one partition of its stage's plan.
//! It runs the whole of a plan that has only that partition, and those assumptions hold again.

use std::sync::Arc;

use datafusion_common::{Result, internal_err};
use datafusion_datasource::file_scan_config::FileScanConfigBuilder;
use datafusion_datasource::source::DataSourceExec;
use datafusion_datasource_parquet::source::ParquetSource;
use datafusion_physical_plan::empty::EmptyExec;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::union::UnionExec;

use crate::Plan;
use crate::code::PartitionsExec;
pub use crate::plan::partitions;
use crate::random::DrawExec;
use crate::shuffle::InputExec;

/// Returns the plan whose only partition is `partition` of `plan`.
pub fn slice(plan: Plan, mut partition: usize) -> Result<Plan> {
    // Every task reads the whole of an input that has only one partition.
    if partitions(&plan) == 1 {
        return Ok(plan);
    }
    if plan.is::<UnionExec>() {
        for branch in plan.children() {
            match partition.checked_sub(partitions(branch)) {
                Some(later) => partition = later,
                None => return slice(branch.clone(), partition),
            }
        }
    }
    if let Some(stage) = plan.downcast_ref::<PartitionsExec>() {
        return Ok(Arc::new(stage.slice(slice(plan.children()[0].clone(), partition)?, partition)));
    }
    if let Some(draw) = plan.downcast_ref::<DrawExec>() {
        return Ok(Arc::new(draw.slice(slice(plan.children()[0].clone(), partition)?, partition)?));
    }
    if plan.children().is_empty() {
        return slice_leaf(&plan, partition);
    }
    let children = plan.children().into_iter().map(|child| slice(child.clone(), partition));
    let children = children.collect::<Result<_>>()?;
    replace_children_if_necessary(plan, children)
}

fn slice_leaf(leaf: &Plan, partition: usize) -> Result<Plan> {
    let scan = leaf.downcast_ref::<DataSourceExec>();
    if let Some((scan, _)) = scan.and_then(|scan| scan.downcast_to_file_source::<ParquetSource>()) {
        let files = vec![scan.file_groups[partition].clone()];
        let scan = FileScanConfigBuilder::from(scan.clone()).with_file_groups(files).build();
        Ok(DataSourceExec::from_data_source(scan))
    } else if let Some(input) = leaf.downcast_ref::<InputExec>() {
        Ok(Arc::new(input.with_one_partition()))
    } else if leaf.is::<EmptyExec>() {
        Ok(Arc::new(EmptyExec::new(leaf.schema())))
    } else {
        internal_err!("{} cannot be split among tasks", leaf.name())
    }
}
