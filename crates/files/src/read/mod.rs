//! Reads plain files and seals their rows. No plaintext is written to a disk in between.

mod charset;
mod columnar;
mod conform;
mod contents;
mod csv;
mod json;
mod limits;
mod options;
mod paths;
mod source;
mod values;
mod xlsx;

use std::path::PathBuf;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use davy_catalog::{Sealer, Written};
use davy_error::{Result, refuse};

use self::conform::Conform;
pub use self::conform::by_name;
pub use self::options::{Dates, Format, ReadOptions};
use self::source::Source;

/// Seals the rows of files into the sealer's draft.
///
/// With a `format`, each path is one file of that format. Without one, a path may also be a folder,
/// a glob or `-` for standard input, and the options or the files themselves give the format.
pub async fn seal_files(
    sealer: &Sealer<'_>,
    paths: &[PathBuf],
    format: Option<Format>,
    options: &ReadOptions,
) -> Result<Written> {
    let paths =
        if format.is_some() { paths.to_vec() } else { paths::expand(paths, &options.notices)? };
    let (mut sources, mut shared) = (Vec::new(), None);
    for path in &paths {
        let source = sealer.interrupt.or(Source::new(path)).await?;
        let (source, found) = identify(source, format, options)?;
        match *shared.get_or_insert(found) {
            first if first == found => {}
            Format::Json | Format::JsonLines
                if matches!(found, Format::Json | Format::JsonLines) => {}
            first => {
                return Err(source.error(format_args!(
                    "it is {found}, but the files before it are {first}; seal it with --mode append"
                )));
            }
        }
        sources.push(source);
    }
    let written = match shared {
        None => refuse!("there is no file to read"),
        Some(Format::Csv | Format::Xlsx) => csv::seal(sealer, &sources, options).await,
        Some(Format::Json | Format::JsonLines) => json::seal(sealer, &sources, options).await,
        Some(Format::Parquet) => columnar::seal(sealer, &sources, options, columnar::parquet).await,
        Some(Format::Arrow) => columnar::seal(sealer, &sources, options, columnar::arrow).await,
    }?;
    // Mention the time zone only if a timestamp column remains: one that was first read as times
    // may have turned out to be text.
    if written
        .schema
        .flattened_fields()
        .iter()
        .any(|f| *f.data_type() == davy_tables::schema::timestamp())
    {
        options.clocks.tell(&options.notices);
    }
    Ok(written)
}

/// Seals rows that are already in memory, fitting them to the draft's schema if it has one.
pub async fn seal_batches(
    sealer: &Sealer<'_>,
    schema: &Schema,
    batches: Vec<RecordBatch>,
) -> Result<Written> {
    let stored =
        sealer.draft.schema.clone().map_or_else(|| davy_tables::schema::stored(schema), Ok)?;
    let conform = Conform::new(schema, &stored)?;
    sealer
        .rows(stored, batches.into_iter().flat_map(slices).map(|batch| conform.batch(&batch)))
        .await
}

const BATCH_ROWS: usize = 8192;

/// Finds a source's format, and checks it against `expected`. For a workbook, returns its sheet
/// converted to CSV.
fn identify(
    source: Source,
    expected: Option<Format>,
    options: &ReadOptions,
) -> Result<(Source, Format)> {
    let found = options.format.map_or_else(|| source.format(options), Ok)?;
    match (expected, found) {
        (Some(Format::Csv), Format::Json | Format::JsonLines) => Ok((source, Format::Csv)),
        (Some(expected), _) if expected != found => {
            Err(source.error(format_args!("it is not {expected}")))
        }
        (_, Format::Xlsx) => Ok((xlsx::as_csv(&source, options)?, Format::Csv)),
        _ => Ok((source, found)),
    }
}

/// Parses the schema that the options give, if any.
fn declared(options: &ReadOptions) -> Result<Option<SchemaRef>> {
    options
        .schema
        .as_deref()
        .map(|ddl| davy_tables::schema::stored(&davy_tables::schema::parse_schema(ddl)?))
        .transpose()
}

/// Cuts a batch into slices of at most `BATCH_ROWS` rows.
fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(BATCH_ROWS).map(move |at| batch.slice(at, BATCH_ROWS.min(rows - at)))
}
