//! How jobs are to run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

/// Called with a stage's number, how many of its tasks have finished, and how many it has.
pub type Progress = Arc<dyn Fn(u32, u32, u32) + Send + Sync>;

#[derive(Debug, Clone)]
pub struct Binaries {
    /// The host to start on this machine.
    pub host: PathBuf,
    /// The enclave to start on this machine, and to expect anywhere unless a policy says otherwise.
    pub enclave: PathBuf,
}

#[derive(Clone)]
pub struct Settings {
    /// The command that starts a cluster's runner, or `None` for this machine.
    pub runner: Option<Vec<String>>,
    /// How many enclaves to start on this machine, or to count on in a cluster.
    pub enclaves: usize,
    /// Forces this many tasks in every stage that can be split.
    pub partitions: Option<usize>,
    pub policy: Option<PathBuf>,
    pub allow_simulated: bool,
    pub progress: Option<Progress>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            runner: None,
            enclaves: 1,
            partitions: None,
            policy: None,
            allow_simulated: false,
            progress: None,
        }
    }
}

impl Settings {
    /// Each enclave's threads. A cluster gives a task one core.
    pub(crate) fn threads(&self) -> usize {
        if self.runner.is_some() { 1 } else { (cores() / self.enclaves).max(1) }
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
