//! The steps of a request. One `match` on the mode gives them, and they are then run or explained.

use std::time::Instant;

use davy_catalog::Catalog;
use davy_control::Interrupt;
use davy_error::Result;
use davy_planner::oblivious::Sink;
use davy_planner::{Planned, Work};
use davy_reuse::{Chain, Context, Driver, ReuseSettings};
use davy_runtime::{Executor, Outcome, OwnJob};
use davy_sealed_io::spool::Spool;

use super::Session;
use super::exposed::SparkStep;
use super::request::{Request, Target};
use crate::local;
use crate::mode::{Choice, Mode};

/// The first step of a request. A look-up and Spark each decide, from their rows, what follows.
pub(super) enum Step {
    /// Look for kept results, and run jobs for what is missing.
    Lookup(ReuseSettings),
    /// Have Spark query exposed columns, and run a job for the rest.
    Spark(Box<SparkStep>),
    /// Run one job, in enclaves or on this machine.
    Job(Planned),
}

/// What the steps of a request gave.
pub(super) struct Answer {
    pub rows: Spool,
    /// The job that made the rows, if it was oblivious. Only it can decode them.
    pub oblivious: Option<std::sync::Arc<davy_planner::oblivious::Job>>,
}

/// Runs planned jobs.
pub(super) struct Jobs<'a> {
    pub executor: &'a mut Executor,
    pub catalog: &'a Catalog,
    pub interrupt: &'a Interrupt,
}

impl Session {
    /// Plans a request's first step. Returns it with the choice that it really follows.
    pub(super) async fn first_step(&self, request: &Request) -> Result<(Step, Choice)> {
        let mut choice = request.choice.clone();
        let options = self.settings.for_planner(choice.placement);
        let step = loop {
            match choice.mode.clone() {
                Mode::Default | Mode::Joint => {
                    let planned = self.planner.plan(request.query(), request.folder(), &options);
                    break Step::Job(planned.await?);
                }
                Mode::Oblivious { bound } => {
                    let sink = request.into.as_ref().map(|Target { folder, layout, rows }| Sink {
                        folder: folder.clone(),
                        layout: layout.clone().expect("an oblivious write has a layout"),
                        rows: *rows,
                    });
                    let planned =
                        self.planner.plan_obliviously(&request.rows, sink, bound, &options);
                    break Step::Job(planned.await.map_err(|error| choice.advise(error))?);
                }
                Mode::Exposed { otherwise } => match self.split(&request.rows, &options).await? {
                    Some(step) => break Step::Spark(step.into()),
                    None => {
                        choice.mode = *otherwise;
                        choice.remark = Some("Spark could do no part of this query");
                    }
                },
                Mode::Reuse(settings) => break Step::Lookup(settings),
            }
        };
        Ok((step, choice))
    }

    /// Runs a request, and keeps its report.
    pub(super) async fn run(&mut self, request: &Request) -> Result<Answer> {
        let start = Instant::now();
        let (step, choice) = self.interrupt.or(self.first_step(request)).await?;
        let planning = start.elapsed().as_secs_f64();
        tracing::info!(mode = choice.mode.name(), remark = choice.remark, planning, "planned");

        let mut oblivious = None;
        let outcome = match step {
            Step::Job(planned) => {
                oblivious = planned.oblivious().cloned();
                self.jobs().run(planned, true).await
            }
            Step::Spark(step) => self.run_with_spark(request, *step).await,
            Step::Lookup(settings) => self.run_with_reuse(request, &settings).await,
        };

        let Outcome { rows, accumulator_updates, mut report } = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return Err(self.catalog.explain_failure(error, &request.sources).await),
        };
        report.mode = choice.mode.name();
        report.times.plan_seconds += planning;
        report.times.run_seconds = start.elapsed().as_secs_f64() - report.times.plan_seconds;
        if let Some(reason) = &report.one_task {
            self.warnings.add(format!("the query ran as one task, since {reason}"));
        }
        self.accumulator_updates.extend(accumulator_updates);
        self.report = Some(report);
        Ok(Answer { rows, oblivious })
    }

    pub(super) fn jobs(&mut self) -> Jobs<'_> {
        Jobs { executor: &mut self.executor, catalog: &self.catalog, interrupt: &self.interrupt }
    }

    async fn run_with_reuse(
        &mut self,
        request: &Request,
        settings: &ReuseSettings,
    ) -> Result<Outcome> {
        let Self { catalog, planner, executor, interrupt, .. } = self;
        let planning = &self.settings.for_planner(request.choice.placement);
        let (running, enclave) = (&executor.options().clone(), &executor.enclave().to_owned());
        let context = Context { catalog, planner, interrupt, planning, running, enclave };
        let mut jobs = Jobs { executor, catalog, interrupt };
        Chain::new(context, settings, &mut jobs)?.run(request.query(), request.folder()).await
    }
}

impl Driver for Jobs<'_> {
    fn looked_up(&mut self, is_found: bool) {
        tracing::info!(is_found, "looked for a kept result");
    }

    async fn run(&mut self, planned: Planned, _is_last: bool) -> Result<Outcome> {
        let Planned { work, tables, one_task } = &planned;
        let mut outcome = if let Work::Local(plan) = work {
            local::run(self.catalog, plan, tables, self.interrupt).await?
        } else {
            let (stages, programs) = planned.encode()?;
            let job = OwnJob {
                stages,
                is_oblivious: planned.oblivious().is_some(),
                files: &tables.files,
                programs,
                tables: tables.ids(),
                versions: tables.versions(),
            };
            self.executor.run_own(job).await?
        };
        outcome.report.one_task.clone_from(one_task);
        Ok(outcome)
    }
}
