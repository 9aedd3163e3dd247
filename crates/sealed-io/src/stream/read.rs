//! Opens a consumer's streams, has the guard check them, and only then reads rows.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::ipc::reader::StreamDecoder;
use bytes::Bytes;
use davy_error::{Error, Result};
use davy_sealed::Violation;
use davy_sealed::guard::admit;
use davy_sealed::job::Job;
use davy_sealed::keys::StreamSecret;
use davy_sealed::stream::{StreamReader, Unguarded, Views};
use davy_wire::{Id, ObjectName, Pick, Picks, TaskId};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::layout::{self, MAX_SECTION, Section};
use crate::io::Io;

const OPEN_AT_ONCE: usize = 32;
const READ_AHEAD: usize = 2;

/// The rows of one admitted stream. It ends in an error unless its last block came.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// The untrusted locations of a stream's blocks.
struct Blocks {
    object: ObjectName,
    places: Vec<Range<u64>>,
    last: Bytes,
}

/// Returns, for each input of `reader`, the rows from each producing task; and the views to pass
/// on.
pub async fn open_inputs(
    io: &Io,
    job: &Job,
    job_id: Id,
    secret: &StreamSecret,
    reader: TaskId,
    picks: &Picks,
) -> Result<(Vec<Vec<Batches>>, Views)> {
    let (mut offered, mut blocks) = (Vec::new(), Vec::new());
    for (input, edge) in (0..).zip(job.inputs(reader.stage)) {
        let me = edge.consumer(reader.stage, input, reader.task);
        let consumers: Vec<_> =
            job.outputs(edge.stage).into_iter().flat_map(|(_, to)| to).collect();
        let slot = consumers.iter().position(|consumer| *consumer == me);
        let slot = slot.ok_or_else(|| io.violation(Violation::Misaddressed(reader)))?;

        // One pick too many is enough for the guard to refuse. Taking no more bounds the memory
        // that a host can make this reader hold.
        let enough = job.stages[edge.stage as usize].tasks as usize + 1;
        let picks = picks.0.iter().filter(|pick| pick.task.stage == edge.stage).take(enough);
        let opening: Vec<_> =
            picks.map(|pick| open(io, job_id, secret, *pick, slot, consumers.len())).collect();
        let opened: Vec<_> = stream::iter(opening).buffered(OPEN_AT_ONCE).try_collect().await?;
        let (streams, places): (Vec<_>, Vec<_>) = opened.into_iter().unzip();
        offered.push(streams);
        blocks.push(places);
    }

    let admitted =
        admit(job, job_id, reader, offered).map_err(|violation| io.violation(violation))?;
    let input = |(readers, blocks): (Vec<_>, Vec<_>)| {
        readers
            .into_iter()
            .zip(blocks)
            .map(|(reader, blocks)| batches(io, reader, blocks))
            .collect()
    };
    Ok((admitted.inputs.into_iter().zip(blocks).map(input).collect(), admitted.views))
}

async fn open(
    io: &Io,
    job: Id,
    secret: &StreamSecret,
    pick: Pick,
    slot: usize,
    slots: usize,
) -> Result<(Unguarded, Blocks)> {
    let object = ObjectName::output(job, pick.output);
    let malformed = |error| io.violation(error);
    let mut slot =
        io.read(&object, layout::slot(pick.size, slot, slots).map_err(malformed)?).await?;
    let section = layout::take_place(&mut slot, MAX_SECTION).map_err(malformed)?;
    let Section { header, blocks, last } =
        Section::decode(io.read(&object, section).await?).map_err(malformed)?;
    let stream = Unguarded::open(secret, &header).map_err(|violation| io.violation(violation))?;
    Ok((stream, Blocks { object, places: blocks, last }))
}

fn batches(io: &Io, reader: StreamReader, blocks: Blocks) -> Batches {
    let Blocks { object, places, last } = blocks;
    let (io, fetcher) = (io.clone(), io.clone());
    let fetch = move |place| {
        let (io, object) = (fetcher.clone(), object.clone());
        async move { io.read(&object, place).await }
    };
    let sealed =
        stream::iter(places).map(fetch).buffered(READ_AHEAD).chain(stream::iter([Ok(last)]));

    let state = (sealed.boxed(), reader, StreamDecoder::new(), io);
    let decoded =
        stream::try_unfold(state, |(mut sealed, mut reader, mut decoder, io)| async move {
            let Some(block) = sealed.try_next().await? else {
                reader.finish().map_err(|violation| io.violation(violation))?;
                return Ok::<_, Error>(None);
            };
            let plaintext = reader.open(block).map_err(|violation| io.violation(violation))?;
            let (mut buffer, mut batches) = (Buffer::from(plaintext), Vec::new());
            while let Some(batch) = decoder.decode(&mut buffer)? {
                batches.push(Ok(batch));
            }
            Ok(Some((stream::iter(batches), (sealed, reader, decoder, io))))
        });
    decoded.try_flatten().boxed()
}
