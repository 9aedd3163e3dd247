//! Keeps the rows that `davy seal --rejects` leaves out, and writes them in the order of the files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use davy_catalog::{Places, Written};
use davy_control::Notices;
use davy_error::{Result, refuse};
use davy_functions::{Member, NamedZone, Type};
use davy_sealed_io::spool::{Spool, lost};

use crate::read::Reading;
use crate::write::{ResultRows, WriteOptions};

/// A row that was not sealed.
pub struct Reject {
    pub file: String,
    pub line: usize,
    pub cause: String,
    pub record: String,
}

/// Clones share the rows.
#[derive(Clone)]
pub struct Rejects {
    path: PathBuf,
    places: Places,
    kept: Arc<Mutex<Kept>>,
}

#[derive(Default)]
struct Kept {
    /// The rows of all the row groups before the one numbered `next`.
    spool: Spool,
    next: usize,
    /// The rows of the groups that were parsed ahead of their turn.
    ahead: BTreeMap<usize, Vec<RecordBatch>>,
}

impl Rejects {
    /// Returns `None` unless the options name a file for them. Fails if that may not be written.
    pub fn new(reading: &Reading, places: &Places) -> Result<Option<Self>> {
        let Some(path) = reading.options.rejects.clone() else { return Ok(None) };
        places.file(&path)?;
        let resolved = path.canonicalize().unwrap_or_default();
        if reading.files.iter().any(|file| Some(&resolved) == file.source.resolved().as_ref()) {
            refuse!(
                "cannot write '{}': it is one of the files to seal; choose another path",
                path.display()
            );
        }
        Ok(Some(Self { path, places: places.clone(), kept: Arc::default() }))
    }

    /// Forgets all rows, as the files are read again. Clones made before no longer count.
    pub fn restart(&mut self) {
        self.kept = Arc::default();
    }

    pub fn batch(rows: &[Reject]) -> Result<RecordBatch> {
        let texts = |text: fn(&Reject) -> &str| {
            Arc::new(StringArray::from_iter_values(rows.iter().map(text))) as ArrayRef
        };
        let lines = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.line as i64)));
        let columns =
            [texts(|row| &row.file), lines, texts(|row| &row.cause), texts(|row| &row.record)];
        Ok(RecordBatch::try_from_iter(
            Self::columns().into_iter().map(|column| column.name).zip(columns),
        )?)
    }

    /// Adds all the rejected rows of one row group. Groups are numbered from 0.
    pub fn add(&self, group: usize, rows: Vec<RecordBatch>) -> Result<()> {
        let kept = &mut *self.lock();
        kept.ahead.insert(group, rows);
        while let Some(rows) = kept.ahead.remove(&kept.next) {
            rows.into_iter().try_for_each(|batch| kept.spool.push(batch)).map_err(lost)?;
            kept.next += 1;
        }
        Ok(())
    }

    /// Writes the file, even if it has no rows, so that no older one stays. Then fails if no row was
    /// good: an overwrite would leave an empty table.
    pub fn save(self, written: &Written, notices: &Notices) -> Result<()> {
        let Kept { spool, .. } = std::mem::take(&mut *self.lock());
        let (count, path) = (spool.rows(), self.path.display());
        let rows =
            ResultRows::new(Self::columns(), spool, NamedZone::default(), self.places.clone());
        rows.write_file(&WriteOptions::of_command("csv", true)?, &self.path)?;
        if rows.find_formula()?.is_some() {
            notices.add(format!("in {path}, a row that a spreadsheet would run as a formula has an apostrophe before it"));
        }
        match count {
            0 => notices.add("no row was rejected".to_owned()),
            _ if written.files.iter().all(|file| file.rows == 0) => {
                refuse!("every row was rejected, so nothing was sealed; {path} has the causes")
            }
            1 => {
                notices.add(format!("1 row was rejected, and is in {path}, which is not encrypted"))
            }
            _ => notices.add(format!(
                "{count} rows were rejected, and are in {path}, which is not encrypted"
            )),
        }
        Ok(())
    }

    fn columns() -> Vec<Member> {
        let columns = [
            ("file", Type::String),
            ("line", Type::Long),
            ("cause", Type::String),
            ("row", Type::String),
        ];
        columns.map(|(name, ty)| Member::new(name, ty)).into()
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
