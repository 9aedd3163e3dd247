//! Chooses the order of inner joins. Statistics are secret, and a join's cost follows from its
//! inputs' public lengths. So the shortest lookups go first, and a join that needs a bound goes
//! last.

use datafusion::common::NullEquality;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use davy_error::Result;
use davy_optimizer::may_fail;

use super::Compiler;
use super::joins::On;
use super::relation::{CompiledRows, Needed, with_refs};

impl Compiler<'_> {
    /// Compiles a tree of inner joins in the cheapest order. Returns `None` unless the plan is an
    /// inner join whose tests may be moved.
    pub(super) fn inner_joins(
        &mut self,
        plan: &LogicalPlan,
        needed: &Needed,
    ) -> Result<Option<CompiledRows>> {
        let (mut inputs, mut open) = (Vec::new(), On::default());
        if !take_apart(plan, &mut inputs, &mut open) {
            return Ok(None);
        }
        let used = with_refs(needed, open.exprs());
        let mut parts = inputs
            .into_iter()
            .map(|input| self.relation(input, &used))
            .collect::<Result<Vec<_>>>()?;
        while parts.len() > 1 {
            let cost = |&(a, b): &(usize, usize)| {
                let on = between(&mut open.clone(), &parts[a], &parts[b]);
                let is_lookup = on.picks_one_of(&parts[b]) || on.swapped().picks_one_of(&parts[a]);
                (
                    !is_lookup,
                    on.keys.is_empty(),
                    self.flow.rows(&parts[a].table).saturating_add(self.flow.rows(&parts[b].table)),
                )
            };
            let (a, b) = (0..parts.len())
                .flat_map(|b| (0..b).map(move |a| (a, b)))
                .min_by_key(cost)
                .expect("there are two");
            let (right, left) = (parts.remove(b), parts.remove(a));
            let on = between(&mut open, &left, &right);
            parts.push(self.inner(left, right, &on, &with_refs(needed, open.exprs()))?);
        }
        Ok(parts.pop())
    }
}

/// Adds the inputs and conditions of a tree of inner joins to `inputs` and `on`. Returns `false`,
/// and adds nothing, if `plan` is no such tree.
fn take_apart<'p>(plan: &'p LogicalPlan, inputs: &mut Vec<&'p LogicalPlan>, on: &mut On) -> bool {
    match plan {
        LogicalPlan::Projection(only)
            if only.expr.iter().all(|expr| expr.try_as_col().is_some()) =>
        {
            take_apart(&only.input, inputs, on)
        }
        LogicalPlan::Join(join)
            if join.join_type == JoinType::Inner
                && join.null_equality == NullEquality::NullEqualsNothing
                && !plan.expressions().iter().any(may_fail) =>
        {
            for side in [&join.left, &join.right] {
                if !take_apart(side, inputs, on) {
                    inputs.push(side);
                }
            }
            on.keys.extend(join.on.iter().cloned());
            on.tests.extend(join.filter.iter().flat_map(split_conjunction).cloned());
            true
        }
        _ => false,
    }
}

/// Removes and returns the conditions of `open` that need only the columns of `left` and `right`.
fn between(open: &mut On, left: &CompiledRows, right: &CompiledRows) -> On {
    let is_ready = |expr: &Expr| {
        expr.column_refs()
            .into_iter()
            .all(|name| left.place(name).is_ok() || right.place(name).is_ok())
    };
    let mut on =
        On { tests: open.tests.extract_if(.., |test| is_ready(test)).collect(), ..On::default() };
    for (a, b) in open.keys.extract_if(.., |(a, b)| is_ready(a) && is_ready(b)) {
        match (left.has(&a) && right.has(&b), left.has(&b) && right.has(&a)) {
            (true, _) => on.keys.push((a, b)),
            (_, true) => on.keys.push((b, a)),
            _ => on.tests.push(a.eq(b)),
        }
    }
    on
}
