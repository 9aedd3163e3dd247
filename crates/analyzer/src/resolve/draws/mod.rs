//! Takes random values out of expressions, and gives each a column of its own.
//!
//! The n-th row gets the n-th value of a sequence, so rows must draw in an order that no thread or
//! task can change. Rows that come straight from tables have one: that in which they are stored.
//! Any others are sorted by all their columns, and those that then tie cannot be told apart.

mod node;
mod sites;

use std::collections::HashSet;

use datafusion::common::Column;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Operator, SortExpr};
use davy_error::{Result, unsupported};
use davy_functions::Type;
use davy_operators::random::{Draw, DrawKind, Seed};

pub use self::node::DrawNode;
use self::sites::Site;
pub use self::sites::{has_draw, ids};
use crate::logical::{self, case};
use crate::resolve::expr::Value;
use crate::resolve::expr::calls::kernel;
use crate::resolve::subquery;

/// The rows that are to draw random values.
pub struct Rows<'a> {
    /// The order that the query has given them.
    pub order: &'a [SortExpr],
    /// The slots that tell them apart.
    pub slots: Vec<Column>,
}

/// Makes a draw: a call that gives the next value of a random sequence.
pub fn value(kind: DrawKind, seed: Seed) -> Value {
    let draw = Draw { kind, seed, id: logical::fresh() };
    let ty = draw.returns();
    Value::new(Expr::ScalarFunction(ScalarFunction::new_udf(draw.function(), vec![])), ty)
}

/// Returns whether `expr` calls a user's function that may give another value each time.
pub fn is_unrepeatable(expr: &Expr) -> bool {
    logical::has(expr, |part| part.is_volatile_node() && sites::as_draw(part).is_none())
}

/// Returns whether the plan's rows still come in stored order, or in the order in which they last
/// drew random values.
pub fn keeps_order(plan: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    match plan {
        TableScan(_) | Values(_) | EmptyRelation(_) => true,
        Projection(_) | Filter(_) | Limit(_) | Unnest(_) | Union(_) => {
            plan.inputs().into_iter().all(keeps_order)
        }
        other => DrawNode::in_plan(other).is_some(),
    }
}

fn has_union(plan: &LogicalPlan) -> bool {
    let is_gathered = DrawNode::in_plan(plan).is_some_and(|draw| draw.order.is_some());
    matches!(plan, LogicalPlan::Union(_))
        || !is_gathered && plan.inputs().into_iter().any(has_union)
}

impl Rows<'_> {
    /// Adds a column for each draw in `exprs`, which then refer to those columns.
    pub fn draw(&self, plan: LogicalPlan, exprs: Vec<&mut Expr>) -> Result<LogicalPlan> {
        let all = ids(exprs.iter().map(|expr| &**expr));
        self.draw_only(plan, exprs, &all)
    }

    /// Does what [`Self::draw`] does, for only the draws whose ids are `chosen`.
    pub fn draw_only(
        &self,
        mut plan: LogicalPlan,
        mut exprs: Vec<&mut Expr>,
        chosen: &[u64],
    ) -> Result<LogicalPlan> {
        if chosen.is_empty() {
            return Ok(plan);
        }
        if exprs.iter().any(|expr| expr.contains_outer()) {
            unsupported!("a random value beside a reference to the outer query");
        }
        let wanted = |value: &Expr| ids([value]).iter().any(|id| chosen.contains(id));
        while let Some(site) = sites::first(&exprs, wanted)? {
            let drawn = [(site.value.clone(), logical::slot("random"))];
            plan = self.add(plan, site, drawn[0].1.clone())?;
            exprs.iter_mut().try_for_each(|expr| logical::reuse(expr, &drawn))?;
        }
        Ok(plan)
    }

    fn add(
        &self,
        mut plan: LogicalPlan,
        Site { mut value, mut tests }: Site,
        slot: Column,
    ) -> Result<LogicalPlan> {
        check_lambda(&value)?;
        // A test that cannot be computed yet is left out. Rows then draw values that go unused.
        tests.retain(|test| {
            let is_later = logical::has_aggregate(test)
                || logical::has_window(test)
                || subquery::needs_join(test);
            let has_slots =
                test.column_refs().into_iter().all(|slot| plan.schema().has_column(slot));
            has_slots && !is_later && !test.is_volatile()
        });
        if let Some(test) = logical::chain(Operator::And, tests) {
            let draws = logical::slot("draws");
            plan = logical::extend(plan, vec![(test, draws.clone())])?;
            value = case([(draws.into(), value)], None);
        }
        let (plan, order) = self.ordered(plan)?;
        Ok(DrawNode::new(plan, value, slot, order)?.into_plan())
    }

    fn ordered(&self, plan: LogicalPlan) -> Result<(LogicalPlan, Option<Vec<SortExpr>>)> {
        let (plan, ties) = match keeps_order(&plan) {
            // A union skips this shortcut, because its branches must share one random sequence.
            true if self.order.is_empty() && !has_union(&plan) => return Ok((plan, None)),
            true => {
                let (place, id) =
                    (logical::slot("place"), value(DrawKind::Id, Seed::Given(0)).expr);
                (DrawNode::new(plan, id, place.clone(), None)?.into_plan(), vec![place])
            }
            false => sortable(plan, &self.slots)?,
        };
        let ties = ties.into_iter().map(|slot| Expr::Column(slot).sort(true, true));
        Ok((plan, Some(self.order.iter().cloned().chain(ties).collect())))
    }
}

/// Returns the keys to sort by: the slots, with each nested value replaced by its text, since maps
/// have no order.
fn sortable(plan: LogicalPlan, slots: &[Column]) -> Result<(LogicalPlan, Vec<Column>)> {
    let (mut keys, mut texts) = (Vec::new(), logical::Assigned::new());
    for slot in slots {
        let column = Expr::Column(slot.clone());
        match Type::from_arrow(&column.get_type(plan.schema())?) {
            Some(Type::Void) => {}
            Some(ty) if ty.is_nested() => {
                let text = kernel("cast", [Value::new(column, ty)], Type::String, true);
                keys.push(logical::slot("key"));
                texts.extend(keys.last().map(|key| (text.expr, key.clone())));
            }
            _ => keys.push(slot.clone()),
        }
    }
    Ok((logical::extend(plan, texts)?, keys))
}

/// Refuses the draws in a lambda that Davy cannot compute as Spark does. Each occurrence of a draw
/// in a lambda takes a new value, so the same draw must not occur twice.
fn check_lambda(value: &Expr) -> Result<()> {
    let ids = ids([value]);
    let is_awkward = |part: &Expr| match part {
        Expr::HigherOrderFunction(call) => call.func.name() == "fold" && has_draw(part),
        Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) => true,
        part => matches!(part, Expr::WindowFunction(_)),
    };
    if ids.iter().collect::<HashSet<_>>().len() < ids.len() || logical::has(value, is_awkward) {
        unsupported!(
            "a random value in a lambda of aggregate, beside a subquery or a window, or used twice"
        );
    }
    Ok(())
}
