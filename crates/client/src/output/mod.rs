//! Results, as Arrow and as text.

mod csv;
mod json;
mod parquet;
mod spool;
mod table;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::rc::Rc;

use ::csv::QuoteStyle;
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_functions::{Member, conform, text};
use tempfile::NamedTempFile;

pub(crate) use self::spool::{Spool, lost};
use crate::{Error, Result};

/// A result that has passed the guard.
pub struct Rows {
    pub(crate) columns: Vec<Member>,
    pub(crate) batches: Spool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Table,
    Csv,
    /// CSV in which no value is a formula.
    Spreadsheet,
    Json,
    Parquet,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.batches.rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In the Arrow types that PySpark gives.
    pub fn exported(&self) -> Result<(Vec<RecordBatch>, SchemaRef)> {
        let schema = self.exported_schema();
        let batches =
            self.batches.batches().map(|batch| export(&batch.map_err(spool::lost)?, &schema));
        Ok((batches.collect::<Result<_>>()?, schema))
    }

    /// Each row's values as Spark shows them.
    pub fn cells(&self) -> impl Iterator<Item = io::Result<Vec<Option<String>>>> {
        self.each_row().map(|row| {
            let (columns, row) = row?;
            let cell = |(values, column): (&ArrayRef, &Member)| {
                text(values, &column.of, row, davy_functions::Style::Show)
            };
            Ok(columns.iter().zip(&self.columns).map(cell).collect())
        })
    }

    /// Each row, as its batch's columns and its place in them.
    fn each_row(&self) -> impl Iterator<Item = io::Result<(Rc<[ArrayRef]>, usize)>> {
        self.batches.batches().flat_map(|batch| match batch {
            Ok(batch) => {
                let columns = Rc::from(batch.columns());
                (0..batch.num_rows()).map(|row| Ok((Rc::clone(&columns), row))).collect()
            }
            Err(error) => vec![Err(error)],
        })
    }

    pub fn write(&self, style: Style, to: impl Write) -> io::Result<()> {
        let mut to = BufWriter::with_capacity(1 << 16, to);
        match style {
            Style::Table => table::write(self, &mut to)?,
            Style::Json => json::write(self, &mut to)?,
            Style::Csv => csv::write(self, &mut to, QuoteStyle::Necessary, |text| text)?,
            Style::Spreadsheet => csv::write(self, &mut to, QuoteStyle::NonNumeric, csv::inert)?,
            Style::Parquet => parquet::write(self, &mut to)?,
        }
        to.flush()
    }

    /// Writes to a stream. If that is a terminal, no control character in the rows reaches it.
    pub fn print(&self, style: Style, to: impl Write + IsTerminal) -> io::Result<()> {
        let harmless = |text: String| table::harmless(&text);
        match style {
            _ if !to.is_terminal() => self.write(style, to),
            Style::Table | Style::Json => self.write(style, to),
            Style::Csv => csv::write(self, to, QuoteStyle::Necessary, harmless),
            Style::Spreadsheet => {
                csv::write(self, to, QuoteStyle::NonNumeric, |text| harmless(csv::inert(text)))
            }
            Style::Parquet => Err(io::Error::other("Parquet is not for a terminal; give --output")),
        }
    }

    /// The file appears only once it is complete, and only its user can read it.
    pub fn write_file(&self, style: Style, path: &Path) -> Result<()> {
        let write = || {
            // A device or a pipe is to be written to, not replaced.
            if path.metadata().is_ok_and(|found| !found.is_file()) {
                return self.print(style, std::fs::File::create(path)?);
            }
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            self.write(style, &mut file)?;
            file.persist(&path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|cause| Error::unwritable(path, cause))
    }

    fn exported_schema(&self) -> SchemaRef {
        let fields =
            self.columns.iter().map(|column| Field::new(&column.name, column.of.exported(), true));
        SchemaRef::new(Schema::new(fields.collect::<Fields>()))
    }
}

fn export(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch
        .columns()
        .iter()
        .zip(schema.fields())
        .map(|(values, field)| conform(values, field.data_type()));
    let columns =
        columns.collect::<Result<_, _>>().map_err(|error| Error::Query(error.to_string()))?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &rows)?)
}
