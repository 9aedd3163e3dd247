//! Chooses the order of joins, from the statistics in the tables' manifests.
//!
//! A tree of inner joins is taken apart into its inputs and its tests, and put together again
//! greedily: at each step, the two parts whose join is expected to be smallest (Fegaras, 1998).

mod estimate;
mod selectivity;

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{JoinConstraint, NullEquality};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan};
use davy_analyzer::{check_wanted, logical};
use davy_error::Result;
use davy_syntax::each;

pub use self::estimate::Estimate;
use crate::may_fail;

/// Below this many rows the order of joins hardly matters, so it stays as it was written.
pub const LARGE: f64 = 10_000.0;
const MAX_INPUTS: usize = u64::BITS as usize;

/// A set of inputs, a bit for each.
type Set = u64;

/// A tree of inner joins, taken apart.
#[derive(Default)]
struct Graph {
    inputs: Vec<LogicalPlan>,
    keys: Vec<(Expr, Expr)>,
    tests: Vec<Expr>,
}

/// Some of a graph's inputs, already joined.
struct Part {
    plan: LogicalPlan,
    set: Set,
    rows: f64,
}

pub fn reorder(plan: LogicalPlan) -> Result<LogicalPlan> {
    let step = |node: LogicalPlan| {
        check_wanted()?;
        let node = sink_semi_join(node)?;
        if as_inner(&node).is_none() {
            return Ok(Transformed::yes(node));
        }
        let mut graph = Graph::default();
        graph.add(&node);
        if !graph.is_worth_rebuilding() {
            return Ok(Transformed::yes(node));
        }
        graph.inputs = each(graph.inputs, reorder)?;
        let joined =
            logical::project(graph.rebuild()?, logical::unchanged(node.schema().columns()))?;
        Ok(Transformed::new(joined, true, TreeNodeRecursion::Jump))
    };
    Ok(plan.transform_down_with_subqueries(step)?.data)
}

/// Moves `x IN (…)` from above an inner join to the side that has `x`, unless that has more rows to
/// test.
fn sink_semi_join(node: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Join(semi @ Join { join_type: JoinType::LeftSemi, filter: None, .. }) = &node
    else {
        return Ok(node);
    };
    let below = under_projections(&semi.left);
    let Some(inner) = as_inner(below).filter(|_| can_move(semi)) else { return Ok(node) };
    let whole = Estimate::from_plan(below);
    let takes = |side: &LogicalPlan| {
        let has_keys = semi
            .on
            .iter()
            .flat_map(|(key, _)| key.column_refs())
            .all(|slot| side.schema().has_column(slot));
        has_keys && whole.read >= LARGE && Estimate::from_plan(side).rows <= 1.5 * whole.rows
    };
    let tested = |side: &Arc<LogicalPlan>| {
        let semi = Join { left: side.clone(), schema: side.schema().clone(), ..semi.clone() };
        sink_semi_join(LogicalPlan::Join(semi)).map(Arc::new)
    };
    let inner = match (takes(&inner.left), takes(&inner.right)) {
        (true, _) => Join { left: tested(&inner.left)?, ..inner.clone() },
        (_, true) => Join { right: tested(&inner.right)?, ..inner.clone() },
        _ => return Ok(node),
    };
    logical::project(LogicalPlan::Join(inner), logical::unchanged(node.schema().columns()))
}

/// Skips the projections that only drop columns. The optimizer's last pass puts them back.
fn under_projections(mut node: &LogicalPlan) -> &LogicalPlan {
    while let LogicalPlan::Projection(projection) = node
        && projection.expr.iter().all(|expr| expr.try_as_col().is_some())
    {
        node = &projection.input;
    }
    node
}

fn as_inner(node: &LogicalPlan) -> Option<&Join> {
    let LogicalPlan::Join(join) = node else { return None };
    (join.join_type == JoinType::Inner && can_move(join)).then_some(join)
}

/// Returns whether a join may move. One with a test that can fail may not: it would meet rows that
/// it did not before.
fn can_move(join: &Join) -> bool {
    let keys = join.on.iter().flat_map(|(left, right)| [left, right]);
    let is_fixed = |expr: &Expr| expr.is_volatile() || may_fail(expr);
    join.null_equality == NullEquality::NullEqualsNothing && !keys.chain(&join.filter).any(is_fixed)
}

impl Graph {
    fn add(&mut self, node: &LogicalPlan) {
        let Some(join) = as_inner(under_projections(node)) else {
            return self.inputs.push(node.clone());
        };
        self.add(&join.left);
        self.add(&join.right);
        self.keys.extend(join.on.iter().cloned());
        self.tests.extend(join.filter.iter().flat_map(split_conjunction).cloned());
    }

    fn is_worth_rebuilding(&self) -> bool {
        let (mut slots, mut seen) =
            (self.inputs.iter().flat_map(|input| input.schema().columns()), HashSet::new());
        (3..=MAX_INPUTS).contains(&self.inputs.len())
            && slots.all(|slot| seen.insert(slot))
            && self.inputs.iter().any(|input| Estimate::from_plan(input).read >= LARGE)
    }

    fn rebuild(mut self) -> Result<LogicalPlan> {
        let estimates: Vec<_> = self.inputs.iter().map(Estimate::from_plan).collect();
        let shares = self.shares(&estimates);
        let mut parts: Vec<_> = (0..self.inputs.len())
            .map(|at| Part {
                plan: self.inputs[at].clone(),
                set: 1 << at,
                rows: estimates[at].rows,
            })
            .collect();
        while parts.len() > 1 {
            let outcome = |(a, b): (usize, usize)| {
                let (left, right) = (&parts[a], &parts[b]);
                let between =
                    shares.iter().filter(|(set, _)| set & left.set != 0 && set & right.set != 0);
                let between: Vec<_> =
                    between.filter(|(set, _)| set & !(left.set | right.set) == 0).collect();
                let share: f64 = between.iter().map(|(_, share)| share).product();
                ((between.is_empty(), (left.rows * right.rows * share).max(1.0)), a, b)
            };
            let pairs = (0..parts.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let best =
                pairs.map(outcome).reduce(|best, next| if next.0 < best.0 { next } else { best });
            let ((_, rows), a, b) = best.expect("there are two parts");
            let (b, a) = (parts.remove(b), parts.remove(a));
            let (small, large) = if a.rows <= b.rows { (a, b) } else { (b, a) };
            parts.push(Part { set: small.set | large.set, rows, plan: self.join(small, large)? });
        }
        // An equality whose sides were never apart is an ordinary test.
        let rest = self.keys.into_iter().map(|(a, b)| a.eq(b)).chain(self.tests);
        logical::filter(parts.remove(0).plan, rest)
    }

    /// Returns, for each set of inputs with keys among them, the share of their product that
    /// matches.
    fn shares(&self, estimates: &[Estimate]) -> Vec<(Set, f64)> {
        let mut links: Vec<((Set, Set), Vec<_>)> = Vec::new();
        for (a, b) in &self.keys {
            let (a, b) = if self.uses(a) <= self.uses(b) { (a, b) } else { (b, a) };
            let (sets, key) = ((self.uses(a), self.uses(b)), (a.clone(), b.clone()));
            match links.iter_mut().find(|(known, _)| *known == sets) {
                Some((_, keys)) => keys.push(key),
                None => links.push((sets, vec![key])),
            }
        }
        let first = |set: Set| &estimates[set.trailing_zeros() as usize % MAX_INPUTS];
        links.iter().map(|((a, b), keys)| (a | b, first(*a).matching(first(*b), keys))).collect()
    }

    fn join(&mut self, left: Part, right: Part) -> Result<LogicalPlan> {
        let (keys, tests) = (std::mem::take(&mut self.keys), std::mem::take(&mut self.tests));
        let (mut on, mut filter) = (Vec::new(), Vec::new());
        for (a, b) in keys {
            let within =
                |expr: &Expr, part: &Part| self.uses(expr) != 0 && self.uses(expr) & !part.set == 0;
            match (within(&a, &left) && within(&b, &right), within(&b, &left) && within(&a, &right))
            {
                (true, _) => on.push((a, b)),
                (_, true) => on.push((b, a)),
                _ => self.keys.push((a, b)),
            }
        }
        for test in tests {
            let is_ready = self.uses(&test) & !(left.set | right.set) == 0;
            if is_ready { &mut filter } else { &mut self.tests }.push(test);
        }
        let (left, right, nulls) =
            (left.plan.into(), right.plan.into(), NullEquality::NullEqualsNothing);
        let join = Join::try_new(
            left,
            right,
            on,
            conjunction(filter),
            JoinType::Inner,
            JoinConstraint::On,
            nulls,
            false,
        );
        Ok(LogicalPlan::Join(join?))
    }

    fn uses(&self, expr: &Expr) -> Set {
        let slots = expr.column_refs();
        let is_used =
            |input: &LogicalPlan| slots.iter().any(|slot| input.schema().has_column(slot));
        (0..).zip(&self.inputs).filter(|(_, input)| is_used(input)).map(|(at, _)| 1 << at).sum()
    }
}
