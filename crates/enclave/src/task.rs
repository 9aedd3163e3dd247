//! Runs one task: guards its inputs, runs its stage's operators, and seals the output.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_physical_plan::execute_stream;
use davy_error::{Error, refuse};
use davy_operators::code::{Linker, Sandboxes};
use davy_operators::codec::{self, Codec};
use davy_operators::shuffle::{Inputs, Router, Routing};
use davy_operators::slice::slice;
use davy_operators::{Batches, Plan, memory, oblivious, redact};
use davy_sealed::chunks::{EncodedFileRef, FileRef};
use davy_sealed::code::Permit;
use davy_sealed::grant::Granted;
use davy_sealed::job::{Job, Stage};
use davy_sealed::keys::{FileKey, JobKey, NoiseKey, Share};
use davy_sealed::random_id;
use davy_sealed::receipt::{AccumulatorUpdates, MAX_UPDATES_LEN, Receipt};
use davy_sealed::stream::Header;
use davy_sealed_io::io::Io;
use davy_sealed_io::stream::{OutputWriter, open_inputs};
use davy_sealed_io::table::SealedFiles;
use davy_wire::frame::Task;
use davy_wire::{Id, Malformed, ObjectName, TaskId};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use prost::Message;

use crate::budget::Limits;
use crate::context::{Engine, Spilling};

/// A job that every owner has granted to this enclave, with its keys.
pub struct GrantedJob {
    id: Id,
    job: Job,
    key: Arc<JobKey>,
    noise: Option<Arc<NoiseKey>>,
    /// The secret share of the owner who runs the job. Receipts are sealed under it.
    runner: Share,
    recipients: Vec<Share>,
    files: Vec<(FileRef, FileKey)>,
    permits: Vec<Permit>,
}

/// An edge that leaves the task, and the number of its first stream in the output.
struct Edge {
    router: Router,
    first_stream: usize,
}

impl GrantedJob {
    pub fn open(granted: Granted, sealed: &[u8]) -> Option<Self> {
        let (job, runner) = granted.open(sealed).ok()?;
        let recipient = |owner: &Vec<u8>| granted.share(owner).cloned();
        let file = |(at, file): (usize, &EncodedFileRef)| {
            let file = file.parse().ok()?;
            let key = granted.file_key(&file.name, job.holders.get(at))?.clone();
            Some((file, key))
        };
        Some(Self {
            id: granted.job().id,
            key: granted.job_key().into(),
            noise: match &job.noise[..] {
                [] => None,
                holders => Some(granted.noise_key(holders)?.into()),
            },
            runner: runner.clone(),
            recipients: job.recipients.iter().map(recipient).collect::<Option<_>>()?,
            files: job.files.iter().enumerate().map(file).collect::<Option<_>>()?,
            permits: job.code.iter().map(|code| granted.permit(code)).collect::<Option<_>>()?,
            job,
        })
    }

    pub fn id(&self) -> Id {
        self.id
    }

    /// Returns the memory cap of this process, or zero for the default.
    pub fn memory(&self) -> u64 {
        self.job.memory
    }

    /// Returns whether the job has several owners, who must not see each other's rows.
    pub fn is_joint(&self) -> bool {
        self.job.owners.len() > 1
    }

    pub fn seal_receipt(&self, receipt: &Receipt) -> Vec<u8> {
        receipt.seal(self.id, &self.runner)
    }

    pub async fn run(
        self: Arc<Self>,
        engine: Arc<Engine>,
        io: Io,
        task: Task,
        limits: Limits,
    ) -> Result<Option<AccumulatorUpdates>> {
        let stage =
            self.job.stages.get(task.id.stage as usize).filter(|stage| task.id.task < stage.tasks);
        let stage = stage.ok_or_else(|| io.violation(Malformed("task number")))?;
        let programs = self.permits.iter().map(|permit| engine.programs.get(permit, &io));
        let sandboxes =
            Sandboxes::new(try_join_all(programs).await?, self.job.code_memory as usize);
        let secret = self.key.shuffle_secret();
        let (inputs, views) =
            open_inputs(&io, &self.job, self.id, &secret, task.id, &task.picks).await?;
        let for_datafusion = |streams: Vec<davy_sealed_io::stream::Batches>| -> Vec<Batches> {
            streams.into_iter().map(|rows| rows.err_into().boxed()).collect()
        };
        let inputs: Vec<_> = inputs.into_iter().map(for_datafusion).collect();
        let files = SealedFiles::new(&io, self.files.iter().cloned());
        files.preload(&self.job.preloads).await?;

        let (attempt, edges) = (random_id(), self.job.outputs(task.id.stage));
        let header = |consumer: &_| Header {
            job: self.id,
            producer: task.id,
            attempt,
            consumer: *consumer,
            views: views.clone(),
        };
        let headers: Vec<_> =
            edges.iter().flat_map(|(_, consumers)| consumers).map(header).collect();
        let is_result = task.id.stage + 1 == self.job.client();
        // Under a key that they shared, one recipient could forge another's result.
        let secret = |header: &Header| match header.consumer.stage.checked_sub(self.job.client()) {
            Some(recipient) => self.recipients[recipient as usize].result_secret(),
            None => secret.clone(),
        };
        let object = ObjectName::output(self.id, task.output);
        let mut output = OutputWriter::new(&io, object, secret, &headers).await?;

        if self.job.oblivious {
            let place = [task.id.task as usize, stage.tasks as usize, engine.threads];
            oblivious::run(&stage.plan, place, files, inputs)
                .await?
                .send(&io, edges, &mut output)
                .await?;
        } else {
            let inputs = Arc::new(Inputs::new(inputs));
            let config = engine.config.clone().with_extension(inputs.clone());
            let mut config = config.with_extension(self.key.clone());
            if let Some(noise) = &self.noise {
                config.set_extension(noise.clone());
            }
            let context = engine.task(&io, config, self.id, limits, self.spilling())?;
            let plan = self.plan(&context, files, stage, task.id, &sandboxes)?;
            let edges = self.routers(task.id, &inputs, &context).await?;
            let mut rows = execute_stream(plan, context)?.boxed();
            if is_result && self.is_joint() {
                rows = rows.map(|batch| redact::rows(&batch?)).boxed();
            }
            send(rows, edges, &mut output).await?;
        }

        // An operator may have swallowed a fault. The output must then get no last block, so that
        // no consumer accepts it.
        if let Some(fault) = io.fault() {
            return Err(Error::from(fault.clone()).into());
        }
        let updates =
            AccumulatorUpdates { attempt: attempt.0.to_vec(), entries: sandboxes.finish()? };
        if updates.encoded_len() > MAX_UPDATES_LEN {
            refuse!("one task's additions to accumulators exceed {} kB", MAX_UPDATES_LEN >> 10);
        }
        output.finish().await?;
        Ok((!self.permits.is_empty()).then_some(updates))
    }

    fn spilling(&self) -> Spilling {
        match (self.job.preloads.is_empty(), self.job.force_spill) {
            (false, _) => Spilling::Never,
            (true, false) => Spilling::AsNeeded,
            (true, true) => Spilling::Always,
        }
    }

    fn plan(
        &self,
        context: &TaskContext,
        files: SealedFiles,
        stage: &Stage,
        task: TaskId,
        sandboxes: &Arc<Sandboxes>,
    ) -> Result<Plan> {
        let codec = Codec(Linker::Task(sandboxes.clone()));
        let mut plan = codec::decode(&stage.plan, context, &codec)?;
        // A stage's only task runs all of its partitions, on all threads.
        if stage.tasks > 1 {
            plan = slice(plan, task.task as usize)?;
        }
        memory::bound(davy_operators::table::bind(plan, files)?)
    }

    async fn routers(
        &self,
        producer: TaskId,
        inputs: &Inputs,
        context: &TaskContext,
    ) -> Result<Vec<Edge>> {
        let (mut edges, mut first_stream) = (Vec::new(), 0);
        for (edge, consumers) in self.job.outputs(producer.stage) {
            let routing = Routing::decode(&edge.routing[..]).map_err(Error::bug)?;
            let router = Router::new(routing, producer.task, &self.key, inputs, context).await?;
            edges.push(Edge { router, first_stream });
            first_stream += consumers.len();
        }
        Ok(edges)
    }
}

async fn send(mut rows: Batches, mut edges: Vec<Edge>, output: &mut OutputWriter) -> Result<()> {
    while let Some(batch) = rows.try_next().await? {
        for edge in &mut edges {
            for (stream, batch) in edge.router.route(&batch)? {
                output.write(edge.first_stream + stream, &batch).await?;
            }
        }
    }
    for edge in edges {
        for (stream, batch) in edge.router.finish()? {
            output.write(edge.first_stream + stream, &batch).await?;
        }
    }
    Ok(())
}
