//! Walks a plan for the codec.
//!
//! prost decodes at most 100 nested messages, a limit that protects the enclave's frame loop and
//! that a long query exceeds. So every few levels a subtree is encoded on its own, and stands in
//! its parent as bytes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::Result;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_proto::physical_plan::from_proto::parse_physical_expr_with_converter;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt,
    PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_expr_node::ExprType;
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{
    PhysicalExprNode, PhysicalExtensionExprNode, PhysicalExtensionNode, PhysicalPlanNode,
};
use prost::Message;

use crate::Plan;
use crate::plan::bug;

const LEVELS: usize = 10;
const SUBTREE: &str = "subtree";

#[derive(Default)]
pub struct Converter {
    depth: Cell<usize>,
    /// The dynamic filters decoded so far, by id. A join and the scan below it must share one
    /// filter.
    shared: RefCell<HashMap<u64, Arc<dyn PhysicalExpr>>>,
    /// A new id for each dynamic filter, in the order of first appearance. DataFusion's own ids
    /// count up through the life of the process, and a plan's bytes must not depend on earlier
    /// plans.
    numbers: RefCell<HashMap<u64, u64>>,
}

impl Converter {
    fn descend<M: Message>(
        &self,
        encode: impl FnOnce() -> Result<M>,
        wrap: fn(Vec<u8>) -> M,
    ) -> Result<M> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let node = encode()?;
        self.depth.set(depth);
        Ok(if depth % LEVELS == LEVELS - 1 { wrap(node.encode_to_vec()) } else { node })
    }
}

impl PhysicalProtoConverterExtension for Converter {
    fn execution_plan_to_proto(
        &self,
        plan: &Plan,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalPlanNode> {
        let encode =
            || PhysicalPlanNode::try_from_physical_plan_with_converter(plan.clone(), codec, self);
        self.descend(encode, |node| {
            let subtree =
                PhysicalExtensionNode { node, inputs: vec![], plan_name: Some(SUBTREE.into()) };
            PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(subtree)) }
        })
    }

    fn physical_expr_to_proto(
        &self,
        expr: &Arc<dyn PhysicalExpr>,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalExprNode> {
        let encode = || {
            let node = serialize_physical_expr_with_converter(expr, codec, self)?;
            let mut numbers = self.numbers.borrow_mut();
            let next = numbers.len() as u64;
            let expr_id = node.expr_id.map(|id| *numbers.entry(id).or_insert(next));
            Ok(PhysicalExprNode { expr_id, ..node })
        };
        self.descend(encode, |expr| {
            let subtree =
                PhysicalExtensionExprNode { expr, inputs: vec![], expr_name: Some(SUBTREE.into()) };
            PhysicalExprNode { expr_id: None, expr_type: Some(ExprType::Extension(subtree)) }
        })
    }

    fn proto_to_execution_plan(
        &self,
        node: &PhysicalPlanNode,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Plan> {
        match &node.physical_plan_type {
            Some(PhysicalPlanType::Extension(inner))
                if inner.plan_name.as_deref() == Some(SUBTREE) =>
            {
                self.proto_to_execution_plan(&Message::decode(&*inner.node).map_err(bug)?, context)
            }
            _ => self.default_proto_to_execution_plan(node, context),
        }
    }

    fn proto_to_physical_expr(
        &self,
        node: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        if let Some(ExprType::Extension(inner)) = &node.expr_type
            && inner.expr_name.as_deref() == Some(SUBTREE)
        {
            return self.proto_to_physical_expr(
                &Message::decode(&*inner.expr).map_err(bug)?,
                schema,
                context,
            );
        }
        let expr = parse_physical_expr_with_converter(node, schema, context, self)?;
        let Some(id) = node.expr_id else { return Ok(expr) };
        let first = self.shared.borrow_mut().entry(id).or_insert(expr.clone()).clone();
        if Arc::ptr_eq(&first, &expr) {
            Ok(expr)
        } else {
            first.with_new_children(expr.children().into_iter().cloned().collect())
        }
    }
}
