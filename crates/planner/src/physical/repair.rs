//! Adds a sort or a repartition wherever an operator's input is not known to meet its requirements.
//!
//! Without this rule, DataFusion rejects its own plan in two cases. It moves a sort into the
//! branches of a union and drops keys that are equal there, which the union does not know. And when
//! it merges a projection into a join, it forgets which key the rows are partitioned by.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ChildSatisfactionOptions, Distribution, ExecutionPlanProperties};
use davy_operators::Plan;

#[derive(Debug)]
pub struct Repair;

impl PhysicalOptimizerRule for Repair {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let step = |node: Plan| {
            let (mut children, mut is_changed) = match repartitioned(&node)? {
                Some(input) => (vec![input], true),
                None => (Vec::from_iter(node.children().into_iter().cloned()), false),
            };
            for (child, needed) in children.iter_mut().zip(node.required_input_ordering()) {
                if let Some(order) = needed.map(|needed| needed.into_single())
                    && !child
                        .equivalence_properties()
                        .ordering_satisfy_requirement(order.clone())?
                {
                    *child = Arc::new(
                        SortExec::new(order.into(), child.clone()).with_preserve_partitioning(true),
                    );
                    is_changed = true;
                }
            }
            match is_changed {
                true => replace_children_if_necessary(node, children).map(Transformed::yes),
                false => Ok(Transformed::no(node)),
            }
        };
        Ok(plan.transform_up(step)?.data)
    }

    fn name(&self) -> &str {
        "repair"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Returns the node's only input, repartitioned by the keys that the node needs, or `None` if it
/// needs no repartitioning.
fn repartitioned(node: &Plan) -> Result<Option<Plan>> {
    let [input] = node.children()[..] else { return Ok(None) };
    let needs = node.input_distribution_requirements();
    let Some(keys @ Distribution::KeyPartitioned(_)) = needs.per_child_distributions().next()
    else {
        return Ok(None);
    };
    let by_some_keys = ChildSatisfactionOptions::new().with_allow_subset(true);
    let aggregate = node.downcast_ref::<AggregateExec>();
    if needs.child_satisfaction(0, input.as_ref(), by_some_keys)?.is_satisfied()
        || aggregate.is_some_and(|node| node.input_keeps_groups_local(input.as_ref(), true))
    {
        return Ok(None);
    }
    let by_keys = keys.clone().create_partitioning(input.output_partitioning().partition_count());
    Ok(Some(Arc::new(RepartitionExec::try_new(input.clone(), by_keys)?)))
}
