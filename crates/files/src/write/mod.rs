//! Gives a checked result to the user: as Arrow, as a table for a terminal, or as files.
//!
//! The commands and `df.write` share every writer. They differ in their [`WriteOptions`].

mod csv;
mod folder;
mod formula;
mod json;
mod options;
mod parquet;
mod rows;
mod spelling;
mod table;
mod xlsx;

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_catalog::Places;
use davy_error::Result;
use davy_functions::scalar::Value;
use davy_functions::{Member, NamedZone, Style, Type, conform};
use davy_sealed_io::spool::{Spool, lost};

pub use self::formula::escape_formula;
use self::options::Form;
pub use self::options::WriteOptions;
use self::rows::{Batches, Lines, Rows};
use self::spelling::Spelling;
use crate::packing::Packing;

/// A result that has passed the guard.
pub struct ResultRows {
    columns: Vec<Member>,
    batches: Spool,
    /// The time zone in which timestamps are shown.
    zone: NamedZone,
    style: Style,
    /// Decides which files the rows may be written to.
    places: Places,
}

impl ResultRows {
    pub fn new(columns: Vec<Member>, batches: Spool, zone: NamedZone, places: Places) -> Self {
        Self { columns, batches, zone, style: Style::Show, places }
    }

    /// Makes timestamps carry their offsets, unless the zone is UTC, so that they read back exactly.
    pub fn with_offsets(self) -> Self {
        Self { style: Style::Exact, ..self }
    }

    pub fn len(&self) -> usize {
        self.batches.rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the batches and their schema, in the Arrow types that PySpark gives.
    pub fn exported(&self) -> Result<(Vec<RecordBatch>, SchemaRef)> {
        let schema = exported_schema(&self.columns);
        let batches = self.all_batches().map(|batch| export(&batch?, &schema));
        Ok((batches.collect::<Result<_>>()?, schema))
    }

    /// Returns each row's values as Spark shows them, with `None` for NULL.
    pub fn cells(&self) -> io::Result<Vec<Vec<Option<String>>>> {
        let mut cells = Vec::new();
        self.with_rows(None, |rows| {
            rows.each_as_text(|row| {
                cells.push(row.iter().map(|cell| cell.as_deref().map(str::to_owned)).collect());
                Ok(())
            })
        })?;
        Ok(cells)
    }

    /// Returns the name of a column whose name or text a spreadsheet would run as a formula, if any.
    pub fn find_formula(&self) -> Result<Option<&str>> {
        if let Some(column) = self.columns.iter().find(|column| formula::is_formula(&column.name)) {
            return Ok(Some(&column.name));
        }
        for batch in self.all_batches() {
            let batch = batch?;
            for (column, values) in self.columns.iter().zip(batch.columns()) {
                let Some(read) = Value::reader(values).filter(|_| column.ty == Type::String) else {
                    continue;
                };
                if (0..values.len())
                    .any(|row| matches!(read(row), Value::Text(text) if formula::is_formula(&text)))
                {
                    return Ok(Some(&column.name));
                }
            }
        }
        Ok(None)
    }

    /// Writes to a stream. If that is a terminal, no control character in the rows reaches it.
    pub fn print(&self, options: &WriteOptions, to: impl Write + IsTerminal) -> io::Result<()> {
        self.write(options, None, to)
    }

    /// Writes to a file, which appears only once it is complete, and which only its user can read.
    /// It is compressed if its name says so.
    pub fn write_file(&self, options: &WriteOptions, path: &Path) -> Result<()> {
        self.places
            .file(path)?
            .fill(|file| self.write(options, Packing::by_name(path), file.try_clone()?))
    }

    fn write(
        &self,
        options: &WriteOptions,
        packing: Option<Packing>,
        mut to: impl Write + IsTerminal,
    ) -> io::Result<()> {
        let is_terminal = to.is_terminal();
        if is_terminal && matches!(options.form, Form::Parquet(_) | Form::Xlsx) {
            return Err(io::Error::other("this format is not for a terminal; give --output"));
        }
        self.with_rows(Some(options), |rows| {
            write_rows(rows, options, packing, &mut to, is_terminal)
        })?;
        to.flush()
    }

    fn with_rows<T>(&self, options: Option<&WriteOptions>, take: impl FnOnce(&Rows) -> T) -> T {
        take(&Rows {
            columns: &self.columns,
            batches: &|| self.all_batches(),
            spelling: self.spelling(options),
        })
    }

    fn all_batches(&self) -> Batches<'_> {
        Box::new(self.batches.batches().map(|batch| batch.map_err(lost)))
    }

    fn spelling<'a>(&'a self, options: Option<&'a WriteOptions>) -> Spelling<'a> {
        let spark = options.and_then(|options| options.spark.as_ref());
        let zone = spark.and_then(|spark| spark.zone.as_ref()).unwrap_or(&self.zone);
        Spelling { zone, style: self.style, patterns: spark.map(|spark| &spark.patterns) }
    }
}

fn write_rows(
    rows: &Rows,
    options: &WriteOptions,
    packing: Option<Packing>,
    to: &mut dyn Write,
    is_terminal: bool,
) -> io::Result<()> {
    if let Some(packing) = packing {
        return packing.pack(to, |to| write_rows(rows, options, None, to, is_terminal));
    }
    let mut as_lines = |fill: &dyn Fn(&mut Lines) -> io::Result<()>| {
        Lines::write(to, options.encoding, &options.line_end, fill)
    };
    match &options.form {
        Form::Table => as_lines(&|lines| table::write(rows, lines)),
        Form::Csv(dialect) => as_lines(&|lines| dialect.write(rows, lines, is_terminal)),
        Form::Json { in_lines, keeps_nulls } => {
            as_lines(&|lines| json::write(rows, lines, *in_lines, *keeps_nulls))
        }
        Form::Text => as_lines(&|lines| {
            rows.each_as_text(|row| {
                lines.text.extend(row[0].as_deref());
                lines.end_line()
            })
        }),
        Form::Parquet(codec) => parquet::write(rows, *codec, to),
        Form::Xlsx => xlsx::write(rows, to),
    }
}

fn exported_schema(columns: &[Member]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(&column.name, column.ty.exported(), true));
    SchemaRef::new(Schema::new(fields.collect::<Fields>()))
}

/// Gives the first columns of a batch the layouts of `schema`.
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
