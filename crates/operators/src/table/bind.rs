//! Points the scans of a plan at the sealed files that its job may read.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_datasource::PartitionedFile;
use datafusion_datasource::file_scan_config::FileScanConfigBuilder;
use datafusion_datasource::source::DataSourceExec;
use datafusion_datasource_parquet::ParquetFileReaderFactory;
use datafusion_datasource_parquet::source::ParquetSource;
use datafusion_physical_plan::metrics::ExecutionPlanMetricsSet;
use davy_sealed_io::table::SealedFiles;
use parquet::arrow::async_reader::AsyncFileReader;

use super::LookupExec;
use crate::Plan;

/// The URL of the store that scans name. In the enclave that store is empty, so a scan that was not
/// bound reads nothing.
pub const STORE_URL: &str = "sealed://";

#[derive(Debug)]
struct Readers(Arc<SealedFiles>, SchemaRef);

/// Makes every scan of `plan` read from `files`.
pub fn bind(plan: Plan, files: SealedFiles) -> Result<Plan> {
    let files = Arc::new(files);
    let bound = plan.transform_up(|node| {
        if let Some(lookup) = node.downcast_ref::<LookupExec>() {
            return Ok(Transformed::yes(lookup.reading(&files)));
        }
        let scan = node.downcast_ref::<DataSourceExec>();
        let Some((scan, source)) =
            scan.and_then(|scan| scan.downcast_to_file_source::<ParquetSource>())
        else {
            return Ok(Transformed::no(node));
        };
        let readers = Arc::new(Readers(files.clone(), scan.file_schema().clone()));
        let source = source.clone().with_parquet_file_reader_factory(readers);
        let scan = FileScanConfigBuilder::from(scan.clone()).with_source(Arc::new(source));
        Ok(Transformed::yes(DataSourceExec::from_data_source(scan.build()) as Plan))
    });
    Ok(bound?.data)
}

impl ParquetFileReaderFactory for Readers {
    fn create_reader(
        &self,
        _partition: usize,
        file: PartitionedFile,
        _hint: Option<usize>,
        _metrics: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let reader = self.0.reader(file.path().as_ref().parse().unwrap_or(usize::MAX))?;
        Ok(Box::new(reader.for_table(self.1.clone())))
    }
}
