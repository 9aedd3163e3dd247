//! How jobs are to run.

use std::path::PathBuf;
use std::sync::Arc;

use davy_attest::Roots;
pub use davy_machine::cores;

/// With less, the enclave's own code would leave no room for rows.
pub const MIN_MEMORY: u64 = 112 << 20;
/// Each thread has its own pages being decoded, its own batches and its own part of every operator.
const THREAD_BYTES: u64 = 112 << 20;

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
pub struct Settings {
    /// The command that starts a cluster's runner, or `None` for this machine. It ends in the
    /// host's command, to which each job's owners are added.
    pub runner: Option<Vec<String>>,
    /// How many enclaves to start on this machine, or to count on in a cluster.
    pub enclaves: usize,
    /// Forces this many tasks in every stage that can be split.
    pub partitions: Option<usize>,
    /// Plans for this many threads in each enclave, whatever this machine has.
    pub threads: Option<usize>,
    pub policy: Option<PathBuf>,
    pub allow_simulated: bool,
    /// The cap on each enclave's whole process. With `None`, each takes one from its own machine.
    pub memory: Option<u64>,
    /// What plans take that cap to be.
    pub default_memory: u64,
    /// Whether to apply the rules that only make a plan faster.
    pub optimizer: bool,
    /// Has operators spill however little they hold.
    pub force_spill: bool,
    /// If this is not set, a query is oblivious if it reads an oblivious table.
    pub oblivious: Option<bool>,
    /// In oblivious mode, the most rows that a join without a unique key may give.
    pub bound: Option<u64>,
    /// Lets the runner, which must be Spark, work on exposed columns.
    pub trust_host: bool,
    /// The client does all that enclaves would.
    pub no_enclave: bool,
    /// The memory that one instance of a user's code may hold.
    pub code_memory: u64,
    /// Compiles users' code as for SGX, whatever the policy accepts.
    pub bounds_checks: bool,
    /// The image that this machine's hosts start, in place of a simulated enclave.
    pub image: Option<PathBuf>,
    pub roots: Roots,
    pub reuse: Option<crate::ReuseSettings>,
    pub progress: Option<Progress>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            runner: None,
            enclaves: 1,
            partitions: None,
            threads: None,
            policy: None,
            allow_simulated: false,
            memory: None,
            default_memory: davy_machine::default_cap(),
            optimizer: true,
            force_spill: false,
            oblivious: None,
            bound: None,
            trust_host: false,
            no_enclave: false,
            code_memory: 1 << 30,
            bounds_checks: false,
            image: None,
            roots: Roots::vendors(),
            reuse: None,
            progress: None,
        }
    }
}

impl Settings {
    /// How many partitions of an RDD can run at once.
    pub fn parallelism(&self) -> usize {
        self.partitions.unwrap_or((self.enclaves * self.threads()).max(2))
    }

    /// Each enclave's threads. A cluster gives a task one core.
    pub(crate) fn threads(&self) -> usize {
        if let Some(threads) = self.threads {
            return threads;
        }
        let affordable = self.memory.map_or(usize::MAX, |cap| (cap / THREAD_BYTES) as usize);
        if self.runner.is_some() { 1 } else { (cores() / self.enclaves).min(affordable).max(1) }
    }
}
