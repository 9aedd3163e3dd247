//! One task: guard the inputs, run the stage's operators fused, seal what comes out.

use std::sync::Arc;

use datafusion_common::{Result, exec_err, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::execute_stream;
use davy_operators::code::{Linker, Sandboxes};
use davy_operators::codec::Codec;
use davy_operators::io::Io;
use davy_operators::shuffle::{Inputs, OutputWriter, Router, Routing, open_inputs};
use davy_operators::slice::slice;
use davy_operators::table::SealedFiles;
use davy_operators::{Plan, codec, memory};
use davy_sealed::chunks::FileRef;
use davy_sealed::code::Permit;
use davy_sealed::grant::Granted;
use davy_sealed::job::Job;
use davy_sealed::keys::{FileKey, JobKey, Share};
use davy_sealed::manifest::EncodedFileRef;
use davy_sealed::random_id;
use davy_sealed::receipt::{MAX_NOTES, Notes, Receipt};
use davy_sealed::stream::{Header, Views};
use davy_wire::frame::Task;
use davy_wire::{Id, Malformed, ObjectName, TaskId};
use futures::TryStreamExt;
use futures::future::try_join_all;
use prost::Message;

use crate::context::Engine;

/// A job that every owner has granted to this enclave, with its keys.
pub struct GrantedJob {
    id: Id,
    job: Job,
    key: JobKey,
    recipient: Share,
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
        let job = granted.open(sealed).ok()?;
        let file = |file: &EncodedFileRef| {
            let file = file.parse().ok()?;
            let key = granted.file_key(&file.name)?.clone();
            Some((file, key))
        };
        Some(Self {
            id: granted.job().id,
            key: granted.job_key(),
            recipient: granted.share(&job.recipient)?.clone(),
            files: job.files.iter().map(file).collect::<Option<_>>()?,
            permits: job.code.iter().map(|code| granted.permit(code)).collect::<Option<_>>()?,
            job,
        })
    }

    pub fn id(&self) -> Id {
        self.id
    }

    /// The cap on this process, or zero.
    pub fn memory(&self) -> u64 {
        self.job.memory
    }

    pub fn seal_receipt(&self, receipt: &Receipt) -> Vec<u8> {
        receipt.seal(self.id, &self.recipient)
    }

    pub async fn run(
        self: Arc<Self>,
        engine: Arc<Engine>,
        io: Io,
        task: Task,
    ) -> Result<Option<Notes>> {
        let programs = self.permits.iter().map(|permit| engine.programs.get(permit, &io));
        let sandboxes =
            Sandboxes::new(try_join_all(programs).await?, self.job.code_memory as usize);
        let secret = self.key.shuffle_secret();
        let (inputs, views) =
            open_inputs(&io, &self.job, self.id, &secret, task.id, &task.picks).await?;
        let inputs = Arc::new(Inputs::new(inputs));
        let context = engine.task(&io, inputs.clone(), self.id, self.memory())?;
        let plan = self.plan(&context, &io, task.id, &sandboxes)?;

        let attempt = random_id();
        let (edges, headers) = self.outputs(task.id, attempt, &views, &inputs, &context).await?;
        let is_result = task.id.stage + 1 == self.job.client();
        let secret = if is_result { self.recipient.result_secret() } else { secret };
        let object = ObjectName::output(self.id, task.output);
        let mut output = OutputWriter::new(&io, object, &secret, &headers).await?;
        send(execute_stream(plan, context)?, edges, &mut output).await?;

        // An operator may have swallowed a fault. Its task still gets no last block.
        if let Some(fault) = io.fault() {
            return Err(internal_datafusion_err!("{fault}"));
        }
        let notes = Notes { attempt: attempt.0.to_vec(), entries: sandboxes.finish()? };
        if notes.encoded_len() > MAX_NOTES {
            return exec_err!("one task's additions to accumulators exceed {} kB", MAX_NOTES >> 10);
        }
        output.finish().await?;
        Ok((!self.permits.is_empty()).then_some(notes))
    }

    fn plan(
        &self,
        context: &TaskContext,
        io: &Io,
        task: TaskId,
        sandboxes: &Arc<Sandboxes>,
    ) -> Result<Plan> {
        let stage =
            self.job.stages.get(task.stage as usize).filter(|stage| task.task < stage.tasks);
        let stage = stage.ok_or_else(|| io.violation(Malformed("task number")))?;
        let codec = Codec(Linker::Task(sandboxes.clone()));
        let mut plan = codec::decode(&stage.plan, context, &codec)?;
        // A stage's only task runs all of its partitions, on all threads.
        if stage.tasks > 1 {
            plan = slice(plan, task.task as usize)?;
        }
        let plan = SealedFiles::new(io, self.files.iter().cloned()).bind(plan)?;
        if self.memory() > 0 { memory::bound(plan) } else { Ok(plan) }
    }

    async fn outputs(
        &self,
        producer: TaskId,
        attempt: Id,
        views: &Views,
        inputs: &Inputs,
        context: &TaskContext,
    ) -> Result<(Vec<Edge>, Vec<Header>)> {
        let header =
            |consumer| Header { job: self.id, producer, attempt, consumer, views: views.clone() };
        let (mut edges, mut headers) = (Vec::new(), Vec::new());
        for (edge, consumers) in self.job.outputs(producer.stage) {
            let routing = Routing::decode(&edge.routing[..])
                .map_err(|error| internal_datafusion_err!("{error}"))?;
            let router = Router::new(routing, producer.task, &self.key, inputs, context).await?;
            edges.push(Edge { router, first_stream: headers.len() });
            headers.extend(consumers.into_iter().map(header));
        }
        Ok((edges, headers))
    }
}

async fn send(
    mut rows: SendableRecordBatchStream,
    mut edges: Vec<Edge>,
    output: &mut OutputWriter,
) -> Result<()> {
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
