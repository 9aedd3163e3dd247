//! Users' code in plans: as functions of rows, as aggregates, and as stages of RDDs.
//!
//! The client builds plans from [`Routine`]s that cannot run. Decoding a plan in a task binds each
//! to that task's [`Sandboxes`].

mod aggregate;
mod gather;
mod partitions;
pub mod recall;
mod sandboxes;
mod scalar;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err, internal_err};
use davy_functions::Type;
use davy_sealed::code::Wasm;
use prost::Message;

pub use self::aggregate::UserAggregate;
pub(crate) use self::partitions::EncodedPartitions;
pub use self::partitions::PartitionsExec;
pub use self::sandboxes::Sandboxes;
pub use self::scalar::UserScalar;
use crate::codec::external;

/// One entry into a program, for arguments of certain types.
#[derive(Debug, Clone)]
pub struct Routine {
    /// As its author knows it.
    pub name: String,
    /// Tells apart functions of one name, as lambdas are.
    pub number: u64,
    pub entry: Entry,
    pub args: Vec<Type>,
    pub returns: Vec<Type>,
    pub deterministic: bool,
    /// If its author lets its results be reused, what names its code wherever it is loaded.
    pub reusable: Option<davy_sealed::Digest>,
    pub program: Place,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Entry {
    /// The name of a module's export.
    #[prost(string, tag = "1")]
    Export(String),
    /// A function's source and captured values, for the interpreter.
    #[prost(bytes = "bytes", tag = "2")]
    Python(Bytes),
}

/// Where a routine's program is.
#[derive(Debug, Clone)]
pub enum Place {
    Client(Arc<Wasm>),
    /// At this place in the job's list.
    Task(Arc<Sandboxes>, usize),
}

/// Turns programs into places in the job's list, and back.
#[derive(Debug)]
pub enum Linker {
    Client(Mutex<Vec<Arc<Wasm>>>),
    Task(Arc<Sandboxes>),
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct EncodedRoutine {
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

impl Routine {
    /// DataFusion takes two expressions of one name to be the same.
    fn unique_name(&self) -> String {
        format!("{}#{}", self.name, self.number)
    }

    fn sandboxes(&self) -> Result<(&Sandboxes, usize)> {
        match &self.program {
            Place::Task(sandboxes, program) => Ok((sandboxes, *program)),
            Place::Client(_) => internal_err!("{} runs only in an enclave", self.name),
        }
    }
}

impl Linker {
    pub fn client() -> Self {
        Self::Client(Mutex::default())
    }

    /// The programs of the plans that have been encoded, in the order that the job must list them.
    pub fn programs(&self) -> Vec<Arc<Wasm>> {
        match self {
            Self::Client(used) => used.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            Self::Task(_) => vec![],
        }
    }

    pub(crate) fn encode(&self, routine: &Routine) -> Result<EncodedRoutine> {
        let (Self::Client(used), Place::Client(wasm)) = (self, &routine.program) else {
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
            types: serde_json::to_string(&(&routine.args, &routine.returns)).map_err(external)?,
            deterministic: routine.deterministic,
            program: program as u32,
        })
    }

    pub(crate) fn decode(&self, encoded: EncodedRoutine) -> Result<Routine> {
        let Self::Task(sandboxes) = self else { return internal_err!("only a task decodes plans") };
        let EncodedRoutine { entry, name, number, types, deterministic, program } = encoded;
        let entry = entry.ok_or_else(|| internal_datafusion_err!("{name} has no entry"))?;
        let (args, returns) = serde_json::from_str(&types).map_err(external)?;
        let program = Place::Task(sandboxes.clone(), program as usize);
        Ok(Routine { name, number, entry, args, returns, deterministic, reusable: None, program })
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        (self.number, &self.args) == (other.number, &other.args)
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}
