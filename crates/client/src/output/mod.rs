//! Results, as Arrow and as text.

mod json;
mod table;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_functions::{Member, conform, text};
use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A result that has passed the guard.
#[derive(Debug, Clone)]
pub struct Rows {
    pub(crate) columns: Vec<Member>,
    pub(crate) batches: Vec<RecordBatch>,
}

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

    /// In the Arrow types that PySpark gives.
    pub fn exported(&self) -> Result<(Vec<RecordBatch>, SchemaRef)> {
        let fields =
            self.columns.iter().map(|column| Field::new(&column.name, column.of.exported(), true));
        let schema = SchemaRef::new(Schema::new(fields.collect::<Fields>()));
        let export = |batch: &RecordBatch| {
            let columns = batch
                .columns()
                .iter()
                .zip(schema.fields())
                .map(|(values, field)| conform(values, field.data_type()));
            let columns = columns
                .collect::<Result<_, _>>()
                .map_err(|error| Error::Query(error.to_string()))?;
            let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &rows)?)
        };
        Ok((self.batches.iter().map(export).collect::<Result<_>>()?, schema))
    }

    /// Each row's values as Spark shows them.
    pub fn cells(&self) -> impl Iterator<Item = Vec<Option<String>>> {
        self.batches.iter().flat_map(|batch| {
            let columns = || batch.columns().iter().zip(&self.columns);
            let cell = |row| {
                columns().map(move |(values, column)| {
                    text(values, &column.of, row, davy_functions::Style::Show)
                })
            };
            (0..batch.num_rows()).map(cell).map(Iterator::collect).collect::<Vec<_>>()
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
                csv.write_record(self.columns.iter().map(|column| &column.name)).map_err(failed)?;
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
