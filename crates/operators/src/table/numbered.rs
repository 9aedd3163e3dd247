//! Scans that give each row its number in its table. A minimum group size counts rows by these
//! numbers.
//!
//! The plan codec cannot carry the Parquet reader's row numbers. So the client plans a scan whose
//! one partition column has the number of each file's first row, and the enclave adds each row's
//! index in its file.

use std::sync::Arc;

use datafusion_common::{Result, internal_datafusion_err};
use datafusion_datasource::file::FileSource;
use datafusion_datasource_parquet::source::ParquetSource;
use datafusion_expr::Operator;
use datafusion_functions::core::file_row_index;
use datafusion_physical_expr::ScalarFunctionExpr;
use datafusion_physical_expr::expressions::BinaryExpr;
use datafusion_physical_expr::projection::{ProjectionExpr, ProjectionExprs};

/// Rewrites a scan to add each row's index in its file to the partition column. A scan without such
/// a column is returned unchanged.
pub(super) fn numbered(source: ParquetSource) -> Result<Arc<dyn FileSource>> {
    let table = source.table_schema();
    let (Some(projection), [_]) = (source.projection(), &table.table_partition_cols()[..]) else {
        return Ok(Arc::new(source));
    };
    let mut whole = ParquetSource::new(table.clone())
        .with_table_parquet_options(source.table_parquet_options().clone());
    if let Some(predicate) = source.filter() {
        whole = whole.with_predicate(predicate);
    }
    if let Some(files) = source.parquet_file_reader_factory() {
        whole = whole.with_parquet_file_reader_factory(files.clone());
    }

    let (schema, last) = (table.table_schema(), table.file_schema().fields().len());
    let all = ProjectionExprs::from_indices(&Vec::from_iter(0..=last), schema);
    let mut columns: Vec<ProjectionExpr> = all.as_ref().to_vec();
    let place = ScalarFunctionExpr::try_new(file_row_index(), vec![], schema, Arc::default())?;
    columns[last].expr =
        Arc::new(BinaryExpr::new(columns[last].expr.clone(), Operator::Plus, Arc::new(place)));

    let pushed = |source: &dyn FileSource, projection: &ProjectionExprs| {
        let pushed = source.try_pushdown_projection(projection)?;
        pushed.ok_or_else(|| internal_datafusion_err!("a scan cannot number its rows"))
    };
    pushed(&*pushed(&whole, &columns.into())?, projection)
}
