//! Plain files in, sealed files out. No plaintext touches a disk in between.

mod cells;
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
use davy_error::{Result, refuse};
use davy_sealed::manifest::FileEntry;
use davy_sealed_io::table::{GROUP_BYTES, RowGroupSource, row_groups, write_files};
use davy_store::Store;
use futures::{Stream, stream};

use self::conform::Conform;
pub use self::conform::by_name;
pub use self::options::{CsvOptions, Dates, Format, Notices};
use self::source::Source;
use crate::catalog::{Draft, Written};
use crate::storage::{Direct, verdict};
use crate::{Interrupt, types};

/// Writes rows into a draft's folder.
pub struct Sealer<'a> {
    pub store: &'a Store,
    pub draft: &'a Draft,
    pub interrupt: &'a Interrupt,
}

impl Sealer<'_> {
    /// With a `format`, each path is one file of it. Without, a path may also be a folder, a glob
    /// or `-` for standard input, and the options or the files themselves give the format.
    pub async fn files(
        &self,
        paths: &[PathBuf],
        format: Option<Format>,
        options: &CsvOptions,
    ) -> Result<Written> {
        let paths =
            if format.is_some() { paths.to_vec() } else { paths::expand(paths, &options.notices)? };
        let (mut sources, mut shared) = (Vec::new(), None);
        for path in &paths {
            let source = self.interrupt.or(Source::new(path)).await?;
            let (source, found) = identify(source, format, options)?;
            match *shared.get_or_insert(found) {
                first if first == found => {}
                Format::Json | Format::JsonLines
                    if matches!(found, Format::Json | Format::JsonLines) => {}
                first => return Err(source.error(format_args!(
                    "it is {found}, but the files before it are {first}; seal it with --mode append"
                ))),
            }
            sources.push(source);
        }
        let written = match shared {
            None => refuse!("there is no file to read"),
            Some(Format::Csv | Format::Xlsx) => csv::seal(self, &sources, options).await,
            Some(Format::Json | Format::JsonLines) => json::seal(self, &sources, options).await,
            Some(Format::Parquet) => {
                columnar::seal(self, &sources, options, columnar::parquet).await
            }
            Some(Format::Arrow) => columnar::seal(self, &sources, options, columnar::arrow).await,
        }?;
        // A column that was first taken for times may have turned out to be text.
        if written.schema.flattened_fields().iter().any(|f| *f.data_type() == types::timestamp()) {
            options.clocks.tell(&options.notices);
        }
        Ok(written)
    }

    pub async fn batches(&self, schema: &Schema, batches: Vec<RecordBatch>) -> Result<Written> {
        let stored = self.draft.schema.clone().map_or_else(|| types::stored(schema), Ok)?;
        let conform = Conform::new(schema, &stored)?;
        self.rows(stored, batches.into_iter().flat_map(slices).map(|batch| conform.batch(&batch)))
            .await
    }

    async fn rows(
        &self,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Written> {
        self.pieces(schema, row_groups(stream::iter(batches), GROUP_BYTES)).await
    }

    async fn pieces(
        &self,
        schema: SchemaRef,
        pieces: impl Stream<Item = Result<RowGroupSource>>,
    ) -> Result<Written> {
        match self.draft.layout(&schema)? {
            Some(layout) => self.cells(schema, layout, pieces).await,
            None => Ok(Written::new(schema.clone(), self.write(&schema, pieces).await?)),
        }
    }

    async fn write(
        &self,
        schema: &SchemaRef,
        pieces: impl Stream<Item = Result<RowGroupSource>>,
    ) -> Result<Vec<FileEntry>> {
        let (direct, io) = Direct::new(self.store);
        let write = async {
            verdict(
                &io,
                write_files(&io, &self.draft.folder, schema, pieces, crate::run::cores() + 1).await,
            )
        };
        let files = self.interrupt.or(write).await;
        direct.uploads.abandon().await;
        files
    }
}

const BATCH_ROWS: usize = 8192;

/// A source and its format. A workbook gives way to its sheet, as CSV.
fn identify(
    source: Source,
    expected: Option<Format>,
    options: &CsvOptions,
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

fn declared(options: &CsvOptions) -> Result<Option<SchemaRef>> {
    options.schema.as_deref().map(|ddl| types::stored(&types::parse_schema(ddl)?)).transpose()
}

fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(BATCH_ROWS).map(move |at| batch.slice(at, BATCH_ROWS.min(rows - at)))
}
