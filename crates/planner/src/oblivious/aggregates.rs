//! Compiles aggregations to the folds of `davy-circuits`.

use datafusion::logical_expr::expr::{AggregateFunction, AggregateFunctionParams};
use datafusion::logical_expr::{self, Expr, LogicalPlan};
use davy_circuits::{Aggregate, Data, Real, Value, Word};
use davy_error::Result;

use super::relation::CompiledRows;
use super::{Compiler, cannot};

impl Compiler<'_> {
    pub(super) fn aggregate(
        &mut self,
        plan: &LogicalPlan,
        node: &logical_expr::Aggregate,
        mut rows: CompiledRows,
    ) -> Result<CompiledRows> {
        if node.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
            cannot!("ROLLUP, CUBE and GROUPING SETS");
        }
        let (keys, groups) =
            (self.each_value(&mut rows, &node.group_expr)?, rows.distinct(&node.group_expr));
        let mut distinct: Vec<_> = node.group_expr.iter().map(|key| rows.distinct([key])).collect();
        let mut folds = Vec::new();
        for value in &node.aggr_expr {
            let Expr::AggregateFunction(call) = value.clone().unalias_nested().data else {
                cannot!("{value}")
            };
            let parts = self.folds(&mut rows, &call)?;
            // These give one of their argument's values, or NULL.
            let picks = matches!(
                parts[..],
                [Aggregate::Min(_) | Aggregate::Max(_) | Aggregate::First { .. }]
            );
            distinct.push(if picks {
                rows.distinct(&call.params.args).saturating_add(1)
            } else {
                usize::MAX
            });
            folds.push(parts);
        }

        let counts: Vec<_> = folds.iter().map(Vec::len).collect();
        let mut table = self.flow.aggregate(
            rows.table,
            &keys,
            &folds.into_iter().flatten().collect::<Vec<_>>(),
            groups,
        );
        let mut folded = table.columns.split_off(keys.len()).into_iter();
        for count in counts {
            table.columns.push(match &folded.by_ref().take(count).collect::<Vec<_>>()[..] {
                [sum, count] => Value {
                    present: sum.present,
                    data: Data::Real(sum.real().div(Real::from_decimal(&count.int(), 0))),
                },
                only => only[0].clone(),
            });
        }
        Ok(CompiledRows {
            keys: vec![plan.schema().columns()[..keys.len()].to_vec()],
            ..CompiledRows::from_plan(plan, table, distinct)
        })
    }

    /// Returns the folds for one call: a single fold, or a sum and a count for the mean of doubles.
    fn folds(
        &mut self,
        rows: &mut CompiledRows,
        call: &AggregateFunction,
    ) -> Result<Vec<Aggregate>> {
        let (name, AggregateFunctionParams { args, distinct, filter, order_by, .. }) =
            (call.func.name(), &call.params);
        let counts = filter.as_ref().map_or(Ok(Word::TRUE), |filter| {
            self.value(rows, filter, Word::TRUE).map(|test| test.is(true))
        })?;
        let name = match name {
            "array_agg" => {
                cannot!("collect_list, and the aggregates that need all of a group's values")
            }
            "var" | "var_pop" | "covar_samp" | "covar_pop" | "corr" => {
                cannot!("variance, stddev, covariance and corr")
            }
            _ if *distinct => cannot!("{name}(DISTINCT …) over a limit or random values"),
            name => name,
        };
        let value = self.value(rows, &args[0], counts)?;
        let counted = value.clone().only_if(counts);
        // Every NaN is the greatest value, but a zero keeps its sign.
        let normal = || {
            let normal = Value { data: Data::Real(counted.real().normal()), ..counted };
            Value::choose(counted.real().is_nan(), &normal, &counted)
        };
        Ok(vec![match name {
            "count" => Aggregate::Count(counted),
            "sum" | "exact_sum" => Aggregate::Sum(counted),
            "avg" => return Ok(vec![Aggregate::Sum(counted.clone()), Aggregate::Count(counted)]),
            "min" | "bool_and" => Aggregate::Min(counted),
            "max" | "bool_or" => Aggregate::Max(counted),
            "float_min" => Aggregate::Min(normal()),
            "float_max" => Aggregate::Max(normal()),
            "first_value" | "last_value" => {
                let mut order = self.sort_keys(rows, order_by)?;
                if order.is_empty() {
                    order.push(davy_circuits::Key {
                        value: davy_circuits::Table::position(),
                        descending: name == "last_value",
                        nulls_first: true,
                    });
                }
                Aggregate::First { value, order, counts }
            }
            name => cannot!("the aggregate {name}"),
        }])
    }
}
