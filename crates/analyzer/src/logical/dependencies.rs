//! Removes DataFusion's notes of which columns determine others. They are wrong above a grouping:
//! whatever determined one of the keys is said to determine them all. Rules then drop keys, joins
//! and checks that are needed, so code that would read the notes gets a plan without them.

use std::sync::Arc;

use datafusion::common::FunctionalDependencies;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::LogicalPlan;
use davy_error::Result;

pub fn without_dependencies(plan: LogicalPlan) -> Result<LogicalPlan> {
    let forget = |mut node: LogicalPlan| {
        let schema = match &mut node {
            LogicalPlan::Aggregate(node) => &mut node.schema,
            LogicalPlan::Join(node) => &mut node.schema,
            LogicalPlan::Projection(node) => &mut node.schema,
            LogicalPlan::SubqueryAlias(node) => &mut node.schema,
            LogicalPlan::Union(node) => &mut node.schema,
            LogicalPlan::Unnest(node) => &mut node.schema,
            LogicalPlan::Window(node) => &mut node.schema,
            // The others have their input's schema, or one that Davy has made.
            _ => return Ok(Transformed::no(node)),
        };
        if schema.functional_dependencies().is_empty() {
            return Ok(Transformed::no(node));
        }
        let none = FunctionalDependencies::empty();
        *schema = Arc::new(schema.as_ref().clone().with_functional_dependencies(none)?);
        Ok(Transformed::yes(node))
    };
    Ok(plan.transform_up_with_subqueries(forget)?.data)
}
