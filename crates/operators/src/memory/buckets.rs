//! Partitions rows into spilled buckets by a hash of their keys, so that each bucket can be joined
//! on its own.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use datafusion_execution::TaskContext;
use datafusion_execution::spill_file::SpillFile;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::SpillManager;
use datafusion_physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{StreamExt, TryStreamExt, stream};

use crate::Batches;
use crate::plan::buffer_len;

pub const BUCKETS: usize = 16;

/// The seed that assigns keys to buckets. Both sides of a join must use the same one. It is secret,
/// so that the host cannot read the sizes of the spills as the frequencies of keys that it can
/// guess.
#[derive(Clone, Copy)]
pub struct Seed([u8; 32]);

/// Spilled rows, which can be read any number of times.
#[derive(Clone)]
pub struct Bucket {
    manager: SpillManager,
    files: Vec<Arc<dyn SpillFile>>,
}

impl Seed {
    pub fn generate() -> Self {
        Self(davy_sealed::random())
    }

    /// Derives the seed of the keys' hash, and a table from 16 bits of that hash to a bucket. The
    /// hash is fast and not designed to keep its seed secret, so the table is what hides where a
    /// key goes.
    fn expand(self) -> (RandomState, Vec<u8>) {
        let (mut seed, mut table) = ([0; 8], vec![0; 1 << 16]);
        let mut bytes = blake3::Hasher::new_keyed(&self.0).finalize_xof();
        bytes.fill(&mut seed);
        bytes.fill(&mut table);
        (RandomState::with_seed(u64::from_le_bytes(seed)), table)
    }
}

impl Bucket {
    pub fn rows(&self) -> Batches {
        let manager = self.manager.clone();
        let read = move |file| manager.read_spill_as_stream_unbuffered(file, None);
        stream::iter(self.files.clone()).map(read).try_flatten().boxed()
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|file| file.size()).sum()
    }

    /// Combines bucket `at` of each of `deals` into one bucket.
    pub fn gather(deals: &[Vec<Self>], at: usize) -> Self {
        let files = deals.iter().flat_map(|deal| deal[at].files.clone()).collect();
        Self { manager: deals[0][at].manager.clone(), files }
    }
}

/// Spills `rows` into [`BUCKETS`] buckets, by the hash of `keys`.
pub async fn deal(
    mut rows: Batches,
    schema: SchemaRef,
    keys: &[Arc<dyn PhysicalExpr>],
    seed: Seed,
    context: &TaskContext,
) -> Result<Vec<Bucket>> {
    let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
    let manager = SpillManager::new(context.runtime_env(), metrics, schema.clone());
    let files = (0..BUCKETS).map(|_| manager.create_in_progress_file("a join"));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    let (enough, (hasher, table)) = (buffer_len(context, 8 << 20), seed.expand());

    // Rows are buffered, or each bucket would get them a few hundred at a time.
    let (mut waiting, mut bytes, mut ended) = (Vec::new(), 0, false);
    while !ended {
        let batch = rows.try_next().await?;
        ended = batch.is_none();
        bytes += batch.as_ref().map_or(0, RecordBatch::get_array_memory_size);
        waiting.extend(batch);
        if ended || bytes >= enough {
            let all = concat_batches(&schema, &std::mem::take(&mut waiting))?;
            for (file, places) in files.iter_mut().zip(places(&all, keys, &hasher, &table)?) {
                for some in places.chunks(context.session_config().batch_size()) {
                    file.append_batch(&take_record_batch(
                        &all,
                        &UInt32Array::from(some.to_vec()),
                    )?)?;
                }
            }
            bytes = 0;
        }
    }
    let bucket = |file: Option<_>| Bucket { manager: manager.clone(), files: Vec::from_iter(file) };
    files.iter_mut().map(|file| file.finish().map(bucket)).collect()
}

fn places(
    rows: &RecordBatch,
    keys: &[Arc<dyn PhysicalExpr>],
    hasher: &RandomState,
    table: &[u8],
) -> Result<Vec<Vec<u32>>> {
    let keys = keys.iter().map(|key| key.evaluate(rows)?.into_array(rows.num_rows()));
    let mut hashes = vec![0; rows.num_rows()];
    create_hashes(&keys.collect::<Result<Vec<_>>>()?, hasher, &mut hashes)?;
    let mut places = vec![Vec::new(); BUCKETS];
    for (row, hash) in (0..).zip(hashes) {
        places[usize::from(table[usize::from((hash >> 40) as u16)]) % BUCKETS].push(row);
    }
    Ok(places)
}
