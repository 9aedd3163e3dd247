//! The integrity failures that an untrusted part can cause.

use davy_wire::{Malformed, ObjectName, TaskId};

/// Proof that an untrusted part misbehaved or broke. It holds only what that part already knows.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("the store has no object {0}")]
    Missing(ObjectName),
    #[error("the object {0} is cut short")]
    Short(ObjectName),
    #[error("the object {0} is not what was sealed")]
    Changed(ObjectName),
    #[error("a {0} is not authentic")]
    Forged(&'static str),
    #[error("a stream ends before its last block")]
    Unfinished,
    #[error("a stream goes on after its last block")]
    Overlong,
    #[error("the output of {0} was meant for another job or consumer")]
    Misaddressed(TaskId),
    #[error("the output of {0} was left out")]
    Skipped(TaskId),
    #[error("the output of {0} was given twice")]
    Repeated(TaskId),
    #[error("outputs from different runs of stage {0} were mixed")]
    MixedRuns(u32),
    #[error("an untrusted part sent a {0}")]
    Malformed(#[from] Malformed),
}

impl From<Violation> for davy_error::Error {
    fn from(violation: Violation) -> Self {
        Self::integrity(&violation).with_source(violation)
    }
}
