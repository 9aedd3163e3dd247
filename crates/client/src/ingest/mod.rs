//! Plain files in, sealed files out. Nothing in between touches a disk.

mod conform;
mod csv;
mod parquet;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use davy_host::Store;
use davy_operators::table::{Piece, pieces, write_files};
use davy_sealed::manifest::FileEntry;
use futures::{Stream, StreamExt, stream};

use self::conform::Conform;
pub use self::conform::by_name;
pub use self::csv::CsvOptions;
use crate::catalog::Draft;
use crate::error::refuse;
use crate::storage::{Direct, verdict};
use crate::{Error, Interrupt, Result, types};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Parquet,
}

pub type Written = (SchemaRef, Vec<FileEntry>);

/// Writes rows into a draft's folder.
pub struct Sealer<'a> {
    pub store: &'a Store,
    pub draft: &'a Draft,
    pub interrupt: &'a Interrupt,
}

impl Sealer<'_> {
    /// Without a `format`, the files' first bytes decide.
    pub async fn files(
        &self,
        paths: &[PathBuf],
        format: Option<Format>,
        options: &CsvOptions,
    ) -> Result<Written> {
        let found = paths.iter().map(|path| sniff(path)).collect::<Result<Vec<_>>>()?;
        let Some(format) = format.or(found.first().copied()) else {
            refuse!("there is no file to read")
        };
        if let Some((path, _)) = paths.iter().zip(found).find(|(_, found)| *found != format) {
            return Err(Error::unreadable(path, format_args!("it is not {format}")));
        }
        match format {
            Format::Csv => csv::seal(self, paths, options).await,
            Format::Parquet => parquet::seal(self, paths, options).await,
        }
    }

    pub async fn batches(&self, schema: &Schema, batches: Vec<RecordBatch>) -> Result<Written> {
        let stored = self.draft.schema.clone().map_or_else(|| types::stored(schema), Ok)?;
        let conform = Conform::new(schema, &stored)?;
        let slices = batches.into_iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(BATCH_ROWS).map(move |at| batch.slice(at, BATCH_ROWS.min(rows - at)))
        });
        self.rows(stored, slices.map(|batch| conform.batch(&batch))).await
    }

    async fn rows(
        &self,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Written> {
        self.pieces(schema, pieces(stream::iter(batches).map(|batch| Ok(batch?)))).await
    }

    async fn pieces(
        &self,
        schema: SchemaRef,
        pieces: impl Stream<Item = datafusion::error::Result<Piece>>,
    ) -> Result<Written> {
        let (direct, io) = Direct::new(self.store);
        let write = async {
            verdict(
                &io,
                write_files(&io, &self.draft.folder, &schema, pieces, crate::run::cores() + 1)
                    .await,
            )
        };
        let files = self.interrupt.or(write).await;
        direct.uploads.abandon().await;
        Ok((schema, files?))
    }
}

const BATCH_ROWS: usize = 8192;

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Csv => "CSV",
            Self::Parquet => "Parquet",
        })
    }
}

fn sniff(path: &Path) -> Result<Format> {
    let named_parquet =
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"));
    Ok(if named_parquet || first_bytes(path)?.starts_with(b"PAR1") {
        Format::Parquet
    } else {
        Format::Csv
    })
}

fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = open(path)?;
    if !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Err(Error::unreadable(path, "it is not a regular file"));
    }
    file.take(4).read_to_end(&mut bytes).map_err(|cause| Error::unreadable(path, cause))?;
    Ok(bytes)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| Error::unreadable(path, cause))
}
