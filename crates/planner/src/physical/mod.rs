//! Turns a logical plan into physical operators, DataFusion's and ours, and cuts them into stages.

pub mod cut;
mod join_sides;
pub mod order;
pub mod rdd;
mod repair;
mod stages;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_expr::expressions::InListExpr;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use davy_analyzer::DrawNode;
use davy_operators::Plan;
use davy_operators::random::DrawExec;

use self::join_sides::JoinSides;
use self::repair::Repair;
pub use self::stages::{Edge, StagePlan};
use crate::inspect::has;
use crate::privacy::PrivacyNode;
use crate::sizing::Sizing;

/// The rules without which a plan cannot run.
const REQUIRED: &[&str] =
    &["EnsureCooperative", "EnsureRequirements", "OutputRequirements", JoinSides::AFTER];

/// The one other rule that is applied around a private aggregation. No filter is given to a scan,
/// since another owner's file can lie in its statistics, and timing would then choose its rows.
const PROJECTIONS: &str = "ProjectionPushdown";

/// Makes the physical plan. The scans of `logical` must be bound for `sizing` already.
pub async fn plan(
    mut state: SessionState,
    logical: &LogicalPlan,
    sizing: Sizing,
    optimizes: bool,
) -> Result<Plan> {
    let mut rules = state.physical_optimizers().to_vec();
    if has(logical, PrivacyNode::is_private) {
        rules.retain(|rule| REQUIRED.contains(&rule.name()) || rule.name() == PROJECTIONS);
        keep_join_sides(sizing, state.config_mut().options_mut());
    } else if optimizes {
        let Some(at) = rules.iter().position(|rule| rule.name() == JoinSides::AFTER) else {
            return internal_err!("DataFusion has no rule {}", JoinSides::AFTER);
        };
        rules.insert(at + 1, Arc::new(JoinSides::new(logical, sizing)?));
    } else {
        rules.retain(|rule| REQUIRED.contains(&rule.name()));
    }
    rules.push(Arc::new(Repair));
    let mut state = SessionStateBuilder::from(state).with_physical_optimizer_rules(rules).build();
    sizing.configure(state.config_mut().options_mut());
    let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(OwnNodes)]);
    let plan = planner.create_physical_plan(logical, &state).await?;
    if !plan.exists(|node| Ok(has_list_in_key(node)))? {
        return Ok(plan);
    }
    tracing::debug!("planning again without dynamic filters, since a key holds an IN list");
    let options = &mut state.config_mut().options_mut().optimizer;
    options.enable_topk_dynamic_filter_pushdown = false;
    options.enable_join_dynamic_filter_pushdown = false;
    planner.create_physical_plan(logical, &state).await
}

/// Has each join build a table of its left side, as it was planned. Threads share that table.
fn keep_join_sides(sizing: Sizing, options: &mut ConfigOptions) {
    options.optimizer.join_reordering = false;
    if let Sizing::Threads(_) = sizing {
        options.optimizer.repartition_joins = false;
    }
}

/// Returns whether a top-k or a join has an `IN` list in a key. Such an operator hands its keys to
/// a dynamic filter in the scan below. That filter is decoded against the scan's columns, and the
/// list then fails its type check.
fn has_list_in_key(node: &Plan) -> bool {
    let is_list = |part: &Arc<dyn PhysicalExpr>| Ok(part.is::<InListExpr>());
    let has_list = |key: &Arc<dyn PhysicalExpr>| key.exists(is_list).unwrap_or(true);
    let top = node.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_some());
    let join = node.downcast_ref::<HashJoinExec>();
    top.is_some_and(|sort| sort.expr().iter().any(|key| has_list(&key.expr)))
        || join.is_some_and(|join| join.on().iter().any(|(_, probe)| has_list(probe)))
}

/// Plans Davy's own nodes.
struct OwnNodes;

#[async_trait]
impl ExtensionPlanner for OwnNodes {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Plan],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> Result<Option<Plan>> {
        if let Some(step) = node.as_any().downcast_ref::<PrivacyNode>() {
            return Ok(Some(step.exec(inputs[0].clone())));
        }
        let Some(draw) = node.as_any().downcast_ref::<DrawNode>() else { return Ok(None) };
        let physical =
            |expr: &Expr| planner.create_physical_expr(expr, draw.input.schema(), session, context);
        let mut exec =
            DrawExec::new(inputs[0].clone(), physical(&draw.value)?, draw.slot.name.clone())?;
        if let Some(order) = &draw.order {
            let keys = order.iter().map(|key| {
                let options = arrow::compute::SortOptions::new(!key.asc, key.nulls_first);
                Ok(PhysicalSortExpr::new(physical(&key.expr)?, options))
            });
            exec = exec.gathering(LexOrdering::new(keys.collect::<Result<Vec<_>>>()?));
        }
        Ok(Some(Arc::new(exec)))
    }
}
