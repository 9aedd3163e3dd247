//! Reads plain files and seals their rows. No plaintext is written to a disk in between.
//!
//! `davy seal` and `spark.read` share every reader. They differ in how files are listed, and in the
//! rules by which text gets a type.

mod clocks;
mod options;
mod output;
mod producer;
mod spark_options;
mod text;
mod typed;

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use davy_catalog::{Places, Sealer, Written};
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type};
use davy_syntax::same;
use davy_tables::schema;
use futures::future::LocalBoxFuture;

pub use self::options::{Dates, Quoting, ReadOptions};
pub use self::typed::by_name;
use crate::format::Format;
use crate::input::{self, Listed};

/// Files that were sealed.
pub struct Sealed {
    pub written: Written,
    pub origin: Origin,
}

/// How to tell the file that a row is from.
pub enum Origin {
    /// There was one file, with this name.
    File(String),
    /// The table's last column has the name, and is not one of the files' own.
    LastColumn,
    Unknown,
}

/// One command's files, and all that is known of them before they are read.
struct Reading {
    files: Vec<Listed>,
    format: Format,
    options: ReadOptions,
    /// The columns of the schema in the options.
    declared: Option<Vec<Member>>,
    /// The columns of the table that the rows are added to, or else the declared ones.
    known: Option<Vec<Member>>,
    appends: bool,
    has_file_column: bool,
}

/// Seals the rows of files into the sealer's draft. A path may be a folder, a glob, a URL on S3 or
/// HDFS, or for `davy seal`, `-` for standard input. `places` says where rejected rows may go.
///
/// The future is boxed so that the readers are compiled here. Otherwise they would be compiled in the
/// crate that awaits it, which is optimised less.
#[inline(never)]
pub fn seal_files<'a>(
    sealer: &'a Sealer,
    paths: &'a [PathBuf],
    options: &'a ReadOptions,
    places: &'a Places,
) -> LocalBoxFuture<'a, Result<Sealed>> {
    Box::pin(seal(sealer, paths, options, places))
}

async fn seal(
    sealer: &Sealer<'_>,
    paths: &[PathBuf],
    options: &ReadOptions,
    places: &Places,
) -> Result<Sealed> {
    let table = sealer.draft.schema.as_deref().map(schema::members).transpose()?;
    // An oblivious table would pad every row to the longest name.
    let may_name_files = options.spark.is_some() && !sealer.draft.is_oblivious();
    let (paths, given) = (paths.to_vec(), options.clone());
    let reading = producer::blocking(move || Reading::new(&paths, given, table, may_name_files));
    let reading = Arc::new(sealer.interrupt.or(reading).await?);

    reading
        .files
        .iter()
        .filter_map(|file| file.source.resolved())
        .try_for_each(|path| places.check_input(&path))?;
    let mut rejects = text::Rejects::new(&reading, places)?;
    let written = match reading.format {
        Format::Parquet | Format::Orc | Format::Arrow => typed::seal(sealer, &reading).await?,
        _ => text::seal(sealer, &reading, &mut rejects).await?,
    };
    if let Some(rejects) = rejects {
        rejects.save(&written, &options.notices)?;
    }
    // Mention the time zone only if a timestamp column remains: one that was first read as times
    // may have turned out to be text.
    if schema::members(&written.schema)?.iter().any(|c| c.ty.holds(&|ty| *ty == Type::Timestamp)) {
        options.clocks.tell(&options.notices);
    }
    let origin = match &reading.files[..] {
        _ if reading.has_file_column => Origin::LastColumn,
        [only] => Origin::File(only.source.url()),
        _ => Origin::Unknown,
    };
    Ok(Sealed { written, origin })
}

/// Seals rows that are already in memory, fitting them to the draft's schema if it has one.
pub async fn seal_batches(
    sealer: &Sealer<'_>,
    given: &Schema,
    batches: Vec<RecordBatch>,
) -> Result<Written> {
    let stored = sealer.draft.schema.clone().map_or_else(|| schema::stored(given), Ok)?;
    let fit = typed::Fit::exactly(&schema::members(given)?, &schema::members(&stored)?)?;
    let fitted =
        |batch: RecordBatch| Ok(RecordBatch::try_new(stored.clone(), fit.columns(&batch)?)?);
    sealer.rows(stored.clone(), batches.into_iter().flat_map(typed::slices).map(fitted)).await
}

impl Reading {
    fn new(
        paths: &[PathBuf],
        options: ReadOptions,
        table: Option<Vec<Member>>,
        may_name_files: bool,
    ) -> Result<Self> {
        if options
            .separator
            .as_ref()
            .is_some_and(|text| text.is_empty() || text.contains(['\n', '\r']))
        {
            refuse!("a separator cannot be empty, or have a line break");
        }
        let declared =
            options.schema.as_deref().map(|ddl| schema::members(&schema::parse_schema(ddl)?));
        let declared = declared.transpose()?;
        let (files, format) = match (&options.spark, options.format) {
            (Some(spark), Some(format)) => (input::for_spark(paths, &spark.listing)?, format),
            _ => {
                let mut files = input::for_seal(
                    paths,
                    table.as_deref().or(declared.as_deref()),
                    &options.notices,
                )?;
                let format = identify(&mut files, &options)?;
                (files, format)
            }
        };
        if files.is_empty() && declared.is_none() && format != Format::Text {
            let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            return Err(Error::analysis(format_args!(
                "there are no data files in [{}]; names that start with _ or . are not read",
                paths.join(", ")
            ))
            .with_class("UNABLE_TO_INFER_SCHEMA"));
        }
        output::check_folders(&files)?;
        Ok(Self {
            has_file_column: may_name_files && files.len() != 1,
            appends: table.is_some(),
            known: table.or_else(|| declared.clone()),
            files,
            format,
            options,
            declared,
        })
    }

    /// Returns whether the user has given the types, and so says that `007` is a number. A schema that
    /// differs from the table's says no such thing.
    fn has_declared_types(&self) -> bool {
        let agrees = |column: &Member| {
            let mut namesakes =
                self.known.iter().flatten().filter(|known| same(&known.name, &column.name));
            namesakes.all(|known| {
                known.ty == column.ty || known.ty.is_numeric() && column.ty.is_numeric()
            })
        };
        self.declared.as_ref().is_some_and(|columns| !self.appends || columns.iter().all(agrees))
    }

    fn folder_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().take(1).flat_map(|file| &file.folders).map(|(name, _)| name.as_str())
    }

    fn is_in_folders(&self, column: &str) -> bool {
        self.folder_names().any(|name| same(name, column))
    }

    /// Returns the known columns that are sought in the files. Spark takes a partition column from
    /// the folders alone.
    fn known_data(&self) -> Option<Vec<Member>> {
        let mut columns = self.known.clone()?;
        columns.retain(|column| self.options.spark.is_none() || !self.is_in_folders(&column.name));
        Some(columns)
    }
}

/// Returns the one format of the files.
fn identify(files: &mut [Listed], options: &ReadOptions) -> Result<Format> {
    let (encoding, mut shared) = (options.named_encoding()?, None);
    for Listed { source, .. } in files {
        let found = source.identify(options.format, encoding)?;
        let first = *shared.get_or_insert(found);
        if first != found && !(first.is_json() && found.is_json()) {
            return Err(source.error(format_args!(
                "it is {found}, but the files before it are {first}; seal it with --mode append"
            )));
        }
    }
    shared.map_or_else(|| refuse!("there is no file to read"), Ok)
}
