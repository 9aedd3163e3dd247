//! A session's part in jobs of several owners.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use davy_error::Result;
use davy_files::write::ResultRows;
use davy_joint::{Approval, Draft, Reviewed, Rules};
use davy_runtime::{Outcome, Report};
use davy_tables::Snapshot;

use super::Session;
use crate::mode::{Mode, Purpose};

impl Session {
    /// Writes an offer of the table `name`, which replaces its earlier offers. Queries are to know it
    /// as `alias`.
    pub async fn offer(
        &mut self,
        name: &str,
        alias: Option<&str>,
        rules: Rules,
        to: &Path,
    ) -> Result<()> {
        let draft = self.interrupt.or(Draft::new(&self.catalog, name, alias, rules, to)).await?;
        let mut surveyed = Vec::new();
        if let Some(survey) = draft.survey()? {
            let request = self.request(&survey, Purpose::Result).await?;
            request.choice.refuse_if_oblivious("a private offer")?;
            surveyed = self.run(&request).await?.rows.all()?;
        }
        self.interrupt.or(draft.finish(&self.catalog, surveyed.first())).await
    }

    /// Writes a proposal of `sql` over `offers`, cut into tasks as this session's settings say.
    pub async fn propose(
        &self,
        sql: &str,
        offers: &[PathBuf],
        recipients: &[String],
        to: &Path,
    ) -> Result<()> {
        let choice = Mode::choose(&self.settings, Purpose::Joint, &Snapshot::default())?;
        let (options, zone) = (self.settings.for_planner(choice.placement), self.time_zone()?);
        let proposal =
            davy_joint::propose(&self.catalog, sql, offers, recipients, &options, &zone, to);
        self.interrupt.or(proposal).await
    }

    /// Returns the warning to show before a job is approved under this session's settings, if any.
    pub fn approval_warning(&self) -> Option<&'static str> {
        davy_joint::approval_warning(self.executor.options())
    }

    /// Records the job as approved, and grants it to the enclaves of others' runs for `wait`. A
    /// recipient's `on_result` is given each run's result, until it breaks.
    pub async fn approve(
        &mut self,
        job: &Reviewed,
        wait: Duration,
        accepts_changes: bool,
        mut on_result: impl FnMut(ResultRows, &Report) -> ControlFlow<()>,
    ) -> Result<()> {
        let approval = self.approval(job, wait, accepts_changes).await?;
        let Self { catalog, executor, report: last, .. } = self;
        let on_result = |Outcome { rows, report, .. }| {
            let rows = ResultRows::new(
                job.columns.clone(),
                rows,
                job.zone.clone(),
                catalog.places.clone(),
            );
            on_result(rows, last.insert(Report { mode: Mode::Joint.name(), ..report }))
        };
        approval.serve(executor, on_result).await
    }

    /// Approves the job and runs it, waiting up to `wait` for each answer of another owner. There
    /// are rows only for a recipient.
    pub async fn run_jointly(
        &mut self,
        job: &Reviewed,
        wait: Duration,
        accepts_changes: bool,
    ) -> Result<Option<ResultRows>> {
        let (start, approval) = (Instant::now(), self.approval(job, wait, accepts_changes).await?);
        let Outcome { rows, mut report, .. } = approval.run(&mut self.executor).await?;
        (report.mode, report.times.run_seconds) =
            (Mode::Joint.name(), start.elapsed().as_secs_f64());
        self.report = Some(report);
        let rows = ResultRows::new(
            job.columns.clone(),
            rows,
            job.zone.clone(),
            self.catalog.places.clone(),
        );
        Ok(approval.is_recipient().then_some(rows))
    }

    async fn approval<'a>(
        &self,
        job: &'a Reviewed,
        wait: Duration,
        accepts_changes: bool,
    ) -> Result<Approval<'a>> {
        Mode::choose(&self.settings, Purpose::Joint, &Snapshot::default())?;
        let options = self.executor.options();
        self.interrupt.or(Approval::new(&self.catalog, job, options, wait, accepts_changes)).await
    }
}
