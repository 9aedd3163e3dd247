//! `GROUP BY`, grouping sets and `DISTINCT`.

use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_syntax::{Group, Node, each};

use super::Relation;
use super::select::by_place;
use crate::Scope;
use crate::logical::{self, aggregate_call, case};
use crate::resolve::expr::generators::Generator;
use crate::resolve::expr::{Grouping, Layer, Value, comparable, constant, is_same};
use crate::resolve::{draws, subquery};

/// The resolved keys of a grouping. No two are the same.
#[derive(Clone, Default)]
pub struct Keys {
    values: Vec<Value>,
    /// With grouping sets, the id of each set. Every row is repeated once for each.
    sets: Option<(Grouping, Vec<i64>)>,
}

impl Keys {
    pub fn resolve(scope: &Scope, group: &Group, items: &[Node], positional: bool) -> Result<Self> {
        let aliased = items.iter().filter(|item| positional && matches!(item, Node::Alias(..)));
        let aliases: Vec<_> = aliased.filter_map(|item| scope.resolve(item).ok()).collect();
        let scope = scope.or(Layer::Aliases(&aliases));
        let written = match group.keys.as_slice() {
            [Node::Star { .. }] if positional && scope.has_column("all") => {
                vec![scope.name(&["all".to_owned()])?]
            }
            [Node::Star { .. }] if positional => {
                let is_key = |item: &Value| {
                    !logical::has_aggregate(&item.expr) && item.expr.any_column_refs()
                };
                items.iter().filter_map(|item| scope.resolve(item).ok()).filter(is_key).collect()
            }
            keys if positional => {
                each(keys, |key| scope.resolve(by_place(key, items)?.unwrap_or(key)))?
            }
            // A DataFrame's keys are its first items.
            keys => scope.arguments(&items[..scope.arguments(keys)?.len()])?,
        };
        let mut values: Vec<Value> = Vec::new();
        let places = each(written, |key| {
            if logical::has_aggregate(&key.expr) || logical::has_window(&key.expr) {
                invalid!(
                    class = "GROUP_BY_AGGREGATE",
                    "GROUP BY cannot hold an aggregate or a window: {}",
                    key.text
                );
            }
            Ok(values.iter().position(|known| is_same(&known.expr, &key.expr)).unwrap_or_else(
                || {
                    values.push(key);
                    values.len() - 1
                },
            ))
        })?;
        let Some(sets) = &group.sets else { return Ok(Self { values, sets: None }) };
        if values.len() > 62 || sets.iter().flatten().any(|at| *at >= places.len()) {
            unsupported!("grouping sets over more than 62 keys, or over keys that are not given");
        }
        let id = |set: &Vec<usize>| {
            (0..values.len())
                .fold(0, |id, key| id * 2 + i64::from(!set.iter().any(|at| places[*at] == key)))
        };
        if values.is_empty() && sets.len() == 1 {
            // A lone empty set, as in `GROUPING SETS (())`, is a global aggregate: it gives one row
            // even for empty input.
            return Ok(Self {
                values,
                sets: Some((Grouping { keys: vec![], id: Value::long(0) }, vec![])),
            });
        }
        let grouping = Grouping {
            keys: values.clone(),
            id: Value::new(logical::slot("grouping_id").into(), Type::Long),
        };
        Ok(Self { sets: Some((grouping, sets.iter().map(id).collect())), values })
    }

    pub fn grouping(&self) -> Option<&Grouping> {
        self.sets.as_ref().map(|(grouping, _)| grouping)
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Computes the keys and aggregates in `exprs`, which may use the input in no other way.
    pub fn aggregate(
        mut self,
        scope: &Scope,
        input: &Relation,
        mut exprs: Vec<&mut Expr>,
    ) -> Result<LogicalPlan> {
        let input = &Relation { plan: self.draw(input, &mut exprs)?, ..input.clone() };
        let (plan, mut keys) = self.keyed(scope, input.plan.clone())?;
        let written = self
            .values
            .iter()
            .zip(&keys)
            .filter(|(key, _)| self.sets.is_some() || constant(&key.expr).is_none());
        let mut known: logical::Assigned =
            written.map(|(key, (_, slot))| (key.expr.clone(), slot.clone())).collect();
        let key_count = known.len();
        for expr in exprs {
            logical::replace(expr, |part| {
                if !known.iter().any(|(known, _)| known == part)
                    && matches!(part, Expr::AggregateFunction(_))
                {
                    known.push((part.clone(), logical::slot("aggregate")));
                }
                let key = known[..key_count].iter().find(|(key, _)| is_same(key, part));
                match (key.or_else(|| known.iter().find(|(known, _)| known == part)), part) {
                    (Some((_, slot)), _) => Ok(Some(slot.clone().into())),
                    (None, Expr::Column(slot)) if input.plan.schema().has_column(slot) => {
                        invalid!(
                            class = "MISSING_AGGREGATION",
                            "`{}` must be in GROUP BY or inside an aggregate.",
                            logical::hint(slot)
                        )
                    }
                    _ => Ok(None),
                }
            })?;
        }
        let mut values = known.split_off(key_count);
        values.iter_mut().try_for_each(|(value, _)| prepare(value, input))?;
        if keys.is_empty() && values.is_empty() {
            return Ok(logical::one_row());
        }
        let plan =
            subquery::attach(plan, keys.iter_mut().chain(&mut values).map(|(expr, _)| expr))?;
        logical::aggregate(plan, keys, values)
    }

    /// Draws the random values in keys and in aggregates, once for each row of the input.
    fn draw(&mut self, input: &Relation, exprs: &mut [&mut Expr]) -> Result<LogicalPlan> {
        let mut chosen = draws::ids(self.values.iter().map(|key| &key.expr));
        for expr in exprs.iter() {
            chosen.extend(draws::ids(logical::parts(expr, |part| {
                matches!(part, Expr::AggregateFunction(_))
            })));
        }
        let keys = self.values.iter_mut().map(|key| &mut key.expr);
        let exprs = keys.chain(exprs.iter_mut().map(|expr| &mut **expr)).collect();
        input.drawing().draw_only(input.plan.clone(), exprs, &chosen)
    }

    /// Returns the input and its keys. With grouping sets each row is repeated once for each set,
    /// with NULL for the keys that the set leaves out.
    fn keyed(&self, scope: &Scope, input: LogicalPlan) -> Result<(LogicalPlan, logical::Assigned)> {
        let mut keys = each(&self.values, |key| {
            let expr = groupable(key)?;
            let own = expr.try_as_col().filter(|_| self.sets.is_none()).cloned();
            Ok((expr, own.unwrap_or_else(|| logical::slot(key.title()))))
        })?;
        let sets = self.sets.as_ref().filter(|(_, ids)| !ids.is_empty());
        let Some((Grouping { id, .. }, ids)) = sets else { return Ok((input, keys)) };
        for (bit, (key, _)) in keys.iter_mut().rev().enumerate() {
            *key =
                case([((id.expr.clone() & lit(1_i64 << bit)).eq(lit(0_i64)), key.clone())], None);
        }
        // A set may be listed twice, so its index is a key too.
        let mut repeat = Generator::default();
        let ids = scope.array(ids.iter().copied().map(Value::long).collect())?;
        repeat.element(scope.indexes(ids.clone()));
        repeat.arrays.extend(id.expr.try_as_col().map(|slot| (ids.expr, slot.clone())));
        keys.extend(logical::unchanged(repeat.arrays.iter().map(|(_, slot)| slot.clone())));
        Ok((repeat.expand(input)?, keys))
    }
}

impl Relation {
    /// Keeps one row for each value of the columns at these indexes, or with `None`, of all
    /// columns.
    pub(crate) fn distinct(&self, on: Option<&[usize]>) -> Result<Self> {
        let (mut keys, mut values, mut outputs) =
            (Vec::new(), Vec::new(), logical::Assigned::new());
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
                    Expr::AggregateFunction(aggregate_call("first_value", [column.value().expr])?),
                ),
            };
            prepare(&mut expr, self)?;
            let slot = expr.try_as_col().cloned().unwrap_or_else(|| logical::slot(&column.name));
            list.push((expr, slot.clone()));
            outputs.push((slot.into(), column.slot.clone()));
        }
        if keys.is_empty() {
            keys.push((lit(ScalarValue::from(true)), logical::slot("all")));
        }
        let rows = match &self.plan {
            LogicalPlan::Union(_) if on.is_none() => logical::union(with_repeats(&self.plan))?,
            other => other.clone(),
        };
        let plan = logical::project(logical::aggregate(rows, keys, values)?, outputs)?;
        Ok(Self::new(plan, self.columns.clone()))
    }
}

/// Returns a union's branches, with the DISTINCT of any nested union removed. The caller's own
/// DISTINCT makes those redundant, and a chain of `UNION`s then stays one level deep.
fn with_repeats(plan: &LogicalPlan) -> Vec<LogicalPlan> {
    match plan {
        LogicalPlan::Union(union) => {
            union.inputs.iter().flat_map(|input| with_repeats(input)).collect()
        }
        LogicalPlan::Aggregate(distinct)
            if matches!(*distinct.input, LogicalPlan::Union(_))
                && distinct.schema.columns() == distinct.input.schema().columns() =>
        {
            with_repeats(&distinct.input)
        }
        other => vec![other.clone()],
    }
}

pub fn groupable(key: &Value) -> Result<Expr> {
    comparable(key).or_else(|_| unsupported!("grouping by {}, which holds a map", key.text))
}

/// Refuses nested aggregates, and gives the input's order to an aggregate that depends on it.
fn prepare(expr: &mut Expr, input: &Relation) -> Result<()> {
    let Expr::AggregateFunction(aggregate) = expr else { return Ok(()) };
    let params = &mut aggregate.params;
    if params
        .args
        .iter()
        .chain(params.filter.as_deref())
        .any(|arg| logical::has_aggregate(arg) || logical::has_window(arg))
    {
        invalid!(
            class = "NESTED_AGGREGATE_FUNCTION",
            "An aggregate cannot hold another, or a window. Use a subquery."
        );
    }
    let sees_order = matches!(aggregate.func.name(), "first_value" | "last_value" | "array_agg");
    if sees_order && params.order_by.is_empty() && !params.distinct {
        params.order_by.clone_from(&input.order);
    }
    Ok(())
}
