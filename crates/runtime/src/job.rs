//! What goes into a run, and what comes out.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use davy_catalog::Usage;
use davy_sealed::code::Wasm;
use davy_sealed::job::{Job, Stage};
use davy_sealed::keys::{FileKey, NoiseSecret};
use davy_sealed::manifest::FileEntry;
use davy_sealed_io::spool::Spool;
use davy_wire::{Id, ObjectName};

use crate::report::Report;

/// A job of this owner alone, as it was planned.
pub struct OwnJob<'a> {
    pub stages: Vec<Stage>,
    pub is_oblivious: bool,
    /// The files that the stages name by index.
    pub files: &'a [FileEntry],
    /// The users' programs that the stages name by index.
    pub programs: Vec<Arc<Wasm>>,
    pub tables: Vec<Id>,
    pub versions: BTreeMap<String, u64>,
}

/// A complete job, and the keys that this owner grants to the enclaves that run it.
#[derive(Default)]
pub struct ReadyJob {
    pub job: Job,
    pub file_keys: HashMap<ObjectName, FileKey>,
    pub noise_secrets: Vec<NoiseSecret>,
    /// In a joint job, what each of this home's tables must have in its log before a grant leaves.
    pub usages: Vec<Usage>,
    /// This home's tables that the job reads, which `vacuum` must spare while it runs.
    pub tables: Vec<Id>,
    /// The version of each named table that the job reads, for the report.
    pub versions: BTreeMap<String, u64>,
}

/// A job's result, once the guard has accepted it.
pub struct Outcome {
    /// The result's rows. An owner who is not a recipient gets none.
    pub rows: Spool,
    /// What users' code added to accumulators.
    pub accumulator_updates: Vec<Vec<u8>>,
    pub report: Report,
}
