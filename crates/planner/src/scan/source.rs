//! A table as a source of rows in DataFusion's plans.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision::{self, Inexact};
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};
use datafusion::config::TableParquetOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::datasource::{TableType, provider_as_source, source_as_provider};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableScan, TableSource};
use davy_analyzer::Relation;
use davy_error::Result;
use davy_operators::Plan;
use davy_operators::table::STORE_URL;
use davy_tables::Table;

use crate::sizing::Shares;

#[derive(Debug, Clone)]
pub struct Source {
    pub(super) table: Arc<Table>,
    /// Where the table's files start in the job's list.
    pub(super) first_file: usize,
    pub(super) shares: Shares,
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
        provider_as_source(Arc::new(Self { table, first_file: 0, shares: Shares::ONE }))
    }

    /// Returns the schema to scan. Row numbers are planned as a partition column that holds the
    /// number of each file's first row, to which the enclave adds the row's position in its file.
    fn columns(&self, schema: SchemaRef) -> datafusion::error::Result<TableSchema> {
        let stored = schema.fields().len() - usize::from(self.table.is_numbered);
        let columns = TableSchema::builder(schema.project(&Vec::from_iter(0..stored))?.into());
        Ok(columns.with_table_partition_cols(schema.fields()[stored..].to_vec()).build())
    }

    /// Divides the files into equal shares of bytes, in order. A row group belongs to the share in
    /// which it starts.
    fn file_groups(&self) -> Vec<FileGroup> {
        let manifest = &self.table.manifest;
        let share = manifest.stored_bytes().div_ceil(self.shares.count as u64);
        let piece = self.shares.piece_len(share);
        let (mut groups, mut passed) = (vec![FileGroup::default(); self.shares.count], 0);
        let mut rows = 0_i64;
        for (number, file) in (self.first_file..).zip(&manifest.files) {
            let first_row =
                Vec::from_iter(self.table.is_numbered.then_some(ScalarValue::from(rows)));
            rows = rows.saturating_add_unsigned(file.rows);
            let mut start = 0;
            while start < file.size() {
                let len = (share - passed % share).min(file.size() - start).min(piece);
                let part = PartitionedFile::new(number.to_string(), file.size())
                    .with_partition_values(first_row.clone());
                groups[(passed / share) as usize]
                    .push(part.with_range(start as i64, (start + len) as i64));
                (start, passed) = (start + len, passed + len);
            }
        }
        groups
    }

    /// Returns the table's statistics. All are marked inexact, so that DataFusion may choose a plan
    /// by them but never answers a query from them.
    fn estimates(&self) -> Statistics {
        let Table { schema, manifest, .. } = &*self.table;
        let rows = manifest.rows() as usize;
        let column = |(at, field): (usize, &arrow::datatypes::FieldRef)| {
            let stats = manifest.files.iter().map(|file| file.columns[at]);
            let stored = stats.clone().map(|stats| stats.stored_bytes).fold(0, u64::saturating_add);
            let nulls = stats.clone().filter_map(|stats| stats.nulls).fold(0, u64::saturating_add);
            let bytes = match field.data_type().primitive_width() {
                Some(width) => rows.saturating_mul(width),
                None => rows.saturating_mul(16).saturating_add(stored as usize),
            };
            let least = stats.clone().filter_map(|stats| stats.min).min();
            let most = stats.clone().filter_map(|stats| stats.max).max();
            let distinct = match least.zip(most) {
                Some((least, most)) => most.abs_diff(least) as f64 + 1.0,
                // A dictionary takes about as many bits for a row as it needs to number its values.
                None => (8.0 * stored as f64 / rows.max(1) as f64).exp2(),
            };
            ColumnStatistics::new_unknown()
                .with_distinct_count(Inexact(distinct.min(rows as f64) as usize))
                .with_null_count(Inexact(nulls as usize))
                .with_min_value(bound(field.data_type(), least))
                .with_max_value(bound(field.data_type(), most))
                .with_byte_size(Inexact(bytes))
        };
        let columns: Vec<_> = schema.fields().iter().enumerate().map(column).collect();
        let sizes = columns.iter().filter_map(|column| column.byte_size.get_value());
        let bytes = sizes.copied().fold(0, usize::saturating_add);
        Statistics {
            num_rows: Inexact(rows),
            total_byte_size: Inexact(bytes),
            column_statistics: columns,
        }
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
        let files = |schema| {
            let options = TableParquetOptions {
                global: state.config_options().execution.parquet.clone(),
                ..Default::default()
            };
            let source =
                ParquetSource::new(self.columns(schema)?).with_table_parquet_options(options);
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
    Some(source_as_provider(&scan.source).ok()?.downcast_ref::<Source>()?.table.clone())
}

/// Converts a stored minimum or maximum to the column's type. It is absent for a type that is not
/// stored as an integer.
fn bound(data_type: &DataType, stored: Option<i64>) -> Precision<ScalarValue> {
    let value = stored.and_then(|stored| match data_type {
        DataType::Decimal128(precision, scale) => {
            Some(ScalarValue::Decimal128(Some(stored.into()), *precision, *scale))
        }
        DataType::Date32 => Some(ScalarValue::Date32(Some(stored as i32))),
        _ => ScalarValue::Int64(Some(stored)).cast_to(data_type).ok(),
    });
    value.map_or(Precision::Absent, Inexact)
}
