//! The guard: the one check that every consumer of streams makes, the client last of all.
//!
//! The guard admits a task's inputs only if
//!
//! 1. they are exactly one stream from each task of each input stage, addressed to this consumer,
//!    in this job; and
//! 2. they agree on which run of every earlier stage they descend from.
//!
//! A stream is finished only by a task that passed the guard and read its pinned files, and it
//! carries that task's views. By induction, an accepted result comes from exactly one run of every
//! task. The scheduler may retry and speculate freely: it picks the run, but cannot mix two.

use davy_wire::{Id, TaskId};

use crate::job::{Consumer, Job};
use crate::receipt::AccumulatorUpdates;
use crate::stream::{Header, StreamReader, Unguarded, Views};
use crate::{Digest, Violation};

/// The streams that the guard has admitted.
pub struct Admitted {
    /// For each input, a reader for each producing task, in the order in which they were offered.
    pub inputs: Vec<Vec<StreamReader>>,
    /// The views to put in the header of every output.
    pub views: Views,
}

/// Checks both of the module's conditions. `offered` holds, for each input of `reader`'s stage, the
/// streams in the order of their tasks.
pub fn admit(
    job: &Job,
    job_id: Id,
    reader: TaskId,
    offered: Vec<Vec<Unguarded>>,
) -> Result<Admitted, Violation> {
    let edges = job.inputs(reader.stage);
    if offered.len() != edges.len() {
        return Err(Violation::Misaddressed(reader));
    }
    let mut views = Views::new();
    for ((input, edge), streams) in (0..).zip(edges).zip(&offered) {
        let headers: Vec<_> = streams.iter().map(Unguarded::header).collect();
        let consumer = edge.consumer(reader.stage, input, reader.task);
        addressed_to(job_id, edge.stage, consumer, &headers)?;
        one_from_each_task(edge.stage, job.stages[edge.stage as usize].tasks, &headers)?;

        agree(&mut views, edge.stage, view(headers.iter().map(|header| header.attempt)))?;
        for (stage, inherited) in headers.iter().flat_map(|header| &header.views) {
            agree(&mut views, *stage, *inherited)?;
        }
    }
    let admit = |streams: Vec<Unguarded>| streams.into_iter().map(Unguarded::admit).collect();
    Ok(Admitted { inputs: offered.into_iter().map(admit).collect(), views })
}

/// Admits the accumulator updates of a stage's tasks, given in order, if they come from the run
/// that the result descends from. So a task that ran twice is counted once, and none is left out.
pub fn admit_updates(
    views: &Views,
    stage: u32,
    updates: Vec<AccumulatorUpdates>,
) -> Result<Vec<Vec<u8>>, Violation> {
    let attempt =
        |updates: &AccumulatorUpdates| updates.attempt[..].try_into().map_or(Id::default(), Id);
    match views.get(&stage) {
        None => Ok(vec![]),
        Some(run) if *run == view(updates.iter().map(attempt)) => {
            Ok(updates.into_iter().flat_map(|updates| updates.entries).collect())
        }
        Some(_) => Err(Violation::MixedRuns(stage)),
    }
}

fn addressed_to(
    job: Id,
    stage: u32,
    consumer: Consumer,
    headers: &[&Header],
) -> Result<(), Violation> {
    let stray = |h: &&&Header| h.job != job || h.producer.stage != stage || h.consumer != consumer;
    headers.iter().find(stray).map_or(Ok(()), |h| Err(Violation::Misaddressed(h.producer)))
}

fn one_from_each_task(stage: u32, tasks: u32, headers: &[&Header]) -> Result<(), Violation> {
    for task in 0..tasks.max(headers.len() as u32) {
        match headers.get(task as usize).map(|header| header.producer) {
            Some(found) if found.task == task && task < tasks => {}
            Some(found) if found.task < task => return Err(Violation::Repeated(found)),
            _ => return Err(Violation::Skipped(TaskId { stage, task })),
        }
    }
    Ok(())
}

/// Hashes the attempt ids of a stage's tasks, in order. The hash identifies one run of the stage.
fn view(attempts: impl Iterator<Item = Id>) -> Digest {
    let mut hasher = blake3::Hasher::new_derive_key("davy 1 view");
    for attempt in attempts {
        hasher.update(&attempt.0);
    }
    hasher.finalize()
}

fn agree(views: &mut Views, stage: u32, view: Digest) -> Result<(), Violation> {
    if *views.entry(stage).or_insert(view) == view {
        Ok(())
    } else {
        Err(Violation::MixedRuns(stage))
    }
}
