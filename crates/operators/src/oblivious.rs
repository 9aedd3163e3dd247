//! Runs an oblivious stage over the same files, streams and guard as any other.
//!
//! Its streams have one binary column. The first value is the task's faults: a bit for each kind of
//! error that a row has met. Each other value is a run of rows, or a file's entry. This module
//! never branches on the rows or the faults.

use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, BinaryArray, FixedSizeBinaryArray, RecordBatch};
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_common_runtime::SpawnedTask;
use davy_oblivious::program::{Program, Route};
use davy_oblivious::{Cells, Machine, Task, WordRows, World};
use davy_sealed::job::{Consumer, Input};
use davy_sealed_io::io::Io;
use davy_sealed_io::stream::OutputWriter;
use davy_sealed_io::table::{RowGroupSource, SealedFiles, cells, write_files};
use futures::executor::block_on;
use futures::{TryStreamExt, stream};
use prost::Message;
use serde::{Deserialize, Serialize};

use crate::Batches;
use crate::plan::bug;

const MESSAGE_WORDS: usize = 1 << 17;

/// The plan of a stage in an oblivious job.
#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub program: Program,
    /// A folder to write the output to, with each column's name and the size of its cells.
    pub write: Option<(String, Vec<(String, usize)>)>,
}

/// The routing of an edge in an oblivious job: which of its producer's outputs it carries, and how.
pub type Routing = (usize, Route);

pub struct Outputs {
    stage: Stage,
    task: usize,
    tables: Vec<WordRows>,
    faults: u64,
}

struct Sources {
    files: SealedFiles,
    inputs: Mutex<Vec<Vec<Batches>>>,
}

pub fn encode(part: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(part).expect("it has no map")
}

/// Runs an encoded [`Stage`] as task number `task` of `tasks`, on `threads` threads.
pub async fn run(
    plan: &[u8],
    [task, tasks, threads]: [usize; 3],
    files: SealedFiles,
    inputs: Vec<Vec<Batches>>,
) -> Result<Outputs> {
    let stage: Stage = serde_json::from_slice(plan).map_err(bug)?;
    let compute = move || {
        let world = Sources { files, inputs: inputs.into() };
        let mut running =
            Task { world: &world, machine: Machine::new(threads), task, tasks, faults: 0 };
        let tables = running.run(&stage.program)?;
        Ok(Outputs { stage, task, tables, faults: running.faults })
    };
    SpawnedTask::spawn_blocking(compute).join_unwind().await.map_err(bug)?
}

/// Returns the faults if `value` is the value of a stream that holds them, and otherwise `None`.
pub fn faults_in(value: &[u8]) -> Option<u64> {
    value.strip_prefix(FAULTS)?.try_into().ok().map(u64::from_le_bytes)
}

/// The prefix of the value that holds the faults. No run of rows has that value's length, and no
/// file's entry starts with a zero.
const FAULTS: &[u8] = &[0; 4];

impl Outputs {
    /// Writes the outputs to their consumers' streams, or to table files. `edges` are those that
    /// leave the stage, in the order of `output`'s streams.
    pub async fn send(
        self,
        io: &Io,
        edges: Vec<(Input, Vec<Consumer>)>,
        output: &mut OutputWriter,
    ) -> Result<()> {
        let faults = message([FAULTS, &self.faults.to_le_bytes()].concat())?;
        if let Some((folder, columns)) = &self.stage.write {
            output.write(0, &faults).await?;
            let (schema, rows) = (cells::schema(columns.clone()), &self.tables[0]);
            let source = |group: Range<usize>| {
                let batch = RecordBatch::try_new(
                    schema.clone(),
                    cut(rows, group, columns.iter().map(|(_, size)| *size))?,
                )?;
                Ok(RowGroupSource::new(move || Ok(vec![batch])))
            };
            let sources = stream::iter(runs(rows.len(), cells::group_rows(&schema)).map(source));
            for file in write_files(io, &folder.parse().map_err(bug)?, &schema, sources, 1).await? {
                output.write(0, &message(file.encode_to_vec())?).await?;
            }
            return Ok(());
        }
        let mut streams = 0..;
        for (edge, consumers) in edges {
            // The client's edge has no routing.
            let (table, route) =
                serde_json::from_slice::<Routing>(&edge.routing).unwrap_or((0, Route::All));
            for (to, stream) in (0..consumers.len()).zip(&mut streams) {
                output.write(stream, &faults).await?;
                let rows = route.select(&self.tables[table], self.task, to, consumers.len());
                for run in
                    runs(rows.len(), (MESSAGE_WORDS / rows.width()).max(1).next_multiple_of(8))
                {
                    output.write(stream, &message(rows.slice(run).to_bytes())?).await?;
                }
            }
        }
        Ok(())
    }
}

/// Converts a run of a job's final rows to one array of cells for each of `sizes`.
pub fn cut(
    rows: &WordRows,
    run: Range<usize>,
    sizes: impl Iterator<Item = usize>,
) -> Result<Vec<ArrayRef>> {
    let mut word = 0;
    let column = |size: usize| {
        let cells = rows.cells(run.clone(), word, size);
        word += size.div_ceil(8);
        Ok(Arc::new(FixedSizeBinaryArray::try_new(size as i32, cells.into(), None)?) as ArrayRef)
    };
    sizes.map(column).collect()
}

fn runs(len: usize, each: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(each).map(move |start| start..len.min(start + each))
}

fn message(bytes: Vec<u8>) -> Result<RecordBatch> {
    let offsets = arrow::buffer::OffsetBuffer::from_lengths([bytes.len()]);
    Ok(RecordBatch::try_from_iter([(
        "",
        Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?) as ArrayRef,
    )])?)
}

/// These methods block, which is safe because the host's replies come on a thread of their own.
impl World for Sources {
    type Error = DataFusionError;

    fn read(
        &self,
        file: usize,
        columns: &[(usize, usize)],
        rows: Range<usize>,
        each: &mut dyn FnMut(Cells),
    ) -> Result<()> {
        block_on(async {
            let mut batches = pin!(
                self.files
                    .cells(file, columns.iter().map(|(column, _)| *column).collect(), rows)
                    .await?
            );
            while let Some(batch) = batches.try_next().await? {
                let columns: Vec<_> = batch
                    .columns()
                    .iter()
                    .map(|cells| cells.as_fixed_size_binary().value_data())
                    .collect();
                each(Cells { columns: &columns, rows: batch.num_rows() });
            }
            Ok(())
        })
    }

    fn receive(&self, input: usize, width: usize) -> Result<(WordRows, u64)> {
        let streams =
            std::mem::take(&mut self.inputs.lock().unwrap_or_else(PoisonError::into_inner)[input]);
        let (mut parts, mut faults) = (Vec::new(), 0);
        for mut stream in streams {
            while let Some(batch) = block_on(stream.try_next())? {
                let value = batch.column(0).as_binary::<i32>().value(0);
                match faults_in(value) {
                    Some(more) => faults |= more,
                    None => parts.push(
                        WordRows::from_bytes(width, value)
                            .ok_or_else(|| internal_datafusion_err!("rows of another width"))?,
                    ),
                }
            }
        }
        Ok((WordRows::concat(width, parts), faults))
    }
}
