//! Chooses which side of each hash join is built into a table, and whether all workers share it.
//!
//! DataFusion chooses by statistics that are of little use after a filter or a join. This rule runs
//! after its choice, and corrects it by the estimates of our optimizer.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use davy_operators::Plan;
use davy_optimizer::{Estimate, LARGE};

use crate::sizing::Sizing;

/// A table of this many rows is worth sending to every task.
const BROADCAST_ROWS: f64 = 131_072.0;

/// The names of the columns in one side's keys. Names are unique in a query, so they identify a
/// join in both the logical and the physical plan.
type Keys = BTreeSet<String>;

#[derive(Debug)]
pub struct JoinSides {
    /// For a pair of sides, given by their keys, the rows that the first is expected to have.
    rows: HashMap<(Keys, Keys), f64>,
    sizing: Sizing,
}

impl JoinSides {
    /// The rule of DataFusion's that this one must follow.
    pub const AFTER: &str = "join_selection";

    pub fn new(plan: &LogicalPlan, sizing: Sizing) -> Result<Self> {
        let mut sides = Self { rows: HashMap::new(), sizing };
        sides.estimate(plan).map(|_| sides)
    }

    fn estimate(&mut self, node: &LogicalPlan) -> Result<Estimate> {
        node.apply_subqueries(|subquery| {
            self.estimate(subquery).map(|_| TreeNodeRecursion::Continue)
        })?;
        let inputs = node
            .inputs()
            .into_iter()
            .map(|input| self.estimate(input))
            .collect::<Result<Vec<_>>>()?;
        if let (LogicalPlan::Join(join), [left, right]) = (node, &inputs[..])
            && left.read.max(right.read) >= LARGE
        {
            let slots = |key: &Expr| {
                key.column_refs().into_iter().map(|slot| slot.name.clone()).collect::<Vec<_>>()
            };
            let ours: Keys = join.on.iter().flat_map(|(key, _)| slots(key)).collect();
            let theirs: Keys = join.on.iter().flat_map(|(_, key)| slots(key)).collect();
            self.rows.insert((ours.clone(), theirs.clone()), left.rows);
            self.rows.insert((theirs, ours), right.rows);
        }
        Ok(Estimate::given(node, inputs))
    }

    fn choose(&self, join: &HashJoinExec) -> Result<Option<Plan>> {
        let slots = |key: &Arc<dyn PhysicalExpr>| {
            collect_columns(key).into_iter().map(|slot| slot.name().to_owned())
        };
        let ours: Keys = join.on.iter().flat_map(|(key, _)| slots(key)).collect();
        let theirs: Keys = join.on.iter().flat_map(|(_, key)| slots(key)).collect();
        let (Some(left), Some(right), false) = (
            self.rows.get(&(ours.clone(), theirs.clone())),
            self.rows.get(&(theirs, ours)),
            join.null_aware,
        ) else {
            return Ok(None);
        };
        let (small, large) = (left.min(*right), left.max(*right));
        let is_shared = match self.sizing {
            // One thread builds a shared table, but then no row has to change threads.
            Sizing::Threads(count) => {
                count == 1 || small <= BROADCAST_ROWS.max(large / count as f64)
            }
            Sizing::Tasks { .. } => small <= BROADCAST_ROWS,
        };
        let mode = if is_shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        match left > right {
            true => join.swap_inputs(mode),
            false => join.builder().with_partition_mode(mode).build_exec(),
        }
        .map(Some)
    }
}

impl PhysicalOptimizerRule for JoinSides {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let step = |node: Plan| {
            let chosen = node.downcast_ref().map(|join| self.choose(join)).transpose()?.flatten();
            Ok(chosen.map_or(Transformed::no(node), Transformed::yes))
        };
        Ok(plan.transform_up(step)?.data)
    }

    fn name(&self) -> &str {
        "join_sides"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
