//! Updates an aggregate after its table has grown, by merging the kept result with that of the new
//! rows.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Aggregate, Expr, JoinType, LogicalPlan, Union, cast};
use davy_error::Result;
use davy_operators::functions::{AGGREGATE, find};
use davy_planner::scan::table_of;
use davy_tables::Table;

use crate::rows;

/// Rewrites each mean of doubles as a sum and a count, which can be merged. Also returns the
/// expressions that compute the original's columns from the new aggregate's.
pub fn without_means(aggregate: &Aggregate) -> Result<(Aggregate, Vec<Expr>)> {
    let mut columns: Vec<_> = aggregate.schema.columns().into_iter().map(Expr::Column).collect();
    let (mut values, results) = (Vec::new(), &mut columns[aggregate.group_expr.len()..]);
    let fields = &aggregate.schema.fields()[aggregate.group_expr.len()..];
    for ((value, result), field) in aggregate.aggr_expr.iter().zip(results).zip(fields) {
        match call(value) {
            Some(mean) if mean.func.name() == "avg" && *field.data_type() == DataType::Float64 => {
                let mut part = |name: &str| {
                    let (func, slot) =
                        (find(&AGGREGATE, name)?, format!("{name} {}", field.name()));
                    let call = AggregateFunction { func, params: mean.params.clone() };
                    values.push(Expr::AggregateFunction(call).alias(&slot));
                    Ok::<_, davy_error::Error>(Expr::Column(datafusion::common::Column::from_name(
                        slot,
                    )))
                };
                *result = part("sum")? / cast(part("count")?, DataType::Float64);
            }
            _ => values.push(value.clone()),
        }
    }
    Ok((
        Aggregate::try_new(aggregate.input.clone(), aggregate.group_expr.clone(), values)?,
        columns,
    ))
}

/// Returns the tables in which the aggregate's input is linear: appending rows to one adds exactly
/// the input rows that the new rows alone would give. The list is empty if the aggregate cannot be
/// merged.
pub fn growing(aggregate: &Aggregate) -> Vec<Arc<Table>> {
    let mut tables = Vec::new();
    if mergers(aggregate).is_some() {
        linear(&aggregate.input, &mut tables);
    }
    tables
}

/// Returns a plan that merges `old`, a kept result of `aggregate`, with `new`, the same aggregate
/// over the rows that one of its [`growing`] tables has gained since.
pub fn merged(
    old: Vec<RecordBatch>,
    new: LogicalPlan,
    aggregate: &Aggregate,
) -> Result<LogicalPlan> {
    let schema = DFSchema::try_from(rows::numbered(&aggregate.schema))?;
    let columns = new.schema().columns().into_iter().map(Expr::Column);
    let sides = [rows::carrying(old, &schema)?, rows::named(new, columns, &schema)?];
    let both = LogicalPlan::Union(Union::try_new(sides.map(Arc::new).into())?);

    let mut keys: Vec<_> = schema.columns().into_iter().map(Expr::Column).collect();
    let states = keys.split_off(aggregate.group_expr.len());
    let merge = |(name, state): (&str, Expr)| {
        let (merger, slot) = (find(&AGGREGATE, name)?, format!("merged {state}"));
        Ok(merger.call(vec![state]).alias(slot))
    };
    let values =
        mergers(aggregate).into_iter().flatten().zip(states).map(merge).collect::<Result<_>>()?;
    Ok(LogicalPlan::Aggregate(Aggregate::try_new(both.into(), keys, values)?))
}

/// Returns for each value the function that merges its partial results, or `None` if a value has
/// none.
fn mergers(aggregate: &Aggregate) -> Option<Vec<&str>> {
    let fields = &aggregate.schema.fields()[aggregate.group_expr.len()..];
    let mergers = aggregate.aggr_expr.iter().zip(fields).map(|(value, field)| {
        let call = call(value).filter(|call| !call.params.distinct)?;
        match (call.func.name(), field.data_type()) {
            // Unlike `sum`, `exact_sum` keeps the decimal's type.
            ("sum" | "exact_sum", DataType::Decimal128(..)) => Some("exact_sum"),
            ("count", _) | ("sum", DataType::Float64) => Some("sum"),
            (name @ ("min" | "max" | "float_min" | "float_max"), _) => Some(name),
            (name @ ("bool_and" | "bool_or" | "bit_and" | "bit_or" | "bit_xor"), _) => Some(name),
            _ => None,
        }
    });
    mergers.collect()
}

fn linear(plan: &LogicalPlan, tables: &mut Vec<Arc<Table>>) {
    use JoinType::*;
    let inputs = match plan {
        LogicalPlan::TableScan(scan) if scan.fetch.is_none() && scan.skip.is_none() => {
            return tables.extend(table_of(scan));
        }
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Unnest(_) => {
            plan.inputs()
        }
        // Only a side that the join preserves is linear. A new row on the other side could change
        // what an old row gives.
        LogicalPlan::Join(join) => match join.join_type {
            Inner => plan.inputs(),
            Left | LeftSemi | LeftAnti | LeftMark => vec![&*join.left],
            Right | RightSemi | RightAnti | RightMark => vec![&*join.right],
            Full => vec![],
        },
        _ => vec![],
    };
    inputs.into_iter().for_each(|input| linear(input, tables));
}

fn call(value: &Expr) -> Option<&AggregateFunction> {
    match value {
        Expr::Alias(alias) => call(&alias.expr),
        Expr::AggregateFunction(call) => Some(call),
        _ => None,
    }
}
