//! Users' code in plans: as functions of rows, as aggregates, and as stages of RDDs.
//!
//! The client builds plans from [`Routine`]s that cannot run. Decoding a plan in a task binds each
//! to that task's [`Sandboxes`].

mod aggregate;
mod group_buffer;
mod partitions;
pub mod recall;
mod sandboxes;
mod scalar;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use datafusion_common::{Result, internal_err};
use davy_functions::Type;
use davy_sealed::code::Wasm;

pub use self::aggregate::UserAggregate;
pub use self::partitions::PartitionsExec;
pub use self::sandboxes::Sandboxes;
pub use self::scalar::UserScalar;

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
