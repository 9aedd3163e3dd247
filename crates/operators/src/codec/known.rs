//! Encodes the properties that the planner knew of a stage's input, so that they survive the cut
//! between stages.
//!
//! Windows and aggregates choose their algorithm when they are decoded, from their input's order,
//! constants and equalities. The planner left out sorts because of those facts, so the enclave must
//! see the same ones.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNode;
use datafusion_common::{Constraints, Result};
use datafusion_execution::TaskContext;
use datafusion_physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion_physical_expr::{
    AcrossPartitions, ConstExpr, EquivalenceProperties, PhysicalExpr, PhysicalSortExpr,
};
use datafusion_proto::physical_plan::from_proto::parse_physical_expr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr;
use datafusion_proto::protobuf::PhysicalExprNode;
use prost::Message;

use super::Codec;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Known {
    #[prost(message, repeated, tag = "1")]
    orderings: Vec<Terms>,
    #[prost(message, repeated, tag = "2")]
    equalities: Vec<Terms>,
    #[prost(message, required, tag = "3")]
    constants: Terms,
    #[prost(message, required, tag = "4")]
    constraints: datafusion_proto_common::Constraints,
}

#[derive(Clone, PartialEq, Message)]
struct Terms {
    #[prost(message, repeated, tag = "1")]
    terms: Vec<Term>,
}

#[derive(Clone, PartialEq, Message)]
struct Term {
    #[prost(message, required, tag = "1")]
    expr: PhysicalExprNode,
    #[prost(bool, tag = "2")]
    descending: bool,
    #[prost(bool, tag = "3")]
    nulls_first: bool,
}

fn uses_subquery(expr: &Arc<dyn PhysicalExpr>) -> bool {
    expr.exists(|expr| Ok(expr.is::<ScalarSubqueryExpr>())).unwrap_or(true)
}

impl Known {
    /// Encodes the properties. Facts about a subquery's value are left out, as the reading stage
    /// may not have that value.
    pub fn encode(known: &EquivalenceProperties, codec: &Codec) -> Result<Self> {
        let unordered = |exprs: Vec<Arc<dyn PhysicalExpr>>| {
            Terms::encode(
                exprs
                    .into_iter()
                    .filter(|expr| !uses_subquery(expr))
                    .map(PhysicalSortExpr::new_default),
                codec,
            )
        };
        let ordering = |ordering: &datafusion_physical_expr::LexOrdering| {
            Terms::encode(
                ordering.iter().take_while(|key| !uses_subquery(&key.expr)).cloned(),
                codec,
            )
        };
        let classes =
            known.eq_group().iter().map(|class| unordered(class.iter().cloned().collect()));
        Ok(Self {
            orderings: known.oeq_class().iter().map(ordering).collect::<Result<_>>()?,
            equalities: classes.collect::<Result<_>>()?,
            constants: unordered(
                known.constants().into_iter().map(|constant| constant.expr).collect(),
            )?,
            constraints: known.constraints().clone().into(),
        })
    }

    pub fn decode(
        self,
        schema: SchemaRef,
        context: &TaskContext,
        codec: &Codec,
    ) -> Result<EquivalenceProperties> {
        let decode = |terms: &Terms| terms.decode(&schema, context, codec);
        let mut known = EquivalenceProperties::new(schema.clone())
            .with_constraints(Constraints::try_from(self.constraints)?);
        for class in &self.equalities {
            for pair in decode(class)?.windows(2) {
                known.add_equal_conditions(pair[0].expr.clone(), pair[1].expr.clone())?;
            }
        }
        let constant =
            |term: PhysicalSortExpr| ConstExpr::new(term.expr, AcrossPartitions::Heterogeneous);
        known.add_constants(decode(&self.constants)?.into_iter().map(constant))?;
        known.add_orderings(self.orderings.iter().map(decode).collect::<Result<Vec<_>>>()?);
        Ok(known)
    }
}

impl Terms {
    fn encode(terms: impl Iterator<Item = PhysicalSortExpr>, codec: &Codec) -> Result<Self> {
        let term = |term: PhysicalSortExpr| {
            let SortOptions { descending, nulls_first } = term.options;
            Ok(Term { expr: serialize_physical_expr(&term.expr, codec)?, descending, nulls_first })
        };
        Ok(Self { terms: terms.map(term).collect::<Result<_>>()? })
    }

    fn decode(
        &self,
        schema: &SchemaRef,
        context: &TaskContext,
        codec: &Codec,
    ) -> Result<Vec<PhysicalSortExpr>> {
        let term = |term: &Term| {
            let expr = parse_physical_expr(&term.expr, context, schema, codec)?;
            Ok(PhysicalSortExpr::new(expr, SortOptions::new(term.descending, term.nulls_first)))
        };
        self.terms.iter().map(term).collect()
    }
}
