//! A table as a source of rows in DataFusion's plans.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::{TableType, provider_as_source, source_as_provider};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableScan, TableSource};
use davy_analyzer::Relation;
use davy_error::Result;
use davy_operators::Plan;
use davy_operators::table::STORE_URL;
use davy_sealed::manifest::FileEntry;
use davy_tables::Table;

use super::estimates::estimates;
use crate::sizing::Shares;

#[derive(Debug, Clone)]
pub struct Source {
    pub(super) table: Arc<Table>,
    /// The files to read. `None` is all of them.
    pub(super) picked: Option<Places>,
    listing: Listing,
    shares: Shares,
    /// Summing them visits every file, and a join asks for them many times.
    estimates: Arc<OnceLock<Statistics>>,
}

/// Some of a table's files, by their places in its manifest, in ascending order.
type Places = Arc<[usize]>;

/// The files of one table in a job's list.
#[derive(Debug, Clone, Default)]
pub(super) struct Listing {
    pub first_file: usize,
    /// The files that are listed. `None` is all of them.
    pub picked: Option<Places>,
}

impl Listing {
    /// Returns the index in the job's list of a listed file.
    fn number(&self, place: usize) -> usize {
        let among = |picked: &Places| picked.partition_point(|other| *other < place);
        self.first_file + self.picked.as_ref().map_or(place, among)
    }
}

impl Source {
    /// Returns a relation that scans `table`, under the table's name.
    pub fn relation(table: Arc<Table>) -> Result<Relation> {
        let name = table.manifest.name.clone();
        let source = Self::unbound(table);
        Ok(match name.as_str() {
            "" => Relation::scan("temporary", source)?,
            name => Relation::scan(name, source)?.alias(name),
        })
    }

    /// Returns a source that belongs to no job yet. [`JobTables`](super::JobTables) binds it to
    /// one.
    pub fn unbound(table: Arc<Table>) -> Arc<dyn TableSource> {
        provider_as_source(Arc::new(Self::new(table, None)))
    }

    pub(super) fn new(table: Arc<Table>, picked: Option<Places>) -> Self {
        let (listing, estimates) = Default::default();
        Self { table, picked, listing, shares: Shares::ONE, estimates }
    }

    pub(super) fn bound(self, listing: Listing, shares: Shares) -> Self {
        Self { listing, shares, ..self }
    }

    /// Returns the files to read, each with its place in the manifest.
    pub(super) fn files(&self) -> impl Iterator<Item = (usize, &FileEntry)> {
        let (mut files, mut passed) = (self.table.manifest.files.iter(), 0);
        let mut picked = self.picked.as_ref().map(|picked| picked.iter());
        std::iter::from_fn(move || {
            let place = picked.as_mut().map_or(Some(passed), |picked| picked.next().copied())?;
            let file = files.nth(place - passed)?;
            passed = place + 1;
            Some((place, file))
        })
    }

    /// Divides the files into equal shares of bytes, in order. A row group belongs to the share in
    /// which it starts.
    fn file_groups(&self) -> Vec<FileGroup> {
        let bytes: u64 = self.files().map(|(_, file)| file.size()).sum();
        let share = bytes.div_ceil(self.shares.count as u64);
        let piece = self.shares.piece_len(share);
        let (mut groups, mut passed) = (vec![FileGroup::default(); self.shares.count], 0);
        for (place, file) in self.files() {
            let number = self.listing.number(place);
            let mut start = 0;
            while start < file.size() {
                let len = (share - passed % share).min(file.size() - start).min(piece);
                let part = PartitionedFile::new(number.to_string(), file.size());
                groups[(passed / share) as usize]
                    .push(part.with_range(start as i64, (start + len) as i64));
                (start, passed) = (start + len, passed + len);
            }
        }
        groups
    }

    fn estimates(&self) -> Statistics {
        let sum = || estimates(&self.table.schema, self.files().map(|(_, file)| file));
        self.estimates.get_or_init(sum).clone()
    }
}

#[async_trait]
impl TableProvider for Source {
    fn schema(&self) -> SchemaRef {
        self.table.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.estimates())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Plan> {
        let files = |schema: SchemaRef| {
            let options = TableParquetOptions {
                global: state.config_options().execution.parquet.clone(),
                ..Default::default()
            };
            let source = ParquetSource::new(schema).with_table_parquet_options(options);
            let scan =
                FileScanConfigBuilder::new(ObjectStoreUrl::parse(STORE_URL)?, Arc::new(source))
                    .with_file_groups(self.file_groups())
                    .with_preserve_order(
                        !state.config_options().execution.enable_file_stream_work_stealing,
                    );
            Ok::<_, datafusion::error::DataFusionError>(scan)
        };
        if let Some(layout) = &self.table.manifest.layout {
            return super::cells::scan(&self.table, layout, projection, files);
        }
        let scan = files(self.schema())?
            .with_statistics(self.estimates())
            .with_projection_indices(projection.map(<[usize]>::to_vec))?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

/// Returns the table that a scan reads, or `None` if it reads something else, such as `range`.
pub fn table_of(scan: &TableScan) -> Option<Arc<Table>> {
    source_of(scan).map(|source| source.table)
}

pub(super) fn source_of(scan: &TableScan) -> Option<Source> {
    source_as_provider(&scan.source).ok()?.downcast_ref::<Source>().cloned()
}
