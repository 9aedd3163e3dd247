//! The plan node that adds a column of random values.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::{Column, DFSchema, DFSchemaRef, FunctionalDependencies};
use datafusion::logical_expr::{
    Expr, ExprSchemable, Extension, LogicalPlan, SortExpr, UserDefinedLogicalNodeCore,
};
use davy_error::Result;

/// Adds `value` as the column `slot`. The optimizer moves no filter or limit through this node,
/// which would change the rows that draw.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct DrawNode {
    pub input: LogicalPlan,
    pub value: Expr,
    pub slot: Column,
    /// The order in which all rows draw. With `None` they draw as they are stored, part by part.
    pub order: Option<Vec<SortExpr>>,
    schema: DFSchemaRef,
}

impl DrawNode {
    pub fn in_plan(node: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::Extension(extension) = node else { return None };
        extension.node.as_any().downcast_ref()
    }

    pub(super) fn new(
        input: LogicalPlan,
        value: Expr,
        slot: Column,
        order: Option<Vec<SortExpr>>,
    ) -> Result<Self> {
        let field = Field::new(&slot.name, value.get_type(input.schema())?, true);
        let added = DFSchema::from_unqualified_fields(
            vec![field].into(),
            std::collections::HashMap::<String, String>::new(),
        )?;
        // The optimizer must find no functional dependencies here: see `logical::dependencies`.
        let none = FunctionalDependencies::empty();
        let schema = input.schema().join(&added)?.with_functional_dependencies(none)?;
        Ok(Self { schema: schema.into(), input, value, slot, order })
    }

    pub(super) fn into_plan(self) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(self) })
    }
}

impl UserDefinedLogicalNodeCore for DrawNode {
    fn name(&self) -> &str {
        "Draw"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        let keys = self.order.iter().flatten().map(|key| key.expr.clone());
        [self.value.clone()].into_iter().chain(keys).collect()
    }

    /// Writes this node's description, which appears in the error when a mode refuses the node.
    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("random values and monotonically_increasing_id")
    }

    fn with_exprs_and_inputs(
        &self,
        mut exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> datafusion::error::Result<Self> {
        let value = exprs.remove(0);
        let with_exprs = |keys: &Vec<SortExpr>| {
            keys.iter().zip(exprs).map(|(key, expr)| key.with_expr(expr)).collect()
        };
        let order = self.order.as_ref().map(with_exprs);
        Ok(Self::new(inputs.remove(0), value, self.slot.clone(), order)?)
    }

    fn necessary_children_exprs(&self, needed: &[usize]) -> Option<Vec<Vec<usize>>> {
        let width = self.input.schema().fields().len();
        Some(vec![needed.iter().copied().filter(|at| *at < width).collect()])
    }
}

impl PartialOrd for DrawNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let own = (&self.slot, &self.value, &self.order, &self.input);
        own.partial_cmp(&(&other.slot, &other.value, &other.order, &other.input))
    }
}
