//! A stage's plan as bytes. The enclave decodes only plans that its owners have granted.

mod converter;

use std::sync::Arc;

use datafusion_common::{DataFusionError, Result, internal_err, not_impl_err};
use datafusion_execution::TaskContext;
use datafusion_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF, WindowUDF};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_proto_converter, physical_plan_to_bytes_with_proto_converter,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use prost::Message;

use self::converter::Converter;
use crate::shuffle::{EncodedInput, InputExec};
use crate::table::WriteExec;
use crate::{Plan, functions};

pub fn encode(plan: Plan) -> Result<Vec<u8>> {
    physical_plan_to_bytes_with_proto_converter(plan, &Codec, &Converter::default()).map(Vec::from)
}

pub fn decode(bytes: &[u8], context: &TaskContext) -> Result<Plan> {
    physical_plan_from_bytes_with_proto_converter(bytes, context, &Codec, &Converter::default())
}

pub(crate) fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

#[derive(Debug)]
pub(crate) struct Codec;

#[derive(Clone, PartialEq, Message)]
struct Node {
    #[prost(oneof = "Operator", tags = "1, 2")]
    operator: Option<Operator>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
enum Operator {
    #[prost(message, tag = "1")]
    Input(EncodedInput),
    /// The folder to write to.
    #[prost(string, tag = "2")]
    Write(String),
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        children: &[Plan],
        context: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        match (Node::decode(bytes).map_err(external)?.operator, children) {
            (Some(Operator::Input(input)), []) => Ok(Arc::new(InputExec::decode(input, context)?)),
            (Some(Operator::Write(folder)), [rows]) => {
                Ok(Arc::new(WriteExec::new(rows.clone(), folder.parse().map_err(external)?)))
            }
            _ => internal_err!("the plan holds an unknown operator"),
        }
    }

    fn try_encode(
        &self,
        plan: Plan,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let operator = if let Some(input) = plan.downcast_ref::<InputExec>() {
            Operator::Input(input.encode()?)
        } else if let Some(write) = plan.downcast_ref::<WriteExec>() {
            Operator::Write(write.folder().to_string())
        } else {
            return not_impl_err!("running {} in an enclave", plan.name());
        };
        Node { operator: Some(operator) }.encode(bytes).map_err(external)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        functions::decode_scalar(name, bytes)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        functions::encode_scalar(function).map(|encoded| bytes.extend(encoded))
    }

    fn try_decode_udaf(&self, name: &str, _: &[u8]) -> Result<Arc<AggregateUDF>> {
        functions::decode_aggregate(name)
    }

    fn try_decode_udwf(&self, name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
        functions::find(&functions::WINDOW, name)
    }

    fn try_decode_higher_order_function(
        &self,
        name: &str,
        _: &[u8],
    ) -> Result<Arc<HigherOrderUDF>> {
        functions::find(&functions::HIGHER_ORDER, name)
    }
}
