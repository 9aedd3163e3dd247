//! Keeps rows in the order that users of Spark expect, in queries that have no `ORDER BY`.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::LogicalPlan::{
    self, Filter, Limit, Projection, TableScan, Union, Unnest,
};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::limit::LocalLimitExec;
use davy_analyzer::DrawNode;
use davy_operators::Plan;
use davy_operators::chain::ChainExec;
use davy_operators::slice::partitions;
use davy_optimizer::calls_user_code;

/// A query with a filter keeps its rows in order only if it scans at most this many bytes.
const MAX_ORDERED_BYTES: u64 = 32 << 20;

/// The order in which a query must give its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Any,
    /// Partition by partition, though they run side by side: a union's branches, or a table's
    /// shares.
    Partitions,
    /// The order in which the rows were written, which takes a single thread.
    Written,
}

impl Order {
    /// Chooses the order for a plan. `scans` are the stored sizes that its scans read.
    pub fn from_plan(plan: &LogicalPlan, scans: &[u64]) -> Self {
        let is_small = scans.iter().copied().fold(0, u64::saturating_add) <= MAX_ORDERED_BYTES;
        let only_reads = |node: &LogicalPlan| match node {
            TableScan(_) | Projection(_) | Limit(_) | Unnest(_) | Union(_) => true,
            Filter(_) => is_small,
            other => DrawNode::in_plan(other).is_some(),
        };
        let has = |test: &dyn Fn(&LogicalPlan) -> bool| {
            plan.exists(|node| Ok(test(node))).unwrap_or(true)
        };
        if has(&|node| !only_reads(node)) {
            return if ends_in_union(plan) { Self::Partitions } else { Self::Any };
        }
        let is_costly = has(&|node| node.expressions().iter().any(calls_user_code));
        if is_costly && !has(&|node| matches!(node, Limit(_))) {
            Self::Partitions
        } else {
            Self::Written
        }
    }

    /// Turns off what would shuffle rows between threads. Rows that draw random values need that
    /// too, wherever in `plan` they are.
    pub fn configure(self, plan: &LogicalPlan, options: &mut ConfigOptions) {
        if self != Self::Any || crate::inspect::has(plan, |node| DrawNode::in_plan(node).is_some())
        {
            options.execution.enable_file_stream_work_stealing = false;
            options.optimizer.enable_round_robin_repartition = false;
            options.optimizer.prefer_existing_union = true;
        }
    }

    /// Makes a one-task plan give its partitions one after another.
    pub fn keep(self, mut plan: Plan) -> Result<Plan> {
        if self == Self::Any {
            return Ok(plan);
        }
        if partitions(&plan) > 1 {
            plan = Arc::new(CoalescePartitionsExec::new(plan));
        }
        let chain = |node: Plan| {
            let Some(coalesce) = node.downcast_ref::<CoalescePartitionsExec>() else {
                // Any other operator reorders its rows, so the order below it does not matter.
                let shows = PASSING.contains(&node.name());
                let next =
                    if shows { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Jump };
                return Ok(Transformed::new(node, false, next));
            };
            let chained: Plan = Arc::new(ChainExec::new(coalesce.input().clone()));
            Ok(Transformed::yes(match node.fetch() {
                Some(limit) => Arc::new(LocalLimitExec::new(chained, limit)),
                None => chained,
            }))
        };
        Ok(plan.transform_down(chain)?.data)
    }
}

/// Operators that give rows in the order in which they got them.
const PASSING: &[&str] = &[
    "ChainExec",
    "DrawExec",
    "FilterExec",
    "GlobalLimitExec",
    "LocalLimitExec",
    "PartitionsExec",
    "ProjectionExec",
    "UnionExec",
    "UnnestExec",
    "WriteExec",
];

fn ends_in_union(plan: &LogicalPlan) -> bool {
    match plan {
        Union(_) => true,
        Projection(_) | Limit(_) | Filter(_) | Unnest(_) => ends_in_union(plan.inputs()[0]),
        _ => false,
    }
}
