//! Relations that have no input: tables, ranges and `VALUES`.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::functions_table::generate_series::{GenSeriesArgs, GenerateSeriesTable};
use datafusion::logical_expr::{
    EmptyRelation, LogicalPlan, LogicalPlanBuilder, TableSource, Values,
};
use davy_error::{Result, invalid};
use davy_functions::Member;
use davy_syntax::{Node, each};
use davy_tables::schema::members;

use super::{Attribute, Relation};
use crate::resolve::expr::Value;
use crate::resolve::expr::coerce::{Widening, widest};
use crate::resolve::subquery;
use crate::{Scope, logical};

impl Relation {
    /// Returns one row with no columns.
    pub fn unit() -> Self {
        Self::new(logical::one_row(), vec![])
    }

    /// Returns no rows, in these columns.
    pub fn empty(columns: &[Member]) -> Result<Self> {
        let columns: Vec<_> =
            columns.iter().map(|column| Attribute::new(&column.name, column.ty.clone())).collect();
        let plan = EmptyRelation { produce_one_row: false, schema: schema(&columns)? };
        Ok(Self::new(LogicalPlan::EmptyRelation(plan), columns))
    }

    /// Scans a table, whose columns are laid out as `Type::arrow` says.
    pub fn scan(name: &str, source: Arc<dyn TableSource>) -> Result<Self> {
        let scan = LogicalPlanBuilder::scan(TableReference::bare(name), source, None)?.build()?;
        let columns = Self::from_schema(scan.schema().as_arrow())?.columns;
        let slots = scan
            .schema()
            .columns()
            .into_iter()
            .zip(&columns)
            .map(|(own, column)| (own.into(), column.slot.clone()));
        Ok(Self::new(logical::project(scan.clone(), slots.collect())?, columns))
    }

    /// Returns no rows, in the columns of a table.
    pub fn from_schema(schema: &Schema) -> Result<Self> {
        Self::empty(&members(schema)?)
    }

    /// Returns whether the relation is known to have no rows without running it.
    pub fn is_empty(&self) -> bool {
        matches!(
            self.plan,
            LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, .. })
        )
    }

    /// Returns the column `id`, from `start` up to but not including `end`.
    pub(crate) fn range(start: i64, end: i64, step: i64) -> Result<Self> {
        if step == 0 {
            invalid!(class = "FAILED_FUNCTION_CALL", "The step of a range cannot be 0.");
        }
        let schema = Schema::new(vec![Field::new("id", DataType::Int64, false)]);
        let args = GenSeriesArgs::Int64Args { start, end, step, include_end: false, name: "range" };
        let numbers = Self::scan(
            "range",
            provider_as_source(Arc::new(GenerateSeriesTable::new(schema.into(), args))),
        )?;
        // A range that reads no column cannot be encoded, so add `id != end`, which is always true,
        // to keep `id` in use.
        let always = numbers.columns[0].value().expr.not_eq(Value::long(end).expr);
        Ok(Self { plan: logical::filter(numbers.plan, [always])?, ..numbers })
    }

    /// Returns rows of constants, in the columns `col1`, `col2` and so on.
    pub(crate) fn values(scope: &Scope, rows: &[Vec<Node>]) -> Result<Self> {
        let rows = each(rows, |row| scope.arguments(row))?;
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            invalid!(class = "INVALID_INLINE_TABLE", "The rows of VALUES differ in length.");
        }
        let columns = each(0..width, |at| {
            let ty = widest(
                rows.iter().map(|row| &row[at].ty),
                Widening::Decimals,
                "a column of VALUES",
            )?;
            Ok(Attribute::new(&format!("col{}", at + 1), ty))
        })?;
        let values = each(rows, |row| {
            each(row.into_iter().zip(&columns), |(value, column)| {
                if value.expr.is_volatile()
                    || value.expr.contains_outer()
                    || logical::has_aggregate(&value.expr)
                    || subquery::has_subquery(&value.expr)
                {
                    invalid!(class = "INVALID_INLINE_TABLE", "{} is not a constant.", value.text);
                }
                Ok(scope.cast(value, &column.ty)?.expr)
            })
        })?;
        Ok(Self::new(LogicalPlan::Values(Values { schema: schema(&columns)?, values }), columns))
    }
}

fn schema(columns: &[Attribute]) -> Result<Arc<DFSchema>> {
    let fields =
        columns.iter().map(|column| Field::new(&column.slot.name, column.ty.arrow(), true));
    Ok(DFSchema::from_unqualified_fields(fields.collect(), HashMap::<String, String>::new())?
        .into())
}
