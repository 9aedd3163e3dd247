//! Checks that a sealed stream opens if it is unchanged, and in no other case.
//!
//! The input is a list of edits to a valid stream, as a fuzzer cannot guess an authentication tag.

#![no_main]

use davy_sealed::guard::admit;
use davy_sealed::job::{Input, Job, Stage};
use davy_sealed::keys::{Share, StreamSecret};
use davy_sealed::stream::{Header, StreamWriter, Unguarded};
use davy_sealed::{Violation, random_id};
use davy_wire::{Id, TaskId};

const JOB: Id = Id([7; 16]);
const READER: TaskId = TaskId { stage: 1, task: 0 };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let secret = Share::generate().result_secret();
    assert!(Unguarded::open(&secret, bytes).is_err());

    let Some((&split, rest)) = bytes.split_first() else { return };
    let (plaintext, edits) = rest.split_at(usize::from(split).min(rest.len()));
    let stage = |inputs| Stage { tasks: 1, inputs, plan: vec![] };
    let job = Job { stages: vec![stage(vec![]), stage(vec![Input::default()])], ..Job::default() };
    let written = write(&job, &secret, plaintext);
    let mut parts = written.clone();
    edits.as_chunks().0.iter().take(16).for_each(|each| edit(&mut parts, *each));

    let expected = (parts == written).then_some(plaintext);
    assert_eq!(read(&job, &secret, parts).ok().as_deref(), expected);
});

/// Seals `plaintext`, and returns the header followed by the blocks.
fn write(job: &Job, secret: &StreamSecret, plaintext: &[u8]) -> Vec<Vec<u8>> {
    let header = Header {
        job: JOB,
        producer: TaskId { stage: 0, task: 0 },
        attempt: random_id(),
        consumer: job.inputs(READER.stage)[0].consumer(READER.stage, 0, READER.task),
        views: plaintext.iter().take(3).map(|n| (u32::from(*n) + 2, blake3::hash(&[*n]))).collect(),
    };
    let (mut writer, header) = StreamWriter::new(secret, &header);
    let mut parts = vec![header];
    parts.extend(plaintext.chunks(64).map(|block| writer.block(block.to_vec())));
    parts.push(writer.last_block(vec![]));
    parts
}

fn edit(parts: &mut Vec<Vec<u8>>, [kind, part, at, value]: [u8; 4]) {
    let (count, at) = (parts.len(), usize::from(at));
    let (part, other) = (usize::from(part) % count, at % count);
    match kind % 6 {
        0 => parts[part].iter_mut().skip(at).take(1).for_each(|byte| *byte ^= value),
        1 => parts[part].truncate(at),
        2 => parts[part].push(value),
        3 => parts.swap(part, other),
        4 => parts.insert(other, parts[part].clone()),
        _ if count > 1 => drop(parts.remove(part)),
        _ => {}
    }
}

fn read(job: &Job, secret: &StreamSecret, parts: Vec<Vec<u8>>) -> Result<Vec<u8>, Violation> {
    let offered = vec![vec![Unguarded::open(secret, &parts[0])?]];
    let mut reader = admit(job, JOB, READER, offered)?.inputs.remove(0).remove(0);
    let mut plaintext = Vec::new();
    for block in parts.into_iter().skip(1) {
        plaintext.extend(reader.open(block.into())?);
    }
    reader.finish().map(|()| plaintext)
}
