//! Scans an oblivious table in an ordinary query: reads its cells, and decodes them to values.

use std::sync::Arc;

use arrow::datatypes::{Field, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::common::{Result, ScalarValue, Statistics};
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, lit};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use davy_functions::{Call, Type};
use davy_operators::Plan;
use davy_operators::functions::Kernel;
use davy_sealed::manifest::Layout;
use davy_sealed_io::table::cells::LIVE;
use davy_tables::{Table, oblivious as layout};

pub fn scan(
    table: &Table,
    layout: &Layout,
    projection: Option<&[usize]>,
    files: impl FnOnce(SchemaRef) -> Result<FileScanConfigBuilder>,
) -> Result<Plan> {
    let (members, stored) = (
        davy_tables::schema::members(&table.schema)?,
        layout::stored_schema(&table.schema, layout)?,
    );
    let wanted = projection.map_or_else(|| (0..members.len()).collect(), <[usize]>::to_vec);
    let read = wanted.iter().copied().chain(layout.padded.then_some(members.len())).collect();
    let estimates = Statistics::new_unknown(&stored)
        .with_num_rows(Precision::Inexact(table.manifest.rows() as usize));
    let scan = files(stored)?.with_statistics(estimates).with_projection_indices(Some(read))?;
    let mut cells: Plan = DataSourceExec::from_data_source(scan.build());
    if layout.padded {
        let live = lit(ScalarValue::FixedSizeBinary(1, Some(vec![1])));
        let is_live =
            BinaryExpr::new(Arc::new(Column::new(LIVE, wanted.len())), Operator::Eq, live);
        cells = Arc::new(FilterExec::try_new(Arc::new(is_live), cells)?);
    }
    let value = |(at, column): (usize, &usize)| {
        let (name, returns) = (&members[*column].name, members[*column].ty.clone());
        let field = Arc::new(Field::new(name, returns.arrow(), true));
        let call = Call::new("from_cell", vec![Type::Binary], returns);
        let cell = vec![Arc::new(Column::new(name, at)) as _];
        let value: Arc<dyn PhysicalExpr> = Arc::new(ScalarFunctionExpr::new(
            "from_cell",
            Kernel::function(call),
            cell,
            field,
            Arc::default(),
        ));
        (value, name.clone())
    };
    Ok(Arc::new(ProjectionExec::try_new(wanted.iter().enumerate().map(value), cells)?))
}
