//! The public shape of a job, and a scheduler's choice of attempts.

use std::fmt;

use bytes::{Buf, BufMut};

use crate::{Id, Malformed};

const PICKS_MAGIC: &[u8; 8] = b"DAVYPIK1";
const PICK_LEN: usize = 32;

/// All that a scheduler knows of a job. A stage reads only from stages before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outline {
    pub job: Id,
    pub stages: Vec<StageOutline>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StageOutline {
    pub tasks: u32,
    /// The numbers of the stages that this stage reads.
    pub inputs: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId {
    pub stage: u32,
    pub task: u32,
}

/// The object that, according to the scheduler, holds a task's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pick {
    pub task: TaskId,
    pub output: Id,
    pub size: u64,
}

/// The outputs that a stage is told to read. The guard decides whether they are the right ones.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Picks(pub Vec<Pick>);

impl Picks {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = PICKS_MAGIC.to_vec();
        for pick in &self.0 {
            bytes.put_u32_le(pick.task.stage);
            bytes.put_u32_le(pick.task.task);
            bytes.put_slice(&pick.output.0);
            bytes.put_u64_le(pick.size);
        }
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let entries = bytes
            .strip_prefix(PICKS_MAGIC)
            .filter(|entries| entries.len() % PICK_LEN == 0)
            .ok_or(Malformed("list of inputs"))?;
        let pick = |mut entry: &[u8]| {
            let task = TaskId { stage: entry.get_u32_le(), task: entry.get_u32_le() };
            let mut output = Id::default();
            entry.copy_to_slice(&mut output.0);
            Pick { task, output, size: entry.get_u64_le() }
        };
        Ok(Self(entries.chunks_exact(PICK_LEN).map(pick).collect()))
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} of stage {}", self.task, self.stage)
    }
}
