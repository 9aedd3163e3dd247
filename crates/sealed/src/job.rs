//! A job: the static graph of stages that its owners granted.

use davy_wire::{Id, Malformed, Outline, StageOutline};
use prost::Message;

use crate::chunks::EncodedFileRef;
use crate::cipher::Envelope;
use crate::code::CodeRef;
use crate::keys::Share;
use crate::{Digest, Violation};

const ENVELOPE: Envelope = Envelope { name: "job", magic: b"DAVYJOB1" };
/// A job is padded to a multiple of this, so that its size says little about its plan.
const PAD_TO: usize = 4 << 10;

#[derive(Clone, PartialEq, Message)]
pub struct Job {
    /// Each stage reads only from earlier stages. The last stage's output is the result.
    #[prost(message, repeated, tag = "1")]
    pub stages: Vec<Stage>,
    /// The files that the job reads. Plans name a file by its index in this list.
    #[prost(message, repeated, tag = "2")]
    pub files: Vec<EncodedFileRef>,
    /// The public keys of the owners who get the result.
    #[prost(bytes, repeated, tag = "3")]
    pub recipients: Vec<Vec<u8>>,
    /// The users' programs. Plans name a program by its index in this list, and no other code runs.
    #[prost(message, repeated, tag = "4")]
    pub code: Vec<CodeRef>,
    /// The memory that one instance of a program may hold.
    #[prost(uint64, tag = "5")]
    pub code_memory: u64,
    /// The cap on each enclave's whole process. With zero, each enclave derives one from its
    /// machine.
    #[prost(uint64, tag = "6")]
    pub memory: u64,
    /// Whether the stages hold oblivious programs in place of plans.
    #[prost(bool, tag = "7")]
    pub oblivious: bool,
    /// Whether operators are to spill however little they hold.
    #[prost(bool, tag = "8")]
    pub force_spill: bool,
    /// In a joint job, the public keys that the enclave's identity must have, in order.
    #[prost(bytes, repeated, tag = "11")]
    pub owners: Vec<Vec<u8>>,
    /// In a joint job, the holder of each of `files`.
    #[prost(message, repeated, tag = "12")]
    pub holders: Vec<Holder>,
    /// In a job with noise, the holder of each private offer's secret.
    #[prost(message, repeated, tag = "13")]
    pub noise: Vec<Holder>,
    /// If there are any, the task fetches these columns before it starts, and then neither reads nor
    /// spills. So its requests do not depend on the rows.
    #[prost(message, repeated, tag = "14")]
    pub preloads: Vec<Preload>,
}

/// Some columns of all the files of one table.
#[derive(Clone, PartialEq, Message)]
pub struct Preload {
    /// The index of the table's first file in the job's list.
    #[prost(uint32, tag = "1")]
    pub first_file: u32,
    #[prost(uint32, tag = "2")]
    pub files: u32,
    #[prost(string, repeated, tag = "3")]
    pub columns: Vec<String>,
}

/// The owner who must grant a file's key or a noise secret, and a commitment to it.
#[derive(Clone, PartialEq, Message)]
pub struct Holder {
    /// An index into the job's owners.
    #[prost(uint32, tag = "1")]
    pub owner: u32,
    #[prost(bytes, tag = "2")]
    pub commitment: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Stage {
    #[prost(uint32, tag = "1")]
    pub tasks: u32,
    #[prost(message, repeated, tag = "2")]
    pub inputs: Vec<Input>,
    /// The operators, as the `operators` crate encodes them.
    #[prost(bytes, tag = "3")]
    pub plan: Vec<u8>,
}

/// An edge of the graph.
#[derive(Clone, PartialEq, Message)]
pub struct Input {
    #[prost(uint32, tag = "1")]
    pub stage: u32,
    /// Whether each producer writes one stream for all consumers, rather than one for each.
    #[prost(bool, tag = "2")]
    pub broadcast: bool,
    /// Which rows go to which consumer, as the `operators` crate encodes it.
    #[prost(bytes, tag = "3")]
    pub routing: Vec<u8>,
}

/// The address of a stream: the stage, input and task that may read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Consumer {
    /// Each recipient counts as a stage after the last.
    pub stage: u32,
    pub input: u32,
    /// `None` for a broadcast.
    pub task: Option<u32>,
}

/// A job's id, and a commitment to its plaintext. Each grant holds one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JobRef {
    pub id: Id,
    pub digest: Digest,
    pub sealed_len: u64,
}

impl Job {
    pub fn outline(&self, job: Id) -> Outline {
        let stage = |stage: &Stage| StageOutline {
            tasks: stage.tasks,
            inputs: stage.inputs.iter().map(|input| input.stage).collect(),
        };
        Outline { job, stages: self.stages.iter().map(stage).collect() }
    }

    /// Returns the stage number under which the first recipient reads the result. Other recipients
    /// take the following numbers.
    pub fn client(&self) -> u32 {
        self.stages.len() as u32
    }

    /// Returns the edges into `stage`. A recipient has one, from the last stage.
    pub fn inputs(&self, stage: u32) -> Vec<Input> {
        match self.stages.get(stage as usize) {
            Some(stage) => stage.inputs.clone(),
            None => vec![Input { stage: self.client() - 1, broadcast: true, routing: vec![] }],
        }
    }

    /// Returns the edges out of `stage`, each with the consumers of its streams, in stored order.
    pub fn outputs(&self, stage: u32) -> Vec<(Input, Vec<Consumer>)> {
        let mut outputs = Vec::new();
        for reader in stage + 1..self.client() + self.recipients.len().max(1) as u32 {
            for (input, edge) in (0..).zip(self.inputs(reader)) {
                if edge.stage == stage {
                    let tasks = if edge.broadcast { 1 } else { self.stages[reader as usize].tasks };
                    let consumers = (0..tasks).map(|task| edge.consumer(reader, input, task));
                    outputs.push((edge.clone(), consumers.collect()));
                }
            }
        }
        outputs
    }

    pub fn seal(&self, id: Id, share: &Share) -> (JobRef, Vec<u8>) {
        let plaintext = self.padded();
        let sealed = ENVELOPE.seal(&share.0, &id.0, &plaintext);
        (JobRef { id, digest: blake3::hash(&plaintext), sealed_len: sealed.len() as u64 }, sealed)
    }

    /// Returns the hash of the plaintext, which is the same for every run of the job, whoever seals
    /// it.
    pub fn digest(&self) -> Digest {
        blake3::hash(&self.padded())
    }

    /// Opens a job under the share of whichever owner runs it, and returns that share too. The
    /// plaintext must match the digest that every owner signed, so the runner cannot alter it.
    pub(crate) fn open<'a>(
        sealed: &[u8],
        job: &JobRef,
        shares: &'a [Share],
    ) -> Result<(Self, &'a Share), Violation> {
        let open = |share: &'a Share| {
            let plaintext = ENVELOPE.open(&share.0, &job.id.0, sealed).ok();
            let plaintext = plaintext.filter(|plaintext| blake3::hash(plaintext) == job.digest)?;
            Some((Self::decode_length_delimited(&plaintext[..]).ok()?, share))
        };
        let (job, share) = shares.iter().find_map(open).ok_or(ENVELOPE.forged())?;
        if job.is_well_formed() { Ok((job, share)) } else { Err(Malformed("job").into()) }
    }

    /// Returns whether there is a last stage and every edge comes from an earlier stage. The other
    /// methods and the guard index `stages` on that assumption.
    fn is_well_formed(&self) -> bool {
        let reads_earlier =
            |(number, stage): (u32, &Stage)| stage.inputs.iter().all(|edge| edge.stage < number);
        !self.stages.is_empty() && (0..).zip(&self.stages).all(reads_earlier)
    }

    fn padded(&self) -> Vec<u8> {
        let mut plaintext = self.encode_length_delimited_to_vec();
        plaintext.resize(plaintext.len().next_multiple_of(PAD_TO), 0);
        plaintext
    }
}

impl Input {
    /// Returns the address of `task` of `stage`, for which this edge is input number `input`.
    pub fn consumer(&self, stage: u32, input: u32, task: u32) -> Consumer {
        Consumer { stage, input, task: (!self.broadcast).then_some(task) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seals and opens a job that has a stage for each list of inputs.
    fn open(graph: &[&[u32]]) -> Result<(), Violation> {
        let input = |&stage: &u32| Input { stage, ..Input::default() };
        let stage = |inputs: &&[u32]| Stage {
            inputs: inputs.iter().map(input).collect(),
            ..Stage::default()
        };
        let job = Job { stages: graph.iter().map(stage).collect(), ..Job::default() };
        let shares = [Share::generate()];
        let (reference, sealed) = job.seal(crate::random_id(), &shares[0]);
        Job::open(&sealed, &reference, &shares).map(drop)
    }

    #[test]
    fn a_job_has_a_stage_and_reads_only_earlier_stages() {
        assert_eq!(open(&[&[], &[0], &[1, 0]]), Ok(()));
        for graph in [&[][..], &[&[0][..]], &[&[1], &[]], &[&[], &[u32::MAX]]] {
            assert_eq!(open(graph), Err(Malformed("job").into()));
        }
    }
}
