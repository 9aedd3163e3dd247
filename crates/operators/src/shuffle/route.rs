//! Decides which of a task's rows go to which consumer.

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{SortOptions, concat_batches, take_record_batch};
use arrow::datatypes::Int32Type;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use datafusion_execution::TaskContext;
use davy_sealed::keys::JobKey;
use prost::Message;

use super::Inputs;
use super::range::{Bounds, Sampler};
use crate::plan::buffer_len;

/// Rows are buffered until each consumer would get a full batch, or until they hold this many
/// bytes.
const MAX_WAITING_BYTES: usize = 32 << 20;
const BATCH_ROWS: usize = 8192;

/// One edge of a job's graph, as the producer sees it.
#[derive(Clone, PartialEq, Message)]
pub struct Routing {
    #[prost(enumeration = "Method", tag = "1")]
    pub method: i32,
    #[prost(message, repeated, tag = "2")]
    pub keys: Vec<SortKey>,
    /// The rows go to `tasks` consumers, from `first_task` on. Under a union those are not all the
    /// tasks of a stage.
    #[prost(uint32, tag = "3")]
    pub first_task: u32,
    #[prost(uint32, tag = "4")]
    pub tasks: u32,
    /// For [`Method::Range`], the producer's input that holds the samples.
    #[prost(uint32, tag = "5")]
    pub samples: u32,
    /// For [`Method::Numbered`], the least key of each consumer but the first.
    #[prost(int32, repeated, tag = "6")]
    pub splits: Vec<i32>,
}

/// How an edge divides rows among its consumers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Method {
    /// Every row, in one stream.
    All = 0,
    /// Every row, to the consumer with the producer's own number.
    Forward = 1,
    /// Equal keys to one consumer.
    Hash = 2,
    /// Smaller keys to earlier consumers.
    Range = 3,
    /// A weighted sample of the keys, in one stream.
    Sample = 4,
    /// By an RDD's own partition numbers.
    Numbered = 5,
}

/// A column of the producer's rows. Hashing ignores the order.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct SortKey {
    #[prost(uint32, tag = "1")]
    pub column: u32,
    #[prost(bool, tag = "2")]
    pub descending: bool,
    #[prost(bool, tag = "3")]
    pub nulls_first: bool,
}

/// Turns a task's batches into batches for an edge's streams, keeping their order.
pub struct Router {
    routing: Routing,
    state: RouterState,
    max_waiting_bytes: usize,
}

enum RouterState {
    To(usize),
    Deal(Dealer, Waiting),
    Sample(Sampler),
}

enum Dealer {
    /// The job's secret map from 16 bits of a key's hash to a consumer. Without it, a host could
    /// hash likely keys itself, and read the sizes of the streams as their frequencies.
    Hash(Vec<u8>),
    Range(Bounds),
    Numbered,
}

#[derive(Default)]
struct Waiting {
    batches: Vec<RecordBatch>,
    /// For each consumer, the indices of its rows among all the buffered rows.
    rows: Vec<Vec<u32>>,
    count: u32,
    bytes: usize,
}

/// Batches, each with the number of the edge's stream to which it goes.
type Routed = Vec<(usize, RecordBatch)>;

impl Routing {
    pub fn new(method: Method, keys: Vec<SortKey>, tasks: usize) -> Self {
        Self { method: method.into(), keys, tasks: tasks as u32, ..Self::default() }
    }
}

impl Router {
    pub async fn new(
        routing: Routing,
        task: u32,
        key: &JobKey,
        inputs: &Inputs,
        context: &TaskContext,
    ) -> Result<Self> {
        let deal = |dealer| RouterState::Deal(dealer, Waiting::default());
        let state = match routing.method() {
            Method::All => RouterState::To(0),
            Method::Forward => RouterState::To((routing.first_task + task) as usize),
            Method::Sample => RouterState::Sample(Sampler::default()),
            Method::Numbered => deal(Dealer::Numbered),
            Method::Hash => {
                let mut table = vec![0; 2 << 16];
                key.fill_partitioning(&mut table);
                deal(Dealer::Hash(table))
            }
            Method::Range => deal(Dealer::Range(
                Bounds::new(inputs.take(routing.samples)?, routing.tasks).await?,
            )),
        };
        Ok(Self { routing, state, max_waiting_bytes: buffer_len(context, MAX_WAITING_BYTES) })
    }

    pub fn route(&mut self, batch: &RecordBatch) -> Result<Routed> {
        let Routing { keys, tasks, splits, .. } = &self.routing;
        match &mut self.state {
            RouterState::To(stream) => Ok(vec![(*stream, batch.clone())]),
            RouterState::Sample(sampler) => sampler.add(batch, keys).map(|()| vec![]),
            RouterState::Deal(dealer, waiting) => {
                let consumers = match dealer {
                    Dealer::Hash(table) => by_hash(table, batch, keys, *tasks)?,
                    Dealer::Range(bounds) => bounds.consumers(batch, keys)?,
                    Dealer::Numbered => {
                        let numbers =
                            keys[0].values(batch).as_primitive::<Int32Type>().values().iter();
                        numbers.map(|n| splits.partition_point(|least| least <= n)).collect()
                    }
                };
                waiting.add(batch, &consumers, *tasks as usize);
                if waiting.is_full(self.max_waiting_bytes) {
                    waiting.deal(&self.routing)
                } else {
                    Ok(vec![])
                }
            }
        }
    }

    pub fn finish(self) -> Result<Routed> {
        match self.state {
            RouterState::To(_) => Ok(vec![]),
            RouterState::Sample(sampler) => Ok(vec![(0, sampler.finish()?)]),
            RouterState::Deal(_, mut waiting) => waiting.deal(&self.routing),
        }
    }
}

impl SortKey {
    pub fn new(column: usize, options: SortOptions) -> Self {
        let SortOptions { descending, nulls_first } = options;
        Self { column: column as u32, descending, nulls_first }
    }

    pub fn options(&self) -> SortOptions {
        SortOptions::new(self.descending, self.nulls_first)
    }

    pub(super) fn values<'a>(&self, batch: &'a RecordBatch) -> &'a ArrayRef {
        batch.column(self.column as usize)
    }
}

impl Waiting {
    fn add(&mut self, batch: &RecordBatch, consumers: &[usize], tasks: usize) {
        self.rows.resize_with(tasks, Vec::new);
        for (row, consumer) in (self.count..).zip(consumers) {
            self.rows[*consumer].push(row);
        }
        self.count += consumers.len() as u32;
        self.bytes += batch.get_array_memory_size();
        self.batches.push(batch.clone());
    }

    fn is_full(&self, max_bytes: usize) -> bool {
        self.count as usize >= BATCH_ROWS * self.rows.len() || self.bytes >= max_bytes
    }

    fn deal(&mut self, routing: &Routing) -> Result<Routed> {
        let Some(first) = self.batches.first() else { return Ok(vec![]) };
        let all = concat_batches(first.schema_ref(), &self.batches)?;
        let mut routed = Vec::new();
        for (stream, rows) in (routing.first_task as usize..).zip(&mut self.rows) {
            for some in rows.chunks(2 * BATCH_ROWS) {
                routed.push((stream, take_record_batch(&all, &UInt32Array::from(some.to_vec()))?));
            }
            rows.clear();
        }
        self.batches.clear();
        (self.count, self.bytes) = (0, 0);
        Ok(routed)
    }
}

fn by_hash(table: &[u8], batch: &RecordBatch, keys: &[SortKey], tasks: u32) -> Result<Vec<usize>> {
    let mut hashes = vec![0; batch.num_rows()];
    create_hashes(
        keys.iter().map(|key| key.values(batch)),
        &RandomState::with_seed(0),
        &mut hashes,
    )?;
    let (slots, _) = table.as_chunks::<2>();
    let consumer = |hash: u64| {
        (usize::from(u16::from_le_bytes(slots[(hash >> 48) as usize])) * tasks as usize) >> 16
    };
    Ok(hashes.into_iter().map(consumer).collect())
}
