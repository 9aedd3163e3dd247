//! A hash join whose build side need not fit in memory.
//!
//! If it does fit, DataFusion's join runs as it was planned. If not, both sides are partitioned
//! ("dealt") into buckets, and that join runs on each pair, as in a Grace hash join. A bucket that
//! is still too large is partitioned again. One that stays too large, because a key is frequent, is
//! joined a chunk at a time.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, JoinType, Result, internal_datafusion_err};
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::EquivalenceProperties;
use datafusion_physical_plan::joins::{HashJoinExec, HashJoinExecBuilder, PartitionMode};
use datafusion_physical_plan::limit::LocalLimitExec;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use davy_sealed_io::stream::without_slack;
use futures::channel::oneshot;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::buckets::{BUCKETS, Bucket, Seed, deal};
use super::given::{GivenExec, replay};
use super::{displayed_by_name, only_run, together};
use crate::batch::as_schema;
use crate::plan::{bug, partitions};
use crate::{Batches, Plan};

const MAX_DEALS: usize = 3;
/// The bytes that a hash table adds to each row.
const TABLE_BYTES: usize = 32;

pub struct SpillingJoinExec {
    join: Plan,
    /// Whether to spill. All partitions follow one decision, because they share a hash table or a
    /// filter for the scan below.
    decision: Arc<OnceCell<Result<Decision, Arc<DataFusionError>>>>,
    /// The channels that hand each partition its joined rows, if the build side fits. A partition
    /// that is not wanted drops its rows, which frees its share of the table and of any exchange
    /// below.
    senders: Arc<Mutex<Vec<oneshot::Sender<Batches>>>>,
    receivers: Mutex<Vec<Option<oneshot::Receiver<Batches>>>>,
}

enum Decision {
    Fits,
    /// The build side's buckets, for each of its partitions.
    Spilled {
        build: Vec<Vec<Bucket>>,
        seed: Seed,
    },
    /// The buckets of both sides. This is needed if the partitions share a build side whose rows
    /// appear according to whether they match: that is known only from the same bucket of every
    /// probe partition.
    BothSpilled {
        build: Vec<Bucket>,
        probe: Vec<Vec<Bucket>>,
    },
}

#[derive(Clone)]
struct Join {
    plan: Plan,
    context: Arc<TaskContext>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Build,
    Probe,
}

impl SpillingJoinExec {
    pub fn new(join: Plan) -> Self {
        let (senders, receivers): (Vec<_>, Vec<_>) =
            (0..partitions(&join)).map(|_| oneshot::channel()).unzip();
        Self {
            join,
            decision: Arc::default(),
            senders: Arc::new(Mutex::new(senders)),
            receivers: Mutex::new(receivers.into_iter().map(Some).collect()),
        }
    }
}

impl ExecutionPlan for SpillingJoinExec {
    only_run!("SpillingJoinExec");

    fn properties(&self) -> &Arc<PlanProperties> {
        self.join.properties()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (join, decision) = (Join { plan: self.join.clone(), context }, self.decision.clone());
        let senders = self.senders.clone();
        let whole = self.receivers.lock().ok().and_then(|mut all| all.get_mut(partition)?.take());
        let whole = whole.ok_or_else(|| internal_datafusion_err!("a join is run twice"))?;
        let start = async move {
            let decide = || async { join.decide(&senders).await.map_err(Arc::new) };
            let decision = decision.get_or_init(decide).await.as_ref()?;
            join.run(decision, partition, whole).await
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            stream::once(start).try_flatten(),
        )))
    }
}

displayed_by_name!(SpillingJoinExec);

impl Join {
    fn planned(&self) -> &HashJoinExec {
        self.plan.downcast_ref().expect("only hash joins are wrapped")
    }

    fn input(&self, side: Side) -> &Plan {
        if side == Side::Build { &self.planned().left } else { &self.planned().right }
    }

    fn streams(&self, side: Side) -> Result<Vec<Batches>> {
        self.streams_of(self.input(side))
    }

    fn streams_of(&self, plan: &Plan) -> Result<Vec<Batches>> {
        (0..partitions(plan))
            .map(|at| Ok(plan.execute(at, self.context.clone())?.boxed()))
            .collect()
    }

    fn reserve(&self) -> Arc<MemoryReservation> {
        Arc::new(
            MemoryConsumer::new("SpillingJoin")
                .with_can_spill(true)
                .register(self.context.memory_pool()),
        )
    }

    async fn decide(&self, senders: &Mutex<Vec<oneshot::Sender<Batches>>>) -> Result<Decision> {
        let room = self.reserve();
        let filled =
            each_apart(self.streams(Side::Build)?, |rows| fill(rows, room.clone())).await?;
        let fits = filled.iter().all(|(_, rest)| rest.is_none());
        let rows = filled
            .into_iter()
            .map(|(held, rest)| replay(held).chain(stream::iter(rest).flatten()).boxed());
        // One NULL anywhere decides NOT IN, so its buckets cannot be joined separately.
        if fits || self.planned().null_aware {
            drop(room);
            let joined = self.whole(rows).await?;
            let mut senders = senders.lock().unwrap_or_else(PoisonError::into_inner);
            for (sender, rows) in senders.drain(..).zip(joined) {
                let _ = sender.send(rows);
            }
            return Ok(Decision::Fits);
        }
        let seed = Seed::generate();
        let mut build = each_apart(rows, |rows| self.clone().deal(rows, Side::Build, seed)).await?;
        drop(room);
        let shares_build = self.planned().mode == PartitionMode::CollectLeft;
        if !shares_build || !self.judges(Side::Build) {
            return Ok(Decision::Spilled { build, seed });
        }
        let probe = each_apart(self.streams(Side::Probe)?, |rows| {
            self.clone().deal(rows, Side::Probe, seed)
        });
        Ok(Decision::BothSpilled { build: build.remove(0), probe: probe.await? })
    }

    /// Runs the join as it was planned, in memory, and returns a stream for each partition.
    async fn whole(&self, build: impl Iterator<Item = Batches>) -> Result<Vec<Batches>> {
        let (probe, probing): (Vec<_>, Vec<_>) =
            self.streams(Side::Probe)?.into_iter().map(together::watch).unzip();
        let children = vec![
            GivenExec::all(self.input(Side::Build), build),
            GivenExec::all(self.input(Side::Probe), probe),
        ];
        let join = self.planned().builder().with_new_children(children)?.build_exec()?;
        let joined = self.streams_of(&join)?.into_iter().zip(probing);
        each_apart(joined, |(rows, probing)| together::start(rows, probing)).await
    }

    async fn run(
        self,
        decision: &Decision,
        partition: usize,
        whole: oneshot::Receiver<Batches>,
    ) -> Result<Batches> {
        let pairs: Vec<_> = match decision {
            Decision::Fits => return whole.await.map_err(bug),
            Decision::Spilled { build, seed } => {
                let rows = self.input(Side::Probe).execute(partition, self.context.clone())?;
                let probe = self.clone().deal(rows.boxed(), Side::Probe, *seed).await?;
                build[partition.min(build.len() - 1)].iter().cloned().zip(probe).collect()
            }
            Decision::BothSpilled { build, probe } => {
                let own = (partition..BUCKETS).step_by(probe.len());
                own.map(|at| (build[at].clone(), Bucket::gather(probe, at))).collect()
            }
        };
        let unordered = EquivalenceProperties::new(self.plan.schema());
        let mut rows = GivenExec::part(unordered, self.pairs(pairs, 1));
        // Operators above may rely on the probe side's order, which the buckets have lost.
        if let Some(order) = self.plan.output_ordering() {
            rows = Arc::new(SortExec::new(order.clone(), rows));
        }
        if let Some(limit) = self.plan.fetch() {
            rows = Arc::new(LocalLimitExec::new(rows, limit));
        }
        Ok(rows.execute(0, self.context)?.boxed())
    }

    fn pairs(&self, pairs: Vec<(Bucket, Bucket)>, deals: usize) -> Batches {
        let join = self.clone();
        let pair = move |(build, probe)| join.clone().pair(build, probe, deals);
        stream::iter(pairs).then(pair).try_flatten().boxed()
    }

    async fn pair(self, build: Bucket, probe: Bucket, deals: usize) -> Result<Batches> {
        let held = match fill(build.rows(), self.reserve()).await? {
            (held, None) => Some(held),
            _ => None,
        };
        if let Some(held) = held {
            return self.join(replay(held), probe.rows(), Side::Build);
        }
        if deals < MAX_DEALS {
            let seed = Seed::generate();
            let builds = self.clone().deal(build.rows(), Side::Build, seed).await?;
            if builds.iter().all(|part| part.bytes() < build.bytes() / 10 * 9) {
                let probes = self.clone().deal(probe.rows(), Side::Probe, seed).await?;
                return Ok(self.pairs(builds.into_iter().zip(probes).collect(), deals + 1));
            }
        }
        Ok(self.in_chunks(build, probe))
    }

    /// Joins each chunk of one side with all of the other. That is correct only if the other side's
    /// rows do not depend on whether they match (see [`judges`](Self::judges)). In a full join both
    /// sides do, so one side is held whole.
    fn in_chunks(self, build: Bucket, probe: Bucket) -> Batches {
        let held = match (self.judges(Side::Build), self.judges(Side::Probe)) {
            (true, false) => Side::Build,
            (false, true) => Side::Probe,
            _ if probe.bytes() < build.bytes() => Side::Probe,
            _ => Side::Build,
        };
        let (chunked, other) = if held == Side::Build { (build, probe) } else { (probe, build) };
        if self.planned().join_type == JoinType::Full {
            return stream::iter([self.join(chunked.rows(), other.rows(), held)])
                .try_flatten()
                .boxed();
        }
        let next = move |rest: Option<Batches>| {
            let (join, other) = (self.clone(), other.clone());
            async move {
                let Some(rows) = rest else { return Ok::<_, DataFusionError>(None) };
                let (chunk, rest) = fill(rows, join.reserve()).await?;
                Ok(Some((join.join(replay(chunk), other.rows(), held)?, rest)))
            }
        };
        stream::try_unfold(Some(chunked.rows()), next).try_flatten().boxed()
    }

    /// Runs DataFusion's join with a hash table of `held`, which are the rows of `side`.
    fn join(&self, held: Batches, other: Batches, side: Side) -> Result<Batches> {
        let (build, probe) = if side == Side::Build { (held, other) } else { (other, held) };
        let given = |side, rows| {
            GivenExec::part(EquivalenceProperties::new(self.input(side).schema()), rows)
        };
        // Build a new join. A copy of the planned one would share its filter for the scan below,
        // and narrow it to this bucket's keys while other partitions still read.
        let (planned, build, probe) =
            (self.planned(), given(Side::Build, build), given(Side::Probe, probe));
        let join = HashJoinExecBuilder::new(build, probe, planned.on.clone(), planned.join_type)
            .with_filter(planned.filter.clone())
            .with_projection_ref(planned.projection.clone())
            .with_null_equality(planned.null_equality())
            .with_partition_mode(PartitionMode::CollectLeft)
            .build()?;
        let join = if side == Side::Build {
            Arc::new(join)
        } else {
            join.swap_inputs(PartitionMode::CollectLeft)?
        };
        Ok(as_schema(self.plan.schema(), join.execute(0, self.context.clone())?).boxed())
    }

    /// Returns whether a row of `side` can appear in the output on its own, according to whether
    /// anything matches it, as in outer, semi, anti and mark joins.
    fn judges(&self, side: Side) -> bool {
        use JoinType::*;
        match self.planned().join_type {
            Inner => false,
            Full => true,
            Left | LeftSemi | LeftAnti | LeftMark => side == Side::Build,
            Right | RightSemi | RightAnti | RightMark => side == Side::Probe,
        }
    }

    async fn deal(self, rows: Batches, side: Side, seed: Seed) -> Result<Vec<Bucket>> {
        let keys = self
            .planned()
            .on
            .iter()
            .map(|(build, probe)| if side == Side::Build { build } else { probe });
        deal(
            rows,
            self.input(side).schema(),
            &keys.cloned().collect::<Vec<_>>(),
            seed,
            &self.context,
        )
        .await
    }
}

/// Reads batches, at least one, while `room` can hold a hash table of them. Returns them, and the
/// rest of the stream unless it has ended.
async fn fill(
    mut rows: Batches,
    room: Arc<MemoryReservation>,
) -> Result<(Vec<RecordBatch>, Option<Batches>)> {
    let mut held = Vec::new();
    while let Some(batch) = rows.try_next().await? {
        let batch = without_slack(&batch)?;
        let bytes = batch.get_array_memory_size() + batch.num_rows() * TABLE_BYTES;
        held.push(batch);
        if room.try_grow(bytes).is_err() {
            return Ok((held, Some(rows)));
        }
    }
    Ok((held, None))
}

/// Works on each partition in a task of its own.
async fn each_apart<P, T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    partitions: impl IntoIterator<Item = P>,
    work: impl Fn(P) -> F,
) -> Result<Vec<T>> {
    let tasks: Vec<_> = partitions.into_iter().map(|rows| SpawnedTask::spawn(work(rows))).collect();
    try_join_all(tasks.into_iter().map(|task| async { task.join_unwind().await.map_err(bug)? }))
        .await
}
