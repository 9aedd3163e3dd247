//! Grouping.

use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use davy_functions::Type;

use super::select::by_place;
use super::{Attribute, Relation};
use crate::expr::aggregates::function;
use crate::expr::generators::Generator;
use crate::expr::{Form, Grouping, Layer, Value, case, comparable, constant};
use crate::syntax::Node;
use crate::{Result, Scope, each, plan, subquery};

#[derive(Debug, Clone, Default)]
pub struct Group {
    /// A lone star stands for `GROUP BY ALL` in SQL.
    pub keys: Vec<Node>,
    /// Grouping sets, as places in `keys`.
    pub sets: Option<Vec<Vec<usize>>>,
}

/// A resolved group. No two of its keys are the same.
#[derive(Default)]
pub struct Keys {
    values: Vec<Value>,
    /// With grouping sets, each set's id.
    sets: Option<(Grouping, Vec<i64>)>,
}

impl Keys {
    pub fn resolve(scope: &Scope, group: &Group, items: &[Node], positional: bool) -> Result<Self> {
        let aliased = items.iter().filter(|item| positional && matches!(item, Node::Alias(..)));
        let aliases: Vec<_> = aliased.filter_map(|item| scope.resolve(item).ok()).collect();
        let scope = scope.or(Layer::Aliases(&aliases));
        let written = match group.keys.as_slice() {
            [Node::Star { .. }] if positional => {
                let is_key =
                    |item: &Value| !plan::has_aggregate(&item.expr) && item.expr.any_column_refs();
                items.iter().filter_map(|item| scope.resolve(item).ok()).filter(is_key).collect()
            }
            keys if positional => {
                each(keys, |key| scope.resolve(by_place(key, items)?.unwrap_or(key)))?
            }
            keys => scope.arguments(keys)?,
        };
        let mut values: Vec<Value> = Vec::new();
        let places = each(written, |key| {
            if plan::has_aggregate(&key.expr) || plan::has_window(&key.expr) {
                fail!(
                    "[GROUP_BY_AGGREGATE] GROUP BY cannot hold an aggregate or a window: {}",
                    key.text
                );
            }
            Ok(values.iter().position(|known| known.expr == key.expr).unwrap_or_else(|| {
                values.push(key);
                values.len() - 1
            }))
        })?;
        let Some(sets) = &group.sets else { return Ok(Self { values, sets: None }) };
        if values.len() > 62 || sets.iter().flatten().any(|at| *at >= places.len()) {
            unsupported!("grouping sets over more than 62 keys, or over keys that are not given");
        }
        let id = |set: &Vec<usize>| {
            (0..values.len())
                .fold(0, |id, key| id * 2 + i64::from(!set.iter().any(|at| places[*at] == key)))
        };
        let grouping = Grouping {
            keys: values.clone(),
            id: Value::new(plan::slot("grouping_id").into(), Type::Long),
        };
        Ok(Self { sets: Some((grouping, sets.iter().map(id).collect())), values })
    }

    pub fn grouping(&self) -> Option<&Grouping> {
        self.sets.as_ref().map(|(grouping, _)| grouping)
    }

    /// The keys that are plain columns.
    pub fn columns(&self) -> Vec<Attribute> {
        let column = |key: &Value| {
            if let Form::Column(column) = &key.form { Some((**column).clone()) } else { None }
        };
        self.values.iter().filter_map(column).collect()
    }

    /// Computes the keys and aggregates in `exprs`, which may use the input in no other way.
    pub fn aggregate(
        &self,
        scope: &Scope,
        input: &Relation,
        exprs: Vec<&mut Expr>,
    ) -> Result<LogicalPlan> {
        let (plan, mut keys) = self.keyed(scope, input.plan.clone())?;
        let written = self
            .values
            .iter()
            .zip(&keys)
            .filter(|(key, _)| self.sets.is_some() || constant(&key.expr).is_none());
        let mut known: plan::Assigned =
            written.map(|(key, (_, slot))| (key.expr.clone(), slot.clone())).collect();
        let key_count = known.len();
        for expr in exprs {
            plan::replace(expr, |part| {
                if !known.iter().any(|(known, _)| known == part)
                    && matches!(part, Expr::AggregateFunction(_))
                {
                    known.push((part.clone(), plan::slot("aggregate")));
                }
                match (known.iter().find(|(known, _)| known == part), part) {
                    (Some((_, slot)), _) => Ok(Some(slot.clone().into())),
                    (None, Expr::Column(slot)) if input.plan.schema().has_column(slot) => {
                        fail!(
                            "[MISSING_AGGREGATION] `{}` must be in GROUP BY or inside an aggregate.",
                            plan::hint(slot)
                        )
                    }
                    _ => Ok(None),
                }
            })?;
        }
        let mut values = known.split_off(key_count);
        values.iter_mut().try_for_each(|(value, _)| prepare(value, input))?;
        if keys.is_empty() && values.is_empty() {
            return Ok(plan::one_row());
        }
        let plan =
            subquery::attach(plan, keys.iter_mut().chain(&mut values).map(|(expr, _)| expr))?;
        plan::aggregate(plan, keys, values)
    }

    /// With grouping sets each row is repeated once for each, with NULL for the keys it leaves out.
    fn keyed(&self, scope: &Scope, input: LogicalPlan) -> Result<(LogicalPlan, plan::Assigned)> {
        let mut keys = each(&self.values, |key| {
            let expr = groupable(key)?;
            let own = expr.try_as_col().filter(|_| self.sets.is_none()).cloned();
            Ok((expr, own.unwrap_or_else(|| plan::slot(key.title()))))
        })?;
        let Some((Grouping { id, .. }, ids)) = &self.sets else { return Ok((input, keys)) };
        for (bit, (key, _)) in keys.iter_mut().rev().enumerate() {
            *key =
                case([((id.expr.clone() & lit(1_i64 << bit)).eq(lit(0_i64)), key.clone())], None);
        }
        // A set may be listed twice, so its place is a key too.
        let mut repeat = Generator::default();
        let ids = scope.array(ids.iter().copied().map(Value::long).collect())?;
        repeat.element(scope.indexes(ids.clone()));
        repeat.arrays.extend(id.expr.try_as_col().map(|slot| (ids.expr, slot.clone())));
        keys.extend(plan::unchanged(repeat.arrays.iter().map(|(_, slot)| slot.clone())));
        Ok((repeat.expand(input)?, keys))
    }
}

impl Relation {
    /// One row for each value of the columns at these places, or of all columns.
    pub fn distinct(&self, on: Option<&[usize]>) -> Result<Self> {
        let (mut keys, mut values, mut outputs) = (Vec::new(), Vec::new(), plan::Assigned::new());
        let is_key = |slot: &Column| {
            on.is_none_or(|on| {
                on.iter().any(|at| self.columns.get(*at).is_some_and(|c| c.slot == *slot))
            })
        };
        for column in &self.columns {
            if outputs.iter().any(|(_, done)| *done == column.slot) {
                continue;
            }
            let (list, mut expr) = match is_key(&column.slot) {
                true => (&mut keys, groupable(&column.value())?),
                false => (
                    &mut values,
                    Expr::AggregateFunction(function("first_value", [column.value().expr])?),
                ),
            };
            prepare(&mut expr, self)?;
            let slot = expr.try_as_col().cloned().unwrap_or_else(|| plan::slot(&column.name));
            list.push((expr, slot.clone()));
            outputs.push((slot.into(), column.slot.clone()));
        }
        if keys.is_empty() {
            keys.push((lit(ScalarValue::from(true)), plan::slot("all")));
        }
        let plan = plan::project(plan::aggregate(self.plan.clone(), keys, values)?, outputs)?;
        Ok(Self::new(plan, self.columns.clone()))
    }
}

pub fn groupable(key: &Value) -> Result<Expr> {
    comparable(key).or_else(|_| unsupported!("grouping by {}, which holds a map", key.text))
}

/// Checks an aggregate. One that depends on the order of rows gets that of a sorted input.
fn prepare(expr: &mut Expr, input: &Relation) -> Result<()> {
    let Expr::AggregateFunction(aggregate) = expr else { return Ok(()) };
    let params = &mut aggregate.params;
    if params
        .args
        .iter()
        .chain(params.filter.as_deref())
        .any(|arg| plan::has_aggregate(arg) || plan::has_window(arg))
    {
        fail!(
            "[NESTED_AGGREGATE_FUNCTION] An aggregate cannot hold another, or a window. Use a subquery."
        );
    }
    let sees_order = matches!(aggregate.func.name(), "first_value" | "last_value" | "array_agg");
    if sees_order && params.order_by.is_empty() && !params.distinct {
        params.order_by.clone_from(&input.order);
    }
    Ok(())
}
