//! `SELECT`. All of its clauses are resolved against the input, as whole expressions. Each step
//! then takes its kind of part out of them, computes it, and leaves a slot in its place.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use davy_error::{Result, invalid, unsupported};
use davy_syntax::{Node, Select, each, same};

use super::Relation;
use super::aggregate::Keys;
use super::pending::Pending;
use crate::resolve::draws;
use crate::resolve::expr::{Layer, Value};
use crate::{Scope, logical};

impl Relation {
    pub(crate) fn select(&self, outer: &Scope, select: &Select) -> Result<Relation> {
        let (input, time_window) = with_time_window(select, outer, self)?;
        let scope = outer.over(&input).under(Layer::Locals(time_window.as_slice()));
        let mut items = expand_stars(&scope, &select.items)?;
        if select.group.is_some() {
            items.iter_mut().for_each(|item| fix_seeds(&scope, item));
        }
        let keys = select
            .group
            .as_ref()
            .map(|group| Keys::resolve(&scope, group, &items, select.positional))
            .transpose()?;
        let scope = Scope { grouping: keys.as_ref().and_then(Keys::grouping), ..scope };
        let mut pending =
            resolve_clauses(select, &scope, &items, keys.as_ref().map_or(&[], Keys::values))?;

        let (mut plan, mut rows) = (input.plan.clone(), input.drawing());
        let is_random = pending.exprs().iter().any(|expr| draws::has_draw(expr));
        let aggregates = keys.is_some()
            || select.having.is_some()
            || pending.exprs().iter().any(|e| logical::has_aggregate(e));
        if aggregates {
            plan = keys.clone().unwrap_or_default().aggregate(&scope, &input, pending.exprs())?;
            rows = draws::Rows { order: &[], slots: plan.schema().columns() };
        }
        let order = rows.order.to_vec();
        let plan = pending.compute(plan, rows, aggregates)?;

        let mut output = pending.project(Relation { order, ..Relation::new(plan, vec![]) })?;
        if aggregates {
            // A later filter or sort resolves the aggregation again, which would draw other values.
            output.grouped = (!is_random).then(|| Arc::new((self.clone(), select.clone())));
        } else {
            output.file = input.file.clone();
            output.dropped = [&*input.columns, &input.join_keys, &input.dropped].concat();
            let mut seen: std::collections::HashSet<_> =
                output.columns.iter().map(|c| c.slot.clone()).collect();
            output.dropped.retain(|column| seen.insert(column.slot.clone()));
        }
        if select.distinct {
            output = output.distinct(None)?;
        }
        if pending
            .order
            .iter()
            .flat_map(|key| key.expr.column_refs())
            .any(|slot| !output.plan.schema().has_column(slot))
        {
            invalid!(
                class = "UNRESOLVED_COLUMN",
                "After DISTINCT, ORDER BY can use only the selected columns."
            );
        }
        if select.order.is_empty() { Ok(output) } else { output.ordered(pending.order) }
    }
}

/// Expands the input to one row per `window(time, …)` window, before any other clause runs. Returns
/// those rows and the window's value, which is `None` if the query has no such call.
fn with_time_window(
    select: &Select,
    scope: &Scope,
    input: &Relation,
) -> Result<(Relation, Option<Value>)> {
    let nodes = select.group.iter().flat_map(|group| &group.keys).chain(&select.items);
    let mut calls =
        nodes.filter_map(|node| node.unaliased().0.as_call()).filter(|call| call.name == "window");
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

fn resolve_clauses(
    select: &Select,
    scope: &Scope,
    items: &[Node],
    keys: &[Value],
) -> Result<Pending> {
    let (mut pending, mut aliases) = (Pending::default(), Vec::new());
    for item in items {
        let scope = scope.or(Layer::Aliases(&aliases));
        if let Some(generator) = scope.generator(item)? {
            pending.items.extend(generator.columns.clone());
            pending.generators.push(generator);
            continue;
        }
        let value = scope.resolve(item)?;
        // A function that is not deterministic would be called again wherever its alias was used.
        if matches!(item, Node::Alias(..)) && !draws::is_unrepeatable(&value.expr) {
            aliases.push(value.clone());
        }
        pending.items.push(value);
    }
    let selected = scope.under(Layer::Aliases(&pending.items));
    let grouped = selected.under(Layer::Keys(keys));
    let having = select
        .having
        .as_ref()
        .map(|test| grouped.condition(grouped.resolve(test)?, "HAVING"))
        .transpose()?;
    let either = scope.or(Layer::Aliases(&pending.items));
    let qualify = select
        .qualify
        .as_ref()
        .map(|test| either.condition(either.resolve(test)?, "QUALIFY"))
        .transpose()?;
    if having.as_ref().is_some_and(logical::has_window) {
        invalid!(
            class = "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE",
            "HAVING cannot hold a window function."
        );
    }
    if let Some(test) = &select.having
        && scope.grouping.is_some()
        && pending.items.iter().any(|item| logical::has_window(&item.expr))
        && either.resolve(test).is_ok_and(|test| has_bare_column(&test.expr))
    {
        // Spark would compute the window over groups that HAVING drops, against SQL's rules.
        unsupported!(
            "a window beside grouping sets whose HAVING names a column; filter in an outer query"
        );
    }
    if qualify.is_some()
        && !qualify
            .iter()
            .chain(pending.items.iter().map(|item| &item.expr))
            .any(logical::has_window)
    {
        invalid!(class = "QUALIFY_REQUIRES_WINDOW_FUNCTION", "QUALIFY needs a window function.");
    }
    let order = if select.positional {
        sort_by_place(scope, &select.order, &pending.items)?
    } else {
        select.order.clone()
    };
    let order = each(&order, |key| selected.sort_key(key)?.expr())?;
    Ok(Pending { having, qualify, order, ..pending })
}

fn has_bare_column(expr: &Expr) -> bool {
    let outermost =
        logical::parts(expr, |part| matches!(part, Expr::AggregateFunction(_) | Expr::Column(_)));
    outermost
        .into_iter()
        .filter_map(Expr::try_as_col)
        .any(|slot| logical::hint(slot) != "grouping_id")
}

/// Fixes an item's seeds. An item that is also a key is resolved twice, and must have the same
/// seeds both times.
fn fix_seeds(scope: &Scope, item: &mut Node) {
    let (node, names) = item.unaliased();
    if let Ok(value) = scope.resolve(node)
        && draws::has_draw(&value.expr)
    {
        *item = names.iter().fold(value.into(), Node::alias);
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

/// Returns the item that a literal such as the 2 in `GROUP BY 2` stands for.
pub fn by_place<'i, T>(node: &Node, items: &'i [T]) -> Result<Option<&'i T>> {
    let Node::Literal(literal) = node else { return Ok(None) };
    let Some(place) = literal.as_int() else { return Ok(None) };
    match usize::try_from(place).ok().and_then(|place| items.get(place.checked_sub(1)?)) {
        None => invalid!(
            class = "POS_OUT_OF_RANGE",
            "There is no column {place}: the query selects {}.",
            items.len()
        ),
        item => Ok(item),
    }
}

/// Spells out `ORDER BY 2` and `ORDER BY ALL`, which arrives as a star.
pub fn sort_by_place(scope: &Scope, keys: &[Node], items: &[Value]) -> Result<Vec<Node>> {
    let spell = |key: &Node| {
        let Node::Sorted { value, descending, nulls_first } = key else {
            return Ok(vec![key.clone()]);
        };
        let sorted = |item: &Value| Node::Sorted {
            value: Node::from(item.clone()).into(),
            descending: *descending,
            nulls_first: *nulls_first,
        };
        let is_all = |item: &Value| same(item.title(), "all");
        Ok(match &**value {
            Node::Star { .. } if items.iter().any(is_all) || scope.has_column("all") => {
                let value = Node::Name(vec!["all".to_owned()]).into();
                vec![Node::Sorted { value, descending: *descending, nulls_first: *nulls_first }]
            }
            Node::Star { .. } => items.iter().map(sorted).collect(),
            value => vec![by_place(value, items)?.map_or(key.clone(), sorted)],
        })
    };
    Ok(each(keys, spell)?.concat())
}
