//! The home's record of what it has approved.

use std::{fs, io};

use davy_catalog::Home;
use davy_error::{Error, Result};
use serde_json::json;

use crate::Reviewed;

const FOLDER: &str = "approvals";

/// It is on disk before any grant is made. A job that is approved again keeps its first record.
pub fn record(home: &Home, job: &Reviewed) -> Result<()> {
    let folder = home.folder().join(FOLDER);
    let path = folder.join(format!("{}.json", job.id));
    if path.exists() {
        return Ok(());
    }
    let approved_at = chrono::Utc::now().timestamp_micros();
    let record = json!({"format": 1, "approved_at": approved_at, "job": job.summary});
    let written = fs::create_dir_all(&folder)
        .and_then(|()| davy_catalog::create(&path, crate::review::json(&record).as_bytes()));
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::unwritable(&path, cause))
        }
        _ => Ok(()),
    }
}

/// Each record, as JSON.
pub fn approvals(home: &Home) -> Result<Vec<String>> {
    let folder = home.folder().join(FOLDER);
    let read = || {
        let paths = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "json"));
        paths.iter().map(fs::read_to_string).collect::<io::Result<_>>()
    };
    if folder.exists() {
        read().map_err(|cause| Error::unreadable(&folder, cause))
    } else {
        Ok(vec![])
    }
}
