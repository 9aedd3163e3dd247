//! Results as text.

mod json;
mod table;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{Error, Result, Rows};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Table,
    Csv,
    Json,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch.num_rows()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each row's values as Spark shows them.
    pub fn cells(&self) -> impl Iterator<Item = Vec<Option<String>>> {
        self.batches.iter().flat_map(|batch| {
            (0..batch.num_rows())
                .map(|row| batch.columns().iter().map(|column| text::cell(column, row)).collect())
        })
    }

    pub fn write(&self, style: Style, to: impl Write) -> io::Result<()> {
        let mut to = BufWriter::with_capacity(1 << 16, to);
        match style {
            Style::Table => table::write(self, &mut to)?,
            Style::Json => json::write(self, &mut to)?,
            Style::Csv => {
                let mut csv = csv::Writer::from_writer(&mut to);
                let failed = |error: csv::Error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                };
                csv.write_record(self.schema.fields().iter().map(|field| field.name()))
                    .map_err(failed)?;
                for row in self.cells() {
                    csv.write_record(row.into_iter().map(Option::unwrap_or_default))
                        .map_err(failed)?;
                }
                csv.flush()?;
            }
        }
        to.flush()
    }

    /// The file appears only once it is complete, and only its user can read it.
    pub fn write_file(&self, style: Style, path: &Path) -> Result<()> {
        let write = || {
            // A device or a pipe is to be written to, not replaced.
            if path.metadata().is_ok_and(|found| !found.is_file()) {
                return self.write(style, std::fs::File::create(path)?);
            }
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            self.write(style, &mut file)?;
            file.persist(&path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|cause| Error::unwritable(path, cause))
    }
}
