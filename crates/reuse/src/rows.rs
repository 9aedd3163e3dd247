//! Carries rows from a job or an entry into another plan.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, Statistics};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use davy_error::Result;
use davy_functions::conform;
use davy_operators::Plan;
use davy_sealed_io::spool::{Spool, lost};

/// A table whose rows are sent inside the job.
#[derive(Debug)]
struct Carried {
    schema: SchemaRef,
    rows: Vec<RecordBatch>,
}

/// Names the columns `c0`, `c1` and so on. A plan's own names differ between processes.
pub fn numbered(schema: &DFSchema) -> SchemaRef {
    let field = |(at, field): (usize, &Arc<Field>)| {
        Field::new(format!("c{at}"), field.data_type().clone(), field.is_nullable())
    };
    Arc::new(Schema::new(schema.fields().iter().enumerate().map(field).collect::<Fields>()))
}

/// Converts batches to `schema`, and drops the empty ones.
pub fn shaped(batches: &[RecordBatch], schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
    let shape = |batch: &RecordBatch| {
        let columns = batch.columns().iter().zip(schema.fields());
        let columns = columns.map(|(values, field)| conform(values, field.data_type()));
        let columns = columns.collect::<Result<_>>()?;
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &rows)?)
    };
    batches.iter().filter(|batch| batch.num_rows() > 0).map(shape).collect()
}

pub fn spooled(batches: Vec<RecordBatch>) -> Result<Spool> {
    let mut spool = Spool::default();
    batches.into_iter().try_for_each(|batch| spool.push(batch)).map_err(lost)?;
    Ok(spool)
}

pub fn limited(plan: LogicalPlan, rows: usize) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::new(plan).limit(0, Some(rows))?.build()?)
}

pub fn projected(plan: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(columns, plan.into())?))
}

/// Projects `values`, each under the name of the column of `like` at the same index.
pub fn named(
    plan: LogicalPlan,
    values: impl IntoIterator<Item = Expr>,
    like: &DFSchema,
) -> Result<LogicalPlan> {
    let columns = values.into_iter().zip(like.columns());
    projected(
        plan,
        columns.map(|(value, to)| value.alias_qualified(to.relation, to.name)).collect(),
    )
}

/// Returns a plan that gives `rows`, which are [`numbered`], under the column names of `like`.
pub fn carrying(mut rows: Vec<RecordBatch>, like: &DFSchema) -> Result<LogicalPlan> {
    let schema = numbered(like);
    if rows.is_empty() {
        rows.push(RecordBatch::new_empty(schema.clone()));
    }
    let source = provider_as_source(Arc::new(Carried { schema, rows }));
    let scan = LogicalPlanBuilder::scan("kept", source, None)?.build()?;
    let columns = scan.schema().columns();
    named(scan, columns.into_iter().map(Expr::Column), like)
}

#[async_trait]
impl TableProvider for Carried {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn statistics(&self) -> Option<Statistics> {
        let rows = self.rows.iter().map(RecordBatch::num_rows).sum();
        Some(Statistics::new_unknown(&self.schema).with_num_rows(Precision::Inexact(rows)))
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::error::Result<Plan> {
        let (partitions, projection) = ([self.rows.clone()], projection.map(<[usize]>::to_vec));
        Ok(MemorySourceConfig::try_new_exec(&partitions, self.schema(), projection)?)
    }
}
