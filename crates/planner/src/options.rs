//! What a plan is made for: how many enclaves, threads and bytes there are.

#[derive(Debug, Clone)]
pub struct Options {
    pub placement: Placement,
    /// Whether a cluster places the tasks, rather than this machine.
    pub on_cluster: bool,
    pub enclaves: usize,
    /// The threads in each enclave.
    pub threads: usize,
    /// Forces this many tasks in every stage that can be split.
    pub partitions: Option<usize>,
    /// The cap on each enclave's whole process. With `None`, each enclave derives one from its
    /// machine.
    pub memory: Option<u64>,
    /// The cap that plans assume if `memory` is `None`.
    pub default_memory: u64,
    /// Whether to apply the rules that only make a plan faster.
    pub optimizer: bool,
    /// Whether operators are to spill however little they hold.
    pub force_spill: bool,
}

/// Where plaintext is worked on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Enclaves,
    /// On the owner's own machine, in one task, with no enclave.
    Client,
}

impl Options {
    /// The lowest memory cap. With less, the enclave's own code would leave no room for rows.
    pub const MIN_MEMORY: u64 = 112 << 20;
}
