//! Encodes and decodes a stage's plan. The enclave decodes only plans that its owners have granted.

mod converter;
mod known;
mod operators;
mod recall;
mod routines;
mod scalars;

use std::sync::Arc;

use datafusion_common::{Result, internal_err, not_impl_err};
use datafusion_execution::TaskContext;
use datafusion_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF, WindowUDF};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_proto_converter, physical_plan_to_bytes_with_proto_converter,
};
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalProtoConverterExtension,
};
use prost::Message;

use self::converter::Converter;
use self::operators::{
    EncodedDraw, EncodedInput, EncodedLookup, EncodedPartitions, EncodedPrivacy,
};
use crate::chain::ChainExec;
use crate::code::{Linker, PartitionsExec, UserAggregate, UserScalar};
use crate::plan::bug;
use crate::privacy::PrivacyExec;
use crate::random::DrawExec;
use crate::shuffle::InputExec;
use crate::table::{LookupExec, WriteExec};
use crate::{Plan, functions};

pub fn encode(plan: Plan, codec: &Codec) -> Result<Vec<u8>> {
    physical_plan_to_bytes_with_proto_converter(plan, codec, &Converter::default()).map(Vec::from)
}

pub fn decode(bytes: &[u8], context: &TaskContext, codec: &Codec) -> Result<Plan> {
    physical_plan_from_bytes_with_proto_converter(bytes, context, codec, &Converter::default())
}

/// Encodes and decodes the operators and functions that DataFusion does not know.
#[derive(Debug)]
pub struct Codec(pub Linker);

#[derive(Clone, PartialEq, Message)]
struct Node {
    #[prost(oneof = "Operator", tags = "1, 2, 3, 4, 5, 6, 7")]
    operator: Option<Operator>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
enum Operator {
    #[prost(message, tag = "1")]
    Input(EncodedInput),
    /// The folder to write to.
    #[prost(string, tag = "2")]
    Write(String),
    #[prost(message, tag = "3")]
    Partitions(EncodedPartitions),
    #[prost(message, tag = "4")]
    Chain(()),
    #[prost(message, tag = "5")]
    Lookup(EncodedLookup),
    #[prost(message, tag = "6")]
    Draw(EncodedDraw),
    #[prost(message, tag = "7")]
    Privacy(EncodedPrivacy),
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        children: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        match (Node::decode(bytes).map_err(bug)?.operator, children) {
            (Some(Operator::Input(input)), []) => {
                Ok(Arc::new(InputExec::decode(input, context, self)?))
            }
            (Some(Operator::Write(folder)), [rows]) => {
                Ok(Arc::new(WriteExec::new(rows.clone(), folder.parse().map_err(bug)?)))
            }
            (Some(Operator::Partitions(stage)), [rows]) => {
                Ok(Arc::new(PartitionsExec::decode(stage, rows.clone(), &self.0)?))
            }
            (Some(Operator::Chain(())), [rows]) => Ok(Arc::new(ChainExec::new(rows.clone()))),
            (Some(Operator::Lookup(lookup)), [rows]) => {
                Ok(Arc::new(LookupExec::decode(lookup, rows.clone())?))
            }
            (Some(Operator::Draw(draw)), [rows]) => {
                let context = PhysicalPlanDecodeContext::new(context, self);
                Ok(Arc::new(DrawExec::decode(draw, rows.clone(), &context, converter)?))
            }
            (Some(Operator::Privacy(step)), [rows]) => {
                Ok(Arc::new(PrivacyExec::decode(step, rows.clone())?))
            }
            _ => internal_err!("the plan holds an unknown operator"),
        }
    }

    fn try_encode(
        &self,
        plan: Plan,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let operator = if let Some(input) = plan.downcast_ref::<InputExec>() {
            Operator::Input(input.encode(self)?)
        } else if let Some(write) = plan.downcast_ref::<WriteExec>() {
            Operator::Write(write.folder().to_string())
        } else if let Some(stage) = plan.downcast_ref::<PartitionsExec>() {
            Operator::Partitions(stage.encode(&self.0)?)
        } else if plan.is::<ChainExec>() {
            Operator::Chain(())
        } else if let Some(lookup) = plan.downcast_ref::<LookupExec>() {
            Operator::Lookup(lookup.encode()?)
        } else if let Some(draw) = plan.downcast_ref::<DrawExec>() {
            Operator::Draw(draw.encode(self, converter)?)
        } else if let Some(step) = plan.downcast_ref::<PrivacyExec>() {
            Operator::Privacy(step.encode()?)
        } else {
            return not_impl_err!("running {} in an enclave", plan.name());
        };
        Node { operator: Some(operator) }.encode(bytes).map_err(bug)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        if let Some(function) = recall::decode(name, bytes)? {
            return Ok(function);
        }
        match self.decode_user(bytes)? {
            Some([routine]) => Ok(UserScalar::function(routine)),
            None => scalars::decode(name, bytes),
        }
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        if recall::encode(function, bytes)? {
            return Ok(());
        }
        match function.inner().downcast_ref::<UserScalar>() {
            Some(user) => self.encode_user(std::slice::from_ref(&user.routine), bytes),
            None => scalars::encode(function).map(|encoded| bytes.extend(encoded)),
        }
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        match self.decode_user(bytes)? {
            Some(routines) => Ok(UserAggregate::function(routines)),
            None => functions::find_aggregate(name),
        }
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        let user = function.inner().downcast_ref::<UserAggregate>();
        user.map_or(Ok(()), |user| self.encode_user(&user.routines[..], bytes))
    }

    fn try_decode_udwf(&self, name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
        functions::find_window(name)
    }

    fn try_decode_higher_order_function(
        &self,
        name: &str,
        _: &[u8],
    ) -> Result<Arc<HigherOrderUDF>> {
        functions::find(&functions::HIGHER_ORDER, name)
    }
}
