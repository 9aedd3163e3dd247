//! The plan node that stands between a joint job's hidden rows and its result.
//!
//! The plan below a private aggregation is laid out by the `joint` crate, so that the work done for
//! one unit's rows is bounded. The optimizer would undo that. So the node keeps that plan out of
//! sight until the rest of the query has been optimised.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::optimizer::OptimizerConfig;
use davy_operators::Plan;
use davy_operators::privacy::{PrivacyExec, Step};

/// Applies `step` to all the columns of `input`. No filter or limit is moved through it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PrivacyNode {
    step: Step,
    keys: usize,
    input: Arc<LogicalPlan>,
    schema: DFSchemaRef,
    hides_input: bool,
}

impl PrivacyNode {
    /// Returns a plan whose columns are `schema`, of which the first `keys` are the groups' keys.
    pub fn plan(step: Step, keys: usize, input: LogicalPlan, schema: DFSchemaRef) -> LogicalPlan {
        let hides_input = matches!(step, Step::Release(_));
        Self { step, keys, input: input.into(), schema, hides_input }.into_plan()
    }

    /// Returns whether this is a private aggregation, whose joins must run as they are planned.
    pub(crate) fn is_private(node: &LogicalPlan) -> bool {
        Self::in_plan(node).is_some_and(|node| matches!(node.step, Step::Release(_)))
    }

    /// Brings the plan below each private aggregation into sight, less its unused columns.
    pub(crate) fn reveal(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
        let reveal = |plan: LogicalPlan| {
            let Some(node) = Self::in_plan(&plan).filter(|node| node.hides_input) else {
                return Ok(Transformed::no(plan));
            };
            let input = davy_optimizer::prune((*node.input).clone(), config)?.into();
            Ok(Transformed::yes(Self { input, hides_input: false, ..node.clone() }.into_plan()))
        };
        Ok(plan.transform_up_with_subqueries(reveal)?.data)
    }

    pub(crate) fn exec(&self, rows: Plan) -> Plan {
        Arc::new(PrivacyExec::new(rows, self.step.clone(), self.keys, self.schema.inner().clone()))
    }

    fn in_plan(node: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::Extension(extension) = node else { return None };
        extension.node.as_any().downcast_ref()
    }

    fn into_plan(self) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(self) })
    }
}

impl UserDefinedLogicalNodeCore for PrivacyNode {
    fn name(&self) -> &str {
        "Privacy"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        Vec::from_iter((!self.hides_input).then_some(&*self.input))
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        vec![]
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the groups of a table whose rows are hidden")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { input: inputs.pop().map_or(self.input.clone(), Arc::new), ..self.clone() })
    }

    fn necessary_children_exprs(&self, _: &[usize]) -> Option<Vec<Vec<usize>>> {
        let all = |input: &&LogicalPlan| (0..input.schema().fields().len()).collect();
        Some(self.inputs().iter().map(all).collect())
    }
}

impl PartialOrd for PrivacyNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.input.partial_cmp(&other.input).filter(|order| order.is_ne() || self == other)
    }
}
