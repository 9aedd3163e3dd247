//! Describes the steps that a request would take, by planning it as if it were to run.

use davy_analyzer::Relation;
use davy_error::{Error, Result};
use davy_planner::Planned;
use davy_reuse::{Chain, Context, Driver, ReuseSettings};
use davy_runtime::Outcome;
use davy_sealed::manifest::Layout;

use super::Session;
use super::request::{Request, Target};
use super::steps::Step;
use crate::mode::Purpose;

/// Writes down the steps of reuse, and stops at the first job instead of running it.
#[derive(Default)]
struct Recorder {
    lines: Vec<String>,
    has_stopped: bool,
}

impl Session {
    pub async fn explain(&self, query: &Relation) -> Result<String> {
        if query.is_empty() {
            return Ok("No job runs, since the query has no rows.".to_owned());
        }
        self.explain_request(&self.request(query, Purpose::Result).await?).await
    }

    /// Explains the job that would write `rows` to `table`.
    pub(super) async fn explain_write(&self, rows: &Relation, table: &str) -> Result<String> {
        let is_oblivious = self.catalog.is_oblivious(table).await?;
        let mut request = self.request(rows, Purpose::Table { is_oblivious }).await?;
        let layout = Layout { widths: vec![0; rows.columns().len()], ..Layout::default() };
        let folder = self.catalog.temporary_folder();
        request.into = Some(Target { folder, layout: Some(layout), rows: None });
        self.explain_request(&request).await
    }

    async fn explain_request(&self, request: &Request) -> Result<String> {
        let (step, choice) = self.interrupt.or(self.first_step(request)).await?;
        let steps = match step {
            Step::Job(planned) => davy_planner::explain(&planned),
            Step::Spark(step) => step.explain(),
            Step::Lookup(settings) => self.explain_reuse(request, &settings).await?,
        };
        let remark = choice.remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
        Ok(format!("Mode: {}{remark}\n{steps}", choice.mode.name()))
    }

    async fn explain_reuse(&self, request: &Request, settings: &ReuseSettings) -> Result<String> {
        let Self { catalog, planner, executor, interrupt, .. } = self;
        let planning = &self.settings.for_planner(request.choice.placement);
        let (running, enclave) = (executor.options(), executor.enclave());
        let context = Context { catalog, planner, interrupt, planning, running, enclave };
        let mut recorder = Recorder::default();
        let chain = Chain::new(context, settings, &mut recorder)?;
        match chain.run(request.query(), request.folder()).await {
            Err(error) if !recorder.has_stopped => Err(error),
            _ => Ok(recorder.lines.join("\n")),
        }
    }
}

impl Driver for Recorder {
    fn looked_up(&mut self, is_found: bool) {
        let found = if is_found { "is kept, so no job runs" } else { "is not kept" };
        self.lines.push(format!("Look-up: the result {found}."));
        self.lines.push("  The store sees: which entry is asked for, by a keyed tag.".to_owned());
    }

    fn not_reused(&mut self, reason: &'static str) {
        self.lines.push(format!("Nothing of the query is reused, since {reason}."));
    }

    async fn run(&mut self, job: Planned, is_last: bool) -> Result<Outcome> {
        if !is_last {
            let note = "This job computes a part to keep. Its rows decide the jobs that follow.";
            self.lines.push(note.to_owned());
        }
        self.lines.push(davy_planner::explain(&job));
        self.has_stopped = true;
        Err(Error::interrupted())
    }
}
