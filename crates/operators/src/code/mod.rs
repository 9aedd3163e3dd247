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

/// One entry point of a user's program, with the types that it takes and returns.
#[derive(Debug, Clone)]
pub struct Routine {
    /// The name that the function's author gave it.
    pub name: String,
    /// A number that tells apart functions of one name, such as lambdas.
    pub number: u64,
    pub entry: Entry,
    pub args: Vec<Type>,
    pub returns: Vec<Type>,
    pub deterministic: bool,
    /// A digest that identifies the code in any session, if its author allows its results to be
    /// reused.
    pub reusable: Option<davy_sealed::Digest>,
    pub program: ProgramLocation,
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
pub enum ProgramLocation {
    Client(Arc<Wasm>),
    /// In a task, at this index in the job's list of programs.
    Task(Arc<Sandboxes>, usize),
}

/// Converts programs to indices in the job's list when a plan is encoded, and back when it is
/// decoded.
#[derive(Debug)]
pub enum Linker {
    Client(Mutex<Vec<Arc<Wasm>>>),
    Task(Arc<Sandboxes>),
}

impl Routine {
    /// Returns a name that no other routine has. DataFusion takes two expressions of one name to be
    /// the same.
    fn unique_name(&self) -> String {
        format!("{}#{}", self.name, self.number)
    }

    fn sandboxes(&self) -> Result<(&Sandboxes, usize)> {
        match &self.program {
            ProgramLocation::Task(sandboxes, program) => Ok((sandboxes, *program)),
            ProgramLocation::Client(_) => internal_err!("{} runs only in an enclave", self.name),
        }
    }
}

impl Linker {
    pub fn client() -> Self {
        Self::Client(Mutex::default())
    }

    /// Returns the programs of the plans that have been encoded, in the order that the job must
    /// list them.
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
