//! Encodes and decodes the fields of Davy's own operators.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalProtoConverterExtension,
};
use prost::Message;

use super::Codec;
use super::known::Known;
use super::routines::EncodedRoutine;
use crate::Plan;
use crate::code::{Linker, PartitionsExec};
use crate::plan::bug;
use crate::privacy::{PrivacyExec, Step};
use crate::random::DrawExec;
use crate::shuffle::{InputExec, SortKey};
use crate::table::{Lookup, LookupExec};

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedInput {
    #[prost(uint32, tag = "1")]
    input: u32,
    #[prost(message, required, tag = "2")]
    sent: datafusion_proto::protobuf::Schema,
    #[prost(uint32, tag = "3")]
    columns: u32,
    #[prost(message, repeated, tag = "4")]
    merge: Vec<SortKey>,
    #[prost(uint32, tag = "5")]
    partitions: u32,
    #[prost(message, required, tag = "6")]
    known: Known,
}

impl InputExec {
    pub(super) fn encode(&self, codec: &Codec) -> Result<EncodedInput> {
        Ok(EncodedInput {
            input: self.input,
            sent: self.sent.as_ref().try_into()?,
            columns: self.schema().fields().len() as u32,
            merge: self.merge.clone(),
            partitions: self.properties().partitioning.partition_count() as u32,
            known: Known::encode(&self.properties().eq_properties, codec)?,
        })
    }

    pub(super) fn decode(
        encoded: EncodedInput,
        context: &TaskContext,
        codec: &Codec,
    ) -> Result<Self> {
        let sent = Schema::try_from(&encoded.sent).map_err(bug)?;
        let schema = sent.project(&(0..encoded.columns as usize).collect::<Vec<_>>())?;
        let known = encoded.known.decode(Arc::new(schema), context, codec)?;
        Ok(Self::new(
            encoded.input,
            Arc::new(sent),
            encoded.merge,
            known,
            encoded.partitions as usize,
        ))
    }
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedPartitions {
    #[prost(message, required, tag = "1")]
    routine: EncodedRoutine,
    #[prost(uint32, repeated, tag = "2")]
    bounds: Vec<u32>,
    #[prost(message, required, tag = "3")]
    schema: datafusion_proto::protobuf::Schema,
}

impl PartitionsExec {
    pub(super) fn encode(&self, linker: &Linker) -> Result<EncodedPartitions> {
        let (routine, schema) = (linker.encode(&self.routine)?, self.schema().try_into()?);
        Ok(EncodedPartitions { routine, bounds: self.bounds.clone(), schema })
    }

    pub(super) fn decode(encoded: EncodedPartitions, rows: Plan, linker: &Linker) -> Result<Self> {
        let (routine, schema) = (linker.decode(encoded.routine)?, (&encoded.schema).try_into()?);
        Ok(Self::new(rows, routine.into(), encoded.bounds, Arc::new(schema)))
    }
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedLookup {
    #[prost(message, required, tag = "1")]
    lookup: Lookup,
    #[prost(message, required, tag = "2")]
    added: datafusion_proto_common::Schema,
}

impl LookupExec {
    pub(super) fn encode(&self) -> Result<EncodedLookup> {
        Ok(EncodedLookup { lookup: self.lookup.clone(), added: (&*self.added).try_into()? })
    }

    pub(super) fn decode(encoded: EncodedLookup, rows: Plan) -> Result<Self> {
        Ok(Self::new(rows, encoded.lookup, Arc::new((&encoded.added).try_into()?)))
    }
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedDraw {
    #[prost(bytes, tag = "1")]
    value: Vec<u8>,
    #[prost(string, tag = "2")]
    name: String,
}

impl DrawExec {
    pub(super) fn encode(
        &self,
        codec: &dyn PhysicalExtensionCodec,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<EncodedDraw> {
        let value = converter.physical_expr_to_proto(&self.value, codec)?.encode_to_vec();
        Ok(EncodedDraw { value, name: self.name.clone() })
    }

    pub(super) fn decode(
        EncodedDraw { value, name }: EncodedDraw,
        rows: Plan,
        context: &PhysicalPlanDecodeContext<'_>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Self> {
        let value = Message::decode(&value[..]).map_err(bug)?;
        let value = converter.proto_to_physical_expr(&value, &rows.schema(), context)?;
        Self::new(rows, value, name)
    }
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedPrivacy {
    #[prost(oneof = "Step", tags = "1, 2, 3")]
    step: Option<Step>,
    #[prost(uint32, tag = "4")]
    keys: u32,
    #[prost(message, required, tag = "5")]
    schema: datafusion_proto_common::Schema,
}

impl PrivacyExec {
    pub(super) fn encode(&self) -> Result<EncodedPrivacy> {
        let (step, keys) = (Some(self.step.clone()), self.keys as u32);
        Ok(EncodedPrivacy { step, keys, schema: (&*self.schema()).try_into()? })
    }

    pub(super) fn decode(encoded: EncodedPrivacy, rows: Plan) -> Result<Self> {
        let step = encoded.step.ok_or_else(|| bug("a private operator has no step"))?;
        Ok(Self::new(rows, step, encoded.keys as usize, Arc::new((&encoded.schema).try_into()?)))
    }
}
