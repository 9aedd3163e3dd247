//! How jobs are to run.

use std::path::PathBuf;
use std::sync::Arc;

use davy_attest::{Policy, Roots};
use davy_error::Result;

use crate::attest::read_policy;

/// Called with a stage's number, how many of its tasks have finished, and how many it has.
pub type Progress = Arc<dyn Fn(u32, u32, u32) + Send + Sync>;

#[derive(Debug, Clone)]
pub struct Binaries {
    /// The host to start on this machine.
    pub host: PathBuf,
    /// The enclave to start on this machine, and to expect anywhere unless a policy says otherwise.
    pub enclave: PathBuf,
}

impl Binaries {
    pub(crate) fn compiler(&self) -> PathBuf {
        self.enclave.with_file_name("davy-compile")
    }
}

#[derive(Clone)]
pub struct Options {
    /// The command that starts a cluster's runner, or `None` for this machine. It ends in the
    /// host's command, to which each job's owners are added.
    pub runner: Option<Vec<String>>,
    /// How many enclaves to start on this machine, or to count on in a cluster.
    pub enclaves: usize,
    /// The threads of each enclave on this machine.
    pub threads: usize,
    /// The number of partitions that Spark is to use, if the user has chosen one.
    pub partitions: Option<usize>,
    /// The cap on each enclave's whole process. With `None`, each takes one from its own machine.
    pub memory: Option<u64>,
    /// Whether operators are to spill however little they hold.
    pub force_spill: bool,
    /// The memory that one instance of a user's code may hold.
    pub code_memory: u64,
    /// Whether to compile users' code as for SGX, whatever the policy accepts.
    pub bounds_checks: bool,
    /// The image that this machine's hosts start, in place of a simulated enclave.
    pub image: Option<PathBuf>,
    /// The file that says which enclaves to accept.
    pub policy: Option<PathBuf>,
    /// Whether to accept simulated evidence that comes through the store.
    pub allow_simulated: bool,
    /// The certificates at which every chain of evidence must end.
    pub roots: Roots,
    pub progress: Option<Progress>,
}

impl Options {
    /// Reads the policy's file, if there is one. It is read anew for each job.
    pub fn policy(&self) -> Result<Option<Policy>> {
        self.policy.as_deref().map(read_policy).transpose()
    }
}
