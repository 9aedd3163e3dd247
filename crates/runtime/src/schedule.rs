//! Decides which tasks to run next, and which attempt of each the others will read.
//!
//! This works from the public outline and believes what hosts say. It need not be trusted: if it is
//! fooled, the guard refuses the result.

use std::collections::{BTreeMap, HashMap};

use davy_error::{Error, Result};
use davy_sealed::guard::admit_updates;
use davy_sealed::receipt::{AccumulatorUpdates, Receipt};
use davy_sealed::stream::Views;
use davy_sealed::{Violation, random_id};
use davy_store::Store;
use davy_wire::order::{Order, State};
use davy_wire::{Id, ObjectName, Outline, Pick, Picks, TaskId};

use crate::grants::Grants;
use crate::options::Progress;
use crate::report::Report;
use crate::runner::Runner;

/// How often one task may break down, or have its output lost, before the job fails.
const MAX_SETBACKS: u32 = 3;

pub struct Scheduler<'a> {
    outline: Outline,
    store: &'a Store,
    grants: &'a Grants<'a>,
    progress: Option<&'a Progress>,
    /// For each task of each stage, the attempt that others read.
    outputs: Vec<Vec<Option<Pick>>>,
    /// The accumulator updates of each task's latest attempt.
    updates: BTreeMap<TaskId, AccumulatorUpdates>,
    setbacks: HashMap<TaskId, u32>,
    report: Report,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        outline: Outline,
        store: &'a Store,
        grants: &'a Grants<'a>,
        progress: Option<&'a Progress>,
    ) -> Self {
        let outputs = outline.stages.iter().map(|stage| vec![None; stage.tasks as usize]).collect();
        Self {
            report: Report::new(&outline),
            outline,
            store,
            grants,
            progress,
            outputs,
            updates: BTreeMap::new(),
            setbacks: HashMap::new(),
        }
    }

    /// Runs waves of tasks until all have an output, and returns those of the last stage.
    pub async fn complete(&mut self, runner: &mut Runner) -> Result<Picks> {
        (0..self.outputs.len() as u32).for_each(|stage| self.show_progress(stage));
        loop {
            let orders = self.ready().await?;
            if orders.is_empty() {
                return Ok(self.picks(&[self.outputs.len() as u32 - 1]));
            }
            tracing::info!(tasks = orders.len(), "wave started");
            // Lost outputs are forgotten only after the wave. A task that is still running may have
            // read one, and its own output must then be forgotten too.
            let mut lost = Vec::new();
            runner
                .run(&orders, self.grants, &mut |task, state| self.record(task, state, &mut lost))
                .await?;
            lost.into_iter().try_for_each(|output| self.lose(output))?;
        }
    }

    /// Forgets an output, and with it every stage that descends from that run of its task.
    pub fn lose(&mut self, output: Id) -> Result<()> {
        let Some(pick) = self
            .outputs
            .iter_mut()
            .flatten()
            .find_map(|pick| pick.take_if(|pick| pick.output == output))
        else {
            return Ok(());
        };
        let mut stale = vec![pick.task.stage];
        for (stage, outline) in (0..).zip(&self.outline.stages) {
            if outline.inputs.iter().any(|input| stale.contains(input)) {
                self.outputs[stage as usize].fill(None);
                stale.push(stage);
            }
        }
        let missing = self.missing(output);
        self.set_back(pick.task, missing)
    }

    /// Returns the accumulator updates of the attempts that the guard accepted.
    pub fn accumulator_updates(&mut self, views: &Views) -> Result<Vec<Vec<u8>>> {
        let mut admitted = Vec::new();
        for (stage, outline) in (0..).zip(&self.outline.stages) {
            let updates =
                (0..outline.tasks).filter_map(|task| self.updates.remove(&TaskId { stage, task }));
            admitted.extend(admit_updates(views, stage, updates.collect())?);
        }
        Ok(admitted)
    }

    pub fn report(self, tables: BTreeMap<String, u64>) -> Report {
        self.report.finish(self.grants.enclaves(), tables)
    }

    /// Returns an order for each task that has no output yet, and whose inputs are complete.
    async fn ready(&self) -> Result<Vec<Order>> {
        let (job, mut orders) = (self.outline.job, Vec::new());
        let complete = |stage: &u32| self.outputs[*stage as usize].iter().all(Option::is_some);
        for (stage, outline) in (0..).zip(&self.outline.stages) {
            if complete(&stage) || !outline.inputs.iter().all(complete) {
                continue;
            }
            let picks = (!outline.inputs.is_empty()).then(random_id);
            if let Some(id) = picks {
                self.store
                    .put(&ObjectName::picks(job, id), self.picks(&outline.inputs).encode())
                    .await?;
            }
            let missing =
                (0..).zip(&self.outputs[stage as usize]).filter(|(_, output)| output.is_none());
            orders.extend(missing.map(|(task, _)| Order {
                job,
                task: TaskId { stage, task },
                picks,
            }));
        }
        Ok(orders)
    }

    fn picks(&self, stages: &[u32]) -> Picks {
        let outputs = (0..).zip(&self.outputs).filter(|(stage, _)| stages.contains(stage));
        Picks(outputs.flat_map(|(_, picks)| picks.iter().flatten().copied()).collect())
    }

    /// Takes note of how a task ended. Outputs that the task found missing are added to `lost`.
    fn record(&mut self, task: TaskId, state: State, lost: &mut Vec<Id>) -> Result<()> {
        let open =
            |receipt: &[u8]| Receipt::open(receipt, self.outline.job, &self.grants.grant.share);
        match state {
            State::Done { output, size, receipt } => {
                let receipt = open(&receipt)?;
                self.report.add(task.stage, &receipt);
                self.updates.extend(receipt.updates.map(|updates| (task, updates)));
                self.outputs[task.stage as usize][task.task as usize] =
                    Some(Pick { task, output, size });
                self.show_progress(task.stage);
            }
            State::Failed { receipt } => {
                return Err(open(&receipt)?.failure.ok_or(Violation::Forged("receipt"))?.into());
            }
            State::Refused => {
                return Err(Error::integrity(format!(
                    "{task} was refused: its job, grant or inputs were changed on the way, or its host uses another store"
                )));
            }
            State::Lost { output }
                if self.outputs.iter().flatten().flatten().any(|pick| pick.output == output) =>
            {
                lost.push(output)
            }
            State::Lost { output } => return Err(self.missing(output)),
            State::Broken { cause } => self.set_back(
                task,
                Error::environment(format!(
                    "gave up on {task} after {} attempts: {cause}",
                    MAX_SETBACKS + 1
                )),
            )?,
        }
        Ok(())
    }

    /// Lets a task run again, unless it has already had too many setbacks.
    fn set_back(&mut self, task: TaskId, when_too_often: Error) -> Result<()> {
        let setbacks = self.setbacks.entry(task).or_default();
        *setbacks += 1;
        tracing::warn!(%task, setbacks = *setbacks, "a task broke down or lost its output");
        if *setbacks > MAX_SETBACKS { Err(when_too_often) } else { Ok(()) }
    }

    fn missing(&self, output: Id) -> Error {
        Violation::Missing(ObjectName::output(self.outline.job, output)).into()
    }

    fn show_progress(&self, stage: u32) {
        let outputs = &self.outputs[stage as usize];
        if let Some(progress) = self.progress {
            progress(stage, outputs.iter().flatten().count() as u32, outputs.len() as u32);
        }
    }
}
