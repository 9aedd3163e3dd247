//! Gives a checked result to the user: as Arrow, as a table for a terminal, or as a file.

mod csv;
mod formula;
mod json;
mod parquet;
mod table;
mod wording;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::rc::Rc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_catalog::Places;
use davy_control::terminal::escape_controls;
use davy_error::Result;
use davy_functions::{Member, Zone, conform};
use davy_sealed_io::spool::{Spool, lost};

pub use self::formula::escape_formula;
use self::wording::Wording;

/// A result that has passed the guard.
pub struct ResultRows {
    wording: Wording,
    columns: Vec<Member>,
    batches: Spool,
    /// Decides which files the rows may be written to.
    places: Places,
}

/// The format in which rows are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Table,
    Csv,
    /// CSV in which each formula has an apostrophe before it.
    Spreadsheet,
    Json,
    Parquet,
}

impl ResultRows {
    /// Wraps checked rows. `zone` is the time zone in which timestamps are shown.
    pub fn new(columns: Vec<Member>, batches: Spool, zone: Zone, places: Places) -> Self {
        Self { wording: zone.into(), columns, batches, places }
    }

    pub fn len(&self) -> usize {
        self.batches.rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the batches and their schema, in the Arrow types that PySpark gives.
    pub fn exported(&self) -> Result<(Vec<RecordBatch>, SchemaRef)> {
        let schema = self.exported_schema();
        let batches = self.batches.batches().map(|batch| export(&batch.map_err(lost)?, &schema));
        Ok((batches.collect::<Result<_>>()?, schema))
    }

    /// Returns each row's values as Spark shows them, with `None` for NULL.
    pub fn cells(&self) -> impl Iterator<Item = io::Result<Vec<Option<String>>>> {
        self.each_row().map(|row| {
            let (columns, row) = row?;
            let cell =
                |(values, column): (&ArrayRef, &Member)| self.wording.text(values, &column.ty, row);
            Ok(columns.iter().zip(&self.columns).map(cell).collect())
        })
    }

    /// Returns each row as its batch's columns and its index in them.
    fn each_row(&self) -> impl Iterator<Item = io::Result<(Rc<[ArrayRef]>, usize)>> {
        self.batches.batches().flat_map(|batch| match batch {
            Ok(batch) => {
                let columns = Rc::from(batch.columns());
                (0..batch.num_rows()).map(|row| Ok((Rc::clone(&columns), row))).collect()
            }
            Err(error) => vec![Err(error)],
        })
    }

    /// Returns the name of a column whose name or text a spreadsheet would run as a formula, if
    /// any.
    pub fn find_formula(&self) -> Result<Option<&str>> {
        csv::find_formula(self).map_err(lost)
    }

    /// Writes to a stream. If that is a terminal, no control character in the rows reaches it.
    pub fn print(&self, style: Style, to: impl Write + IsTerminal) -> io::Result<()> {
        let is_terminal = to.is_terminal();
        let shown = |text: String| if is_terminal { escape_controls(&text) } else { text };
        let mut to = BufWriter::with_capacity(1 << 16, to);
        match style {
            Style::Table => table::write(self, &mut to)?,
            Style::Json => json::write(self, &mut to)?,
            Style::Csv => csv::write(self, &mut to, shown)?,
            Style::Spreadsheet => csv::write(self, &mut to, |text| shown(escape_formula(text)))?,
            Style::Parquet if is_terminal => {
                return Err(io::Error::other("Parquet is not for a terminal; give --output"));
            }
            Style::Parquet => parquet::write(self, &mut to)?,
        }
        to.flush()
    }

    /// Writes to a file, which appears only once it is complete, and which only its user can read.
    pub fn write_file(&self, style: Style, path: &Path) -> Result<()> {
        self.places.file(path)?.fill(|file| self.print(style, file.try_clone()?))
    }

    fn exported_schema(&self) -> SchemaRef {
        let fields =
            self.columns.iter().map(|column| Field::new(&column.name, column.ty.exported(), true));
        SchemaRef::new(Schema::new(fields.collect::<Fields>()))
    }
}

fn export(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch
        .columns()
        .iter()
        .zip(schema.fields())
        .map(|(values, field)| conform(values, field.data_type()));
    let columns = columns.collect::<Result<_>>()?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &rows)?)
}
