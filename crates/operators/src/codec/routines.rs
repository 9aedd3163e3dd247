//! Encodes users' functions. A plan names each one's program by its index in the job's list.

use std::sync::PoisonError;

use datafusion_common::{Result, internal_datafusion_err, internal_err};
use prost::Message;

use super::Codec;
use crate::code::{Entry, Linker, ProgramLocation, Routine};
use crate::plan::bug;

#[derive(Clone, PartialEq, Message)]
pub(super) struct EncodedRoutine {
    #[prost(oneof = "Entry", tags = "1, 2")]
    entry: Option<Entry>,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(uint64, tag = "4")]
    number: u64,
    /// The types of the arguments and of the results, in JSON.
    #[prost(string, tag = "5")]
    types: String,
    #[prost(bool, tag = "6")]
    deterministic: bool,
    #[prost(uint32, tag = "7")]
    program: u32,
}

impl Linker {
    pub(super) fn encode(&self, routine: &Routine) -> Result<EncodedRoutine> {
        let (Self::Client(used), ProgramLocation::Client(wasm)) = (self, &routine.program) else {
            return internal_err!("only the client encodes plans");
        };
        let mut used = used.lock().unwrap_or_else(PoisonError::into_inner);
        let program =
            used.iter().position(|known| known.digest == wasm.digest).unwrap_or_else(|| {
                used.push(wasm.clone());
                used.len() - 1
            });
        Ok(EncodedRoutine {
            entry: Some(routine.entry.clone()),
            name: routine.name.clone(),
            number: routine.number,
            types: serde_json::to_string(&(&routine.args, &routine.returns)).map_err(bug)?,
            deterministic: routine.deterministic,
            program: program as u32,
        })
    }

    pub(super) fn decode(&self, encoded: EncodedRoutine) -> Result<Routine> {
        let Self::Task(sandboxes) = self else { return internal_err!("only a task decodes plans") };
        let EncodedRoutine { entry, name, number, types, deterministic, program } = encoded;
        let entry = entry.ok_or_else(|| internal_datafusion_err!("{name} has no entry"))?;
        let (args, returns) = serde_json::from_str(&types).map_err(bug)?;
        let program = ProgramLocation::Task(sandboxes.clone(), program as usize);
        Ok(Routine { name, number, entry, args, returns, deterministic, reusable: None, program })
    }
}

/// The encoding of a user's function, which follows [`USER_MARK`].
#[derive(Clone, PartialEq, Message)]
struct Routines {
    #[prost(message, repeated, tag = "1")]
    routines: Vec<EncodedRoutine>,
}

const USER_MARK: &[u8] = b"user";

impl Codec {
    pub(super) fn encode_user(&self, routines: &[Routine], bytes: &mut Vec<u8>) -> Result<()> {
        let routines =
            routines.iter().map(|routine| self.0.encode(routine)).collect::<Result<_>>()?;
        bytes.extend(USER_MARK);
        Routines { routines }.encode(bytes).map_err(bug)
    }

    pub(super) fn decode_user<const N: usize>(&self, bytes: &[u8]) -> Result<Option<[Routine; N]>> {
        let Some(bytes) = bytes.strip_prefix(USER_MARK) else { return Ok(None) };
        let encoded = Routines::decode(bytes).map_err(bug)?.routines.into_iter();
        let routines = encoded.map(|routine| self.0.decode(routine)).collect::<Result<Vec<_>>>()?;
        routines.try_into().map(Some).or_else(|_| internal_err!("a function lacks a routine"))
    }
}
