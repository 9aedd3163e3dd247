//! The line protocol between a scheduler and a host.
//!
//! The lines are text, so that Spark's `TRANSFORM` and Hadoop Streaming can carry them unchanged.

use std::{fmt, str::FromStr};

use crate::{Id, Malformed, TaskId};

/// The longest line that a host or a runner may send.
pub const MAX_LINE: usize = 64 << 10;
const MALFORMED: Malformed = Malformed("line");

/// A line to a host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Instruction {
    Run(Order),
    Grant(Vec<u8>),
}

/// Tells a host to run one task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub job: Id,
    pub task: TaskId,
    /// Names the stored [`Picks`](crate::Picks), for a stage that has inputs.
    pub picks: Option<Id>,
}

/// A line from a host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    Evidence(Vec<u8>),
    Ended(TaskId, State),
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    Done {
        output: Id,
        size: u64,
        receipt: Vec<u8>,
    },
    /// The task failed. The receipt gives the cause, and only the client can open it.
    Failed {
        receipt: Vec<u8>,
    },
    /// The store no longer has this output of an earlier task.
    Lost {
        output: Id,
    },
    /// The enclave did not accept the grants.
    Refused,
    /// The enclave or the store broke down. Another attempt may succeed.
    Broken {
        cause: String,
    },
}

impl State {
    /// Makes a [`Self::Broken`] whose cause is one short line that is safe to print.
    pub fn broken(cause: impl fmt::Display) -> Self {
        Self::Broken { cause: printable(&cause.to_string()) }
    }
}

/// Shortens text from an untrusted part, and replaces all but printable ASCII with spaces.
pub fn printable(text: &str) -> String {
    let clean = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
    text.trim().chars().take(600).map(clean).collect()
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(Order { job, task, picks }) => {
                let picks = picks.map_or("-".to_owned(), |id| id.to_string());
                write!(f, "run {job} {} {} {picks}", task.stage, task.task)
            }
            Self::Grant(grant) => write!(f, "grant {}", hex::encode(grant)),
        }
    }
}

impl FromStr for Instruction {
    type Err = Malformed;

    fn from_str(line: &str) -> Result<Self, Malformed> {
        match words(line)[..] {
            ["run", job, stage, task, picks] => Ok(Self::Run(Order {
                job: job.parse()?,
                task: task_id(stage, task)?,
                picks: (picks != "-").then(|| picks.parse()).transpose()?,
            })),
            ["grant", grant] => Ok(Self::Grant(unhex(grant)?)),
            _ => Err(MALFORMED),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (TaskId { stage, task }, state) = match self {
            Self::Evidence(evidence) => return write!(f, "evidence {}", hex::encode(evidence)),
            Self::Ended(task, state) => (task, state),
        };
        match state {
            State::Done { output, size, receipt } => {
                write!(f, "done {stage} {task} {output} {size} {}", hex::encode(receipt))
            }
            State::Failed { receipt } => {
                write!(f, "failed {stage} {task} {}", hex::encode(receipt))
            }
            State::Lost { output } => write!(f, "lost {stage} {task} {output}"),
            State::Refused => write!(f, "refused {stage} {task}"),
            State::Broken { cause } => write!(f, "broken {stage} {task} {cause}"),
        }
    }
}

impl FromStr for Notice {
    type Err = Malformed;

    fn from_str(line: &str) -> Result<Self, Malformed> {
        let words = words(line);
        let (kind, task, rest) = match words[..] {
            ["evidence", evidence] => return Ok(Self::Evidence(unhex(evidence)?)),
            [kind, stage, task, ref rest @ ..] => (kind, task_id(stage, task)?, rest),
            _ => return Err(MALFORMED),
        };
        let state = match (kind, rest) {
            ("done", [output, size, receipt]) => State::Done {
                output: output.parse()?,
                size: size.parse().map_err(|_| MALFORMED)?,
                receipt: unhex(receipt)?,
            },
            ("failed", [receipt]) => State::Failed { receipt: unhex(receipt)? },
            ("lost", [output]) => State::Lost { output: output.parse()? },
            ("refused", []) => State::Refused,
            ("broken", cause) => State::broken(cause.join(" ")),
            _ => return Err(MALFORMED),
        };
        Ok(Self::Ended(task, state))
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split_ascii_whitespace().collect()
}

fn task_id(stage: &str, task: &str) -> Result<TaskId, Malformed> {
    let number = |word: &str| word.parse().map_err(|_| MALFORMED);
    Ok(TaskId { stage: number(stage)?, task: number(task)? })
}

fn unhex(word: &str) -> Result<Vec<u8>, Malformed> {
    hex::decode(word).map_err(|_| MALFORMED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_round_trip() {
        let (id, task) = (Id([9; 16]), TaskId { stage: 1, task: 2 });
        for picks in [None, Some(id)] {
            let order = Instruction::Run(Order { job: id, task, picks });
            assert_eq!(order.to_string().parse(), Ok(order));
        }
        for state in [
            State::Done { output: id, size: 3, receipt: vec![4] },
            State::Failed { receipt: vec![5] },
            State::Lost { output: id },
            State::Refused,
            State::broken("disk full"),
        ] {
            let notice = Notice::Ended(task, state);
            assert_eq!(notice.to_string().parse(), Ok(notice));
        }
    }

    #[test]
    fn a_host_cannot_drive_the_terminal() {
        let notice: Notice = "broken 0 0 a\x1b[2Jb".parse().unwrap();
        assert_eq!(notice.to_string(), "broken 0 0 a [2Jb");
    }
}
