//! Keeps a task within its memory budget, by telling operators when to spill and sealing what they
//! spill.
//!
//! DataFusion's sorts, aggregates and exchanges spill when the [`Pool`] refuses them. Its hash
//! joins and some of its windows cannot, so [`bound`] wraps them in operators that hand them their
//! input in parts. The pool only advises; the enclave's allocator enforces the cap.

mod buckets;
mod forced;
mod given;
mod join;
mod pool;
mod prepared;
mod running;
mod spill;
mod together;
mod window;

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_physical_plan::joins::HashJoinExec;

pub use self::forced::{FORCED_BATCH_ROWS, ForcedPool};
pub use self::pool::Pool;
pub use self::spill::Spills;
use crate::Plan;

/// Rewrites a plan so that no operator must hold all of a large input.
pub fn bound(plan: Plan) -> Result<Plan> {
    let wrap = |node: Plan| {
        Ok(match node.downcast_ref::<HashJoinExec>() {
            Some(_) => Transformed::yes(Arc::new(join::SpillingJoinExec::new(node)) as Plan),
            None if let Some(plain) = running::PlainStringsExec::around(&node) => {
                Transformed::yes(Arc::new(plain) as Plan)
            }
            None if let Some(groupwise) = window::GroupwiseExec::around(&node) => {
                Transformed::yes(Arc::new(groupwise) as Plan)
            }
            None => Transformed::yes(prepared::PreparedExec::under(node)?),
        })
    };
    Ok(plan.transform_up(wrap)?.data)
}

/// Implements the planning methods of [`ExecutionPlan`](datafusion_physical_plan::ExecutionPlan)
/// for an operator that is made in the enclave, after planning, and is only run.
macro_rules! only_run {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        fn children(&self) -> Vec<&crate::Plan> {
            vec![]
        }

        fn apply_expressions(
            &self,
            _: &mut dyn FnMut(
                &std::sync::Arc<dyn datafusion_physical_expr::PhysicalExpr>,
            ) -> datafusion_common::Result<
                datafusion_common::tree_node::TreeNodeRecursion,
            >,
        ) -> datafusion_common::Result<datafusion_common::tree_node::TreeNodeRecursion> {
            Ok(datafusion_common::tree_node::TreeNodeRecursion::Continue)
        }

        fn with_new_children(
            self: std::sync::Arc<Self>,
            _: Vec<crate::Plan>,
        ) -> datafusion_common::Result<crate::Plan> {
            Ok(self)
        }
    };
}
use only_run;

macro_rules! displayed_by_name {
    ($operator:ty) => {
        impl datafusion_physical_plan::DisplayAs for $operator {
            fn fmt_as(
                &self,
                _: datafusion_physical_plan::DisplayFormatType,
                f: &mut std::fmt::Formatter,
            ) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl std::fmt::Debug for $operator {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
use displayed_by_name;
