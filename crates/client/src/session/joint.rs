//! A session's part in jobs of several owners.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use davy_error::{Result, unsupported};

use super::Session;
use crate::run::Outcome;
use crate::{Report, Reviewed, Rows};

impl Session {
    /// Writes a proposal of `sql` over `offers`, cut into tasks as this session's settings say.
    pub async fn propose(
        &self,
        sql: &str,
        offers: &[PathBuf],
        recipients: &[String],
        to: &Path,
    ) -> Result<()> {
        let settings = self.executor.settings();
        if settings.oblivious == Some(true) {
            unsupported!("a job of several owners in oblivious mode");
        }
        let zone = self.time_zone()?;
        self.interrupt.or(self.catalog.propose(sql, offers, recipients, settings, &zone, to)).await
    }

    /// Records the job as approved, and grants it to the enclaves of others' runs for `wait`. A
    /// recipient is given each run's result, until it has had enough.
    pub async fn approve(
        &mut self,
        job: &Reviewed,
        wait: Duration,
        mut on_result: impl FnMut(Rows, &Report) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self { catalog, executor, interrupt, report, .. } = self;
        let on_result = |outcome: Outcome| {
            let (places, wording) = (catalog.places.clone(), job.zone.into());
            let rows =
                Rows { columns: job.columns.clone(), batches: outcome.rows, places, wording };
            on_result(rows, report.insert(outcome.report))
        };
        executor.approve(job, wait, interrupt, on_result).await
    }

    /// Approves the job and runs it, waiting up to `wait` for each answer of another owner. There
    /// are rows only for a recipient.
    pub async fn run_jointly(&mut self, job: &Reviewed, wait: Duration) -> Result<Option<Rows>> {
        let start = Instant::now();
        let (rows, mut report) = self.executor.run_jointly(job, wait, &self.interrupt).await?;
        report.times.run_seconds = start.elapsed().as_secs_f64();
        self.report = Some(report);
        let (places, wording) = (self.catalog.places.clone(), job.zone.into());
        Ok(rows.map(|batches| Rows { columns: job.columns.clone(), batches, places, wording }))
    }
}
