//! Puts a stage of an RDD on top of the plan for its rows.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{Result, SplitPoint, plan_err};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, Partitioning, PhysicalSortExpr, RangePartitioning};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use davy_functions::Type;
use davy_operators::Plan;
use davy_operators::code::PartitionsExec;
use davy_operators::slice::partitions;

use crate::code::RddStage;

/// Applies `stage` to `rows`, whose types are `args`. `workers` is the number of threads or tasks.
pub fn apply(stage: &RddStage, mut rows: Plan, args: Vec<Type>, workers: usize) -> Result<Plan> {
    let count = stage.partitions as usize;
    if count == 0 || stage.grouped && !args.starts_with(&[Type::Int, Type::Long]) {
        return plan_err!(
            "a stage needs a partition, and grouped rows their partition and position"
        );
    }
    let workers = if stage.grouped { workers.min(count) } else { partitions(&rows) };
    let workers = if workers > count { 1 } else { workers };
    let bounds: Vec<_> = (0..=workers).map(|worker| (worker * count / workers) as u32).collect();

    if workers == 1 && partitions(&rows) > 1 {
        rows = Arc::new(CoalescePartitionsExec::new(rows));
    }
    if stage.grouped {
        rows = group(rows, &bounds)?;
    }
    let fields =
        stage.returns.iter().map(|column| Field::new(&column.name, column.ty.arrow(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    Ok(Arc::new(PartitionsExec::new(rows, stage.routine(args).into(), bounds, schema)))
}

/// Gives each worker the rows of its partitions, in order.
fn group(mut rows: Plan, bounds: &[u32]) -> Result<Plan> {
    let schema = rows.schema();
    let key = |at: usize| {
        PhysicalSortExpr::new_default(Arc::new(Column::new(schema.field(at).name(), at)))
    };
    if let [_, inner @ .., _] = bounds
        && !inner.is_empty()
    {
        let splits = inner.iter().map(|first| SplitPoint::new(vec![(*first as i32).into()]));
        let ranges = RangePartitioning::try_new([key(0)].into(), splits.collect())?;
        rows = Arc::new(RepartitionExec::try_new(rows, Partitioning::Range(ranges))?);
    }
    let order = LexOrdering::from([key(0), key(1)]);
    Ok(Arc::new(SortExec::new(order, rows).with_preserve_partitioning(true)))
}
