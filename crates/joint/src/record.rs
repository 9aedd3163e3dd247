//! The home's record of what it has approved, and of what that has cost.

use std::{fs, io};

use davy_catalog::{Catalog, Home};
use davy_error::{Error, Result};
use serde::Deserialize;
use serde_json::json;

use crate::consent;
use crate::review::Reviewed;
use crate::summary::{Summary, to_json};

const FOLDER: &str = "approvals";

/// One job that the home has approved.
#[derive(Deserialize)]
pub struct Record {
    /// The time of the first approval, in microseconds since 1970.
    approved_at: i64,
    job: Summary,
    /// The whole file that the record was read from. It is not safe for a terminal.
    #[serde(skip)]
    pub json: String,
}

impl Record {
    /// Describes the job for a terminal: in one line, or with `full` as it was shown for approval.
    pub fn describe(&self, full: bool) -> String {
        consent::describe_approval(self.approved_at, &self.job, full)
    }

    fn parse(json: String) -> Result<Self> {
        let record = serde_json::from_str::<Self>(&json).map_err(|cause| {
            Error::environment("a record in the home's folder `approvals` is damaged")
                .with_source(cause)
        })?;
        Ok(Self { json, ..record })
    }
}

/// Records an approval, which must happen before any grant is made. A job that is approved again
/// keeps its first record.
pub fn record(home: &Home, job: &Reviewed) -> Result<()> {
    let folder = home.folder().join(FOLDER);
    let path = folder.join(format!("{}.json", job.id));
    if path.exists() {
        return Ok(());
    }
    let approved_at = chrono::Utc::now().timestamp_micros();
    let record = json!({"format": 1, "approved_at": approved_at, "job": job.summary});
    let written = fs::create_dir_all(&folder)
        .and_then(|()| davy_catalog::create(&path, to_json(&record).as_bytes()));
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::unwritable(&path, cause))
        }
        _ => Ok(()),
    }
}

/// Describes what is left of each of this owner's privacy budgets, in a line for a terminal.
pub async fn budgets(catalog: &Catalog) -> Result<Vec<String>> {
    let budgets = catalog.budgets().await?;
    Ok(budgets.iter().map(|(table, ledger)| consent::describe_budget(table, ledger)).collect())
}

/// Returns the home's records, oldest first.
pub fn approvals(home: &Home) -> Result<Vec<Record>> {
    let folder = home.folder().join(FOLDER);
    if !folder.exists() {
        return Ok(vec![]);
    }
    let read = || {
        let paths = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "json"));
        paths.iter().map(fs::read_to_string).collect::<io::Result<Vec<_>>>()
    };
    let files = read().map_err(|cause| Error::unreadable(&folder, cause))?;
    let mut records = files.into_iter().map(Record::parse).collect::<Result<Vec<_>>>()?;
    records.sort_by_key(|record| record.approved_at);
    Ok(records)
}
