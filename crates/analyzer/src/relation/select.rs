//! `SELECT`. All of its clauses are resolved against the input, as whole expressions. Each step
//! then takes its kind of part out of them, computes it, and leaves a slot in its place.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, SortExpr};

use super::aggregate::{Group, Keys};
use super::{Attribute, Relation, window};
use crate::expr::generators::Generator;
use crate::expr::{Form, Layer, Value};
use crate::syntax::Node;
use crate::{Result, Scope, each, plan, subquery};

#[derive(Debug, Clone, Default)]
pub struct Select {
    pub(crate) items: Vec<Node>,
    pub(crate) group: Option<Group>,
    pub(crate) having: Option<Node>,
    pub(crate) qualify: Option<Node>,
    pub(crate) distinct: bool,
    pub(crate) order: Vec<Node>,
    /// Whether an integer in `group` or `order` is the place of an item.
    pub(crate) positional: bool,
}

/// What is still to be computed.
#[derive(Default)]
struct Pending {
    items: Vec<Value>,
    generators: Vec<Generator>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    order: Vec<SortExpr>,
}

impl Select {
    pub fn of(items: impl Into<Vec<Node>>) -> Self {
        Self { items: items.into(), ..Self::default() }
    }

    /// Gives the keys, then the values.
    pub fn grouped(group: Group, values: Vec<Node>) -> Self {
        Self { items: [group.keys.clone(), values].concat(), group: Some(group), ..Self::default() }
    }

    pub fn run(&self, outer: &Scope, source: &Relation) -> Result<Relation> {
        let (input, time_window) = self.with_time_window(outer, source)?;
        let scope = outer.over(&input).under(Layer::Locals(time_window.as_slice()));
        let items = expand_stars(&scope, &self.items)?;
        let keys = self
            .group
            .as_ref()
            .map(|group| Keys::resolve(&scope, group, &items, self.positional))
            .transpose()?;
        let scope = Scope { grouping: keys.as_ref().and_then(Keys::grouping), ..scope };
        let mut pending = self.resolve(&scope, &items, keys.as_ref())?;

        let (mut plan, mut order) = (input.plan.clone(), input.order.as_slice());
        let aggregates = keys.is_some()
            || self.having.is_some()
            || pending.exprs().iter().any(|e| plan::has_aggregate(e));
        if aggregates {
            plan = keys.as_ref().unwrap_or(&Keys::default()).aggregate(
                &scope,
                &input,
                pending.exprs(),
            )?;
            order = &[];
        }
        if let Some(test) = pending.having.take() {
            plan = subquery::filter(plan, test)?;
        }
        plan = subquery::attach(plan, pending.exprs())?;
        for mut generator in std::mem::take(&mut pending.generators) {
            plan = window::compute(
                plan,
                order,
                generator.arrays.iter_mut().map(|(array, _)| array).collect(),
            )?;
            plan = generator.expand(plan)?;
        }
        plan = window::compute(plan, order, pending.exprs())?;
        plan = plan::filter(plan, pending.qualify.take())?;

        let mut output =
            pending.project(Relation { order: order.to_vec(), ..Relation::new(plan, vec![]) })?;
        if aggregates {
            output.grouped = Some(Arc::new((source.clone(), self.clone())));
        } else {
            output.dropped = [&*input.columns, &input.join_keys, &input.dropped].concat();
            let mut seen: std::collections::HashSet<_> =
                output.columns.iter().map(|c| c.slot.clone()).collect();
            output.dropped.retain(|column| seen.insert(column.slot.clone()));
        }
        if self.distinct {
            output = output.distinct(None)?;
        }
        if pending
            .order
            .iter()
            .flat_map(|key| key.expr.column_refs())
            .any(|slot| !output.plan.schema().has_column(slot))
        {
            fail!(
                "[UNRESOLVED_COLUMN] After DISTINCT, ORDER BY can use only the selected columns."
            );
        }
        if self.order.is_empty() { Ok(output) } else { output.ordered(pending.order) }
    }

    /// `window(time, …)` adds rows before anything else happens.
    fn with_time_window(
        &self,
        scope: &Scope,
        input: &Relation,
    ) -> Result<(Relation, Option<Value>)> {
        let nodes = self.group.iter().flat_map(|group| &group.keys).chain(&self.items);
        let mut calls = nodes
            .filter_map(|node| node.unaliased().0.as_call())
            .filter(|call| call.name == "window");
        let Some(first) = calls.next() else { return Ok((input.clone(), None)) };
        let scope = scope.over(input);
        let mut windows = scope.time_windows(first)?;
        for other in calls {
            if scope.time_windows(other)?.arrays[0].0 != windows.arrays[0].0 {
                unsupported!("two different time windows in one SELECT");
            }
        }
        let plan = windows.expand(input.plan.clone())?;
        Ok((
            Relation { plan, ..input.clone() },
            windows.columns.pop().map(|window| Value { text: "window".to_owned(), ..window }),
        ))
    }

    fn resolve(&self, scope: &Scope, items: &[Node], keys: Option<&Keys>) -> Result<Pending> {
        let (mut pending, mut aliases) = (Pending::default(), Vec::new());
        for item in items {
            let scope = scope.or(Layer::Aliases(&aliases));
            if let Some(generator) = scope.generator(item)? {
                pending.items.extend(generator.columns.clone());
                pending.generators.push(generator);
                continue;
            }
            let value = scope.resolve(item)?;
            // A random value would be drawn again wherever its alias was used.
            if matches!(item, Node::Alias(..)) && !value.expr.is_volatile() {
                aliases.push(value.clone());
            }
            pending.items.push(value);
        }
        let selected = scope.under(Layer::Aliases(&pending.items));
        let key_columns = keys.map(Keys::columns).unwrap_or_default();
        let grouped = selected.under(Layer::Hidden(&key_columns));
        let having = self
            .having
            .as_ref()
            .map(|test| grouped.condition(grouped.resolve(test)?, "HAVING"))
            .transpose()?;
        let either = scope.or(Layer::Aliases(&pending.items));
        let qualify = self
            .qualify
            .as_ref()
            .map(|test| either.condition(either.resolve(test)?, "QUALIFY"))
            .transpose()?;
        if having.as_ref().is_some_and(plan::has_window) {
            fail!("[WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE] HAVING cannot hold a window function.");
        }
        if qualify.is_some()
            && !qualify
                .iter()
                .chain(pending.items.iter().map(|item| &item.expr))
                .any(plan::has_window)
        {
            fail!("[QUALIFY_REQUIRES_WINDOW_FUNCTION] QUALIFY needs a window function.");
        }
        let order = if self.positional {
            sort_by_place(&self.order, &pending.items)?
        } else {
            self.order.clone()
        };
        let order = each(&order, |key| selected.sort_key(key)?.expr())?;
        Ok(Pending { having, qualify, order, ..pending })
    }
}

impl Pending {
    fn exprs(&mut self) -> Vec<&mut Expr> {
        let arrays = self
            .generators
            .iter_mut()
            .flat_map(|generator| &mut generator.arrays)
            .map(|(array, _)| array);
        let items = self.items.iter_mut().map(|item| &mut item.expr);
        let order = self.order.iter_mut().map(|key| &mut key.expr);
        items.chain(arrays).chain(order).chain(&mut self.having).chain(&mut self.qualify).collect()
    }

    /// Makes the items the columns of `rows`.
    fn project(&mut self, rows: Relation) -> Result<Relation> {
        let (mut columns, mut computed) = (Vec::new(), Vec::new());
        for item in self.items.drain(..) {
            let column = match &item.form {
                Form::Column(column) if item.expr.try_as_col() == Some(&column.slot) => {
                    columns.push((**column).clone());
                    continue;
                }
                Form::Column(column) => {
                    Attribute { slot: plan::slot(&column.name), ..(**column).clone() }
                }
                _ => Attribute::new(item.title(), item.of.clone()),
            };
            computed.push((item.expr, column.slot.clone()));
            columns.push(column);
        }
        let varying: Vec<_> =
            computed.iter().filter(|(expr, _)| expr.as_literal().is_none()).cloned().collect();
        self.order.iter_mut().try_for_each(|key| plan::reuse(&mut key.expr, &varying))?;
        Ok(Relation { plan: plan::extend(rows.plan, computed)?, columns, ..rows })
    }
}

fn expand_stars(scope: &Scope, items: &[Node]) -> Result<Vec<Node>> {
    let expand = |item: &Node| {
        Ok(scope
            .several(item)?
            .map_or(vec![item.clone()], |all| all.into_iter().map(Node::from).collect()))
    };
    Ok(each(items, expand)?.concat())
}

/// The item that a literal such as the 2 in `GROUP BY 2` stands for.
pub fn by_place<'i, T>(node: &Node, items: &'i [T]) -> Result<Option<&'i T>> {
    let Node::Literal(ScalarValue::Int32(Some(place)), _) = node else { return Ok(None) };
    match usize::try_from(*place).ok().and_then(|place| items.get(place.checked_sub(1)?)) {
        None => fail!(
            "[POS_OUT_OF_RANGE] There is no column {place}: the query selects {}.",
            items.len()
        ),
        item => Ok(item),
    }
}

/// Spells out `ORDER BY 2` and `ORDER BY ALL`, which arrives as a star.
pub fn sort_by_place(keys: &[Node], items: &[Value]) -> Result<Vec<Node>> {
    let spell = |key: &Node| {
        let Node::Sorted { value, descending, nulls_first } = key else {
            return Ok(vec![key.clone()]);
        };
        let sorted = |item: &Value| Node::Sorted {
            value: Node::from(item.clone()).into(),
            descending: *descending,
            nulls_first: *nulls_first,
        };
        Ok(match &**value {
            Node::Star { .. } => items.iter().map(sorted).collect(),
            value => vec![by_place(value, items)?.map_or(key.clone(), sorted)],
        })
    };
    Ok(each(keys, spell)?.concat())
}
