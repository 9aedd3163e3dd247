//! A checkpoint names one entry of a log, and so its whole history up to there. Two people who
//! compare checkpoints by another way than the store find out if it has shown them two histories.

use std::{fmt, str::FromStr};

use davy_wire::Malformed;

use crate::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Checkpoint {
    pub number: u64,
    pub hash: Digest,
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.number, self.hash)
    }
}

impl FromStr for Checkpoint {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parse = |(number, hash): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, hash: hash.parse().ok()? })
        };
        text.split_once(':').and_then(parse).ok_or(Malformed("checkpoint"))
    }
}
