//! Seals rows on this machine, as files in a draft's folder.

mod cells;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use davy_control::Interrupt;
use davy_error::Result;
use davy_sealed::manifest::FileEntry;
use davy_sealed_io::table::{GROUP_BYTES, RowGroupSource, row_groups, write_files};
use davy_store::Store;
use futures::{Stream, stream};

use crate::catalog::{Draft, Written};
use crate::storage::{ClientStorage, verdict};

/// Writes rows into a draft's folder, in the layout that the draft declares.
pub struct Sealer<'a> {
    pub store: &'a Store,
    pub draft: &'a Draft,
    pub interrupt: &'a Interrupt,
}

impl Sealer<'_> {
    /// Seals batches of rows.
    pub async fn rows(
        &self,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Written> {
        self.row_groups(schema, row_groups(stream::iter(batches), GROUP_BYTES)).await
    }

    /// Seals row groups, whose rows may be parsed in parallel.
    pub async fn row_groups(
        &self,
        schema: SchemaRef,
        sources: impl Stream<Item = Result<RowGroupSource>>,
    ) -> Result<Written> {
        match self.draft.layout(&schema)? {
            Some(layout) => self.cells(schema, layout, sources).await,
            None => Ok(Written::new(schema.clone(), self.write(&schema, sources).await?)),
        }
    }

    async fn write(
        &self,
        schema: &SchemaRef,
        sources: impl Stream<Item = Result<RowGroupSource>>,
    ) -> Result<Vec<FileEntry>> {
        let (storage, io) = ClientStorage::new(self.store);
        let write = async {
            verdict(
                &io,
                write_files(&io, &self.draft.folder, schema, sources, davy_machine::cores() + 1)
                    .await,
            )
        };
        let files = self.interrupt.or(write).await;
        storage.uploads.abandon().await;
        files
    }
}
