//! Gives each noisy column `x` of the result a 95% interval, in `x_low` and `x_high`.
//!
//! The ends of each measure's intervals travel up the plan beside its value. Arithmetic and rounding
//! rise or fall with each of their operands, so their ends are among their values at the operands'
//! ends. Anything else that is computed from a noisy value has NULL for its ends.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef, ScalarValue};
use datafusion::logical_expr::{
    Cast, Expr, ExprSchemable, LogicalPlan, Operator, Projection, cast, lit,
};
use davy_analyzer::Relation;
use davy_analyzer::logical::{self, Assigned, case};
use davy_error::{Result, invalid};
use davy_functions::{Call, Member, Type};
use davy_operators::privacy::INTERVAL_SHARES;
use davy_syntax::same;

use super::measures::{Measured, as_quotient};
use crate::rules::walk::{as_kernel, kernel, size};

/// The kernels that only rise or only fall with each argument, while no divisor changes its sign.
const MONOTONE: &str = "add bround cast ceil ceil_to decimal_check divide floor floor_to greatest \
    least multiply negative round subtract";
/// An expression is computed at each corner, so one with more noisy operands or terms has no ends.
const MAX_OPERANDS: usize = 4;
const MAX_TERMS: usize = 100;
/// Nor do any have once all the ends have this many terms, which take about a second to plan.
const MAX_ALL_TERMS: usize = 10_000;

/// The slots of a value's low and high ends, for each of [`INTERVAL_SHARES`].
pub type Ends = [[Column; 2]; INTERVAL_SHARES.len()];

/// The plan that takes the place of the query's aggregation.
pub struct Released {
    pub plan: LogicalPlan,
    /// The schema of that aggregation, by which it is found.
    pub replaces: DFSchemaRef,
    /// Each measure's ends.
    pub ends: Vec<Ends>,
}

/// A value that is computed from noisy ones.
#[derive(Clone, Default)]
struct Noisy {
    measures: BTreeSet<usize>,
    ends: Option<Ends>,
}

struct Pass<'a> {
    released: Released,
    measures: &'a [Measured],
    noisy: HashMap<Column, Noisy>,
    /// The slots that the query as written does not have, which every projection must pass on.
    added: Vec<Column>,
    /// Whether the aggregation has been found in a subquery, whose value then has no ends.
    is_in_subquery: bool,
    /// The terms in all the ends so far.
    terms: usize,
}

/// Puts `released` in its place in `plan`, and adds the intervals to the result's `columns`.
pub fn finish(
    plan: LogicalPlan,
    columns: &[Member],
    released: Released,
    measures: &mut [Measured],
) -> Result<Relation> {
    let (mut noisy, mut added) = (HashMap::new(), Vec::new());
    for (at, (measured, ends)) in measures.iter().zip(&released.ends).enumerate() {
        noisy.insert(
            measured.slot.clone(),
            Noisy { measures: [at].into(), ends: Some(ends.clone()) },
        );
        added.extend(measured.quotient_of.as_ref().map(|_| measured.slot.clone()));
        added.extend(ends.iter().flatten().cloned());
    }
    let mut pass = Pass { released, measures, noisy, added, is_in_subquery: false, terms: 0 };
    let (slots, plan) = (plan.schema().columns(), pass.node(plan)?.data);
    let (noisy, mut members, mut outputs) = (pass.noisy, Vec::new(), Vec::new());
    for (column, slot) in columns.iter().zip(slots) {
        members.push(column.clone());
        outputs.push(Expr::Column(slot.clone()));
        let Some(value @ Noisy { measures: from, ends }) = noisy.get(&slot) else { continue };
        for at in from {
            measures[*at].column.get_or_insert_with(|| column.name.clone());
        }
        for (end, suffix) in ["low", "high"].iter().enumerate().filter(|_| column.ty.is_numeric()) {
            let name = format!("{}_{suffix}", column.name);
            if columns.iter().any(|other| same(&other.name, &name)) {
                invalid!(
                    "the column {name} is needed for the interval of {}; rename it",
                    column.name
                );
            }
            members.push(Member::new(&name, column.ty.clone()));
            outputs.push(match ends.as_ref().zip(value.level()) {
                Some((ends, level)) => ends[level][end].clone().into(),
                None => lit(ScalarValue::try_from(column.ty.arrow())?),
            });
        }
    }
    let outputs = outputs.into_iter().map(|value| (value, logical::slot("result"))).collect();
    Ok(Relation::empty(&members)?.computed_by(logical::project(plan, outputs)?))
}

impl Noisy {
    /// Returns which of [`INTERVAL_SHARES`] gives this value a 95% interval, if any does.
    fn level(&self) -> Option<usize> {
        INTERVAL_SHARES.iter().position(|shares| *shares >= self.measures.len())
    }
}

impl Pass<'_> {
    /// Rewrites a node, which counts as transformed only if the aggregation is below it.
    fn node(&mut self, node: LogicalPlan) -> datafusion::error::Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Aggregate(aggregate) = &node
            && Arc::ptr_eq(&aggregate.schema, &self.released.replaces)
        {
            return Ok(Transformed::yes(self.released.plan.clone()));
        }
        let node = node.map_subqueries(|query| query.map_children(|rows| self.narrow(rows)))?;
        let in_subquery = node.transformed;
        self.is_in_subquery |= in_subquery;
        let mixes_rows = matches!(node.data, LogicalPlan::Aggregate(_) | LogicalPlan::Union(_));
        let node = node.data.map_children(|input| match mixes_rows {
            true => self.narrow(input),
            false => self.node(input),
        })?;
        if !node.transformed && !in_subquery {
            return Ok(node);
        }
        let node =
            node.data.map_expressions(|expr| expr.transform_down(|part| self.mean(part)))?.data;
        for expr in node.expressions() {
            self.note(&expr, in_subquery);
        }
        Ok(Transformed::yes(match node {
            LogicalPlan::Projection(projection) => self.project(projection)?,
            node if mixes_rows => node,
            node => node.recompute_schema()?,
        }))
    }

    /// Rewrites a node whose rows go where their ends cannot follow.
    fn narrow(&mut self, node: LogicalPlan) -> datafusion::error::Result<Transformed<LogicalPlan>> {
        let (slots, node) = (node.schema().columns(), self.node(node)?);
        if !node.transformed {
            return Ok(node);
        }
        self.noisy.values_mut().for_each(|value| value.ends = None);
        node.map_data(|rows| Ok(logical::project(rows, logical::unchanged(slots))?))
    }

    /// Replaces the division that ends an average of decimals by the mechanism's own average.
    fn mean(&self, part: Expr) -> datafusion::error::Result<Transformed<Expr>> {
        let mean = as_quotient(&part).and_then(|(pair, ty)| {
            let mean = self.measures.iter().find(|at| at.quotient_of.as_ref() == Some(&pair))?;
            let call = Call::new("cast", vec![Type::Double], ty.clone());
            Some(kernel(call, vec![mean.slot.clone().into()]))
        });
        Ok(mean.map_or(Transformed::no(part), Transformed::yes))
    }

    /// Records the slot that `expr` fills as noisy, if it is computed from noisy values.
    fn note(&mut self, expr: &Expr, has_noisy_subquery: bool) {
        let Expr::Alias(alias) = expr else { return };
        let Noisy { mut measures, .. } = self.measures_in(expr);
        if has_noisy_subquery && has_subquery(expr) {
            measures.extend(0..self.measures.len());
        }
        if !measures.is_empty() {
            self.noisy.insert(Column::new_unqualified(&alias.name), Noisy { measures, ends: None });
        }
    }

    fn measures_in(&self, expr: &Expr) -> Noisy {
        let used = expr.column_refs().into_iter().filter_map(|slot| self.noisy.get(slot));
        Noisy { measures: used.flat_map(|used| used.measures.clone()).collect(), ends: None }
    }

    fn project(&mut self, projection: Projection) -> Result<LogicalPlan> {
        let Projection { mut expr, input, .. } = projection;
        let mut computed = Assigned::new();
        let passed = self.added.iter().filter(|slot| input.schema().has_column(slot));
        let passed = Vec::from_iter(passed.cloned().map(Expr::Column));
        for value in &expr {
            let Expr::Alias(alias) = value else { continue };
            let slot = Column::new_unqualified(&alias.name);
            let ends = match &*alias.expr {
                _ if !self.noisy.contains_key(&slot) => continue,
                Expr::Column(renamed) => self.noisy[renamed].ends.clone(),
                value => self.ends(value, input.schema(), &mut computed)?,
            };
            self.noisy.entry(slot).or_default().ends = ends;
        }
        self.added.extend(computed.iter().map(|(_, slot)| slot.clone()));
        expr.extend(passed);
        expr.extend(computed.into_iter().map(|(value, slot)| value.alias(slot.name)));
        Ok(LogicalPlan::Projection(Projection::try_new(expr, input)?))
    }

    /// Adds the ends of `value` to `computed`, if it has any.
    fn ends(
        &mut self,
        value: &Expr,
        input: &DFSchema,
        computed: &mut Assigned,
    ) -> Result<Option<Ends>> {
        if self.terms > MAX_ALL_TERMS || self.is_in_subquery && has_subquery(value) {
            return Ok(None);
        }
        let mut divisors = Vec::new();
        let operands = (size(value) <= MAX_TERMS).then(|| self.operands(value, &mut divisors));
        let ty = Type::from_arrow(&value.get_type(input)?);
        let (Some(..=MAX_OPERANDS), Some(ty)) = (operands.flatten(), ty) else { return Ok(None) };
        let mut slots = INTERVAL_SHARES.map(|_| ["low", "high"].map(logical::slot));
        // The levels that are too narrow for so many measures are never used.
        let Some(first) = self.measures_in(value).level() else { return Ok(None) };
        let narrowest = slots[first].clone();
        slots[..first].fill(narrowest);
        for (level, slots) in slots.iter().enumerate().skip(first) {
            let corners = self.corners(value, level)?;
            let mut is_sound = Vec::from_iter(corners.iter().cloned().map(Expr::is_not_null));
            for divisor in &divisors {
                let ends = self.corners(&cast((*divisor).clone(), Type::Double.arrow()), level)?;
                let all = |test: fn(Expr, Expr) -> Expr| {
                    let tests = ends.iter().map(|end| test(end.clone(), lit(0.0)));
                    logical::chain(Operator::And, tests).unwrap_or_default()
                };
                is_sound.push(all(Expr::gt).or(all(Expr::lt)));
            }
            let is_sound = logical::chain(Operator::And, is_sound).unwrap_or_default();
            for (name, slot) in ["least", "greatest"].into_iter().zip(slots) {
                let call = Call::new(name, vec![ty.clone(); corners.len()], ty.clone());
                let end = case([(is_sound.clone(), kernel(call, corners.clone()))], None);
                self.terms += size(&end);
                computed.push((end, slot.clone()));
            }
        }
        Ok(Some(slots))
    }

    /// Counts the noisy operands of an expression, and collects its noisy divisors. Returns `None`
    /// unless it is monotone in each operand, and each has ends.
    fn operands<'e>(&self, expr: &'e Expr, divisors: &mut Vec<&'e Expr>) -> Option<usize> {
        let is_noisy =
            |expr: &Expr| expr.column_refs().iter().any(|at| self.noisy.contains_key(at));
        match (expr, as_kernel(expr)) {
            _ if !is_noisy(expr) => Some(0),
            (Expr::Column(slot), _) => self.noisy[slot].ends.as_ref().map(|_| 1),
            (Expr::Cast(Cast { expr, .. }), _) => self.operands(expr, divisors),
            (_, Some((call, args)))
                if MONOTONE.split_whitespace().any(|name| name == call.name)
                    && call.args.iter().chain([&call.returns]).all(Type::is_numeric) =>
            {
                divisors.extend(args.get(1).filter(|by| call.name == "divide" && is_noisy(by)));
                args.iter().map(|arg| self.operands(arg, divisors)).sum()
            }
            _ => None,
        }
    }

    /// Returns `value` with its noisy operands at each combination of their ends. None can fail.
    fn corners(&self, value: &Expr, level: usize) -> Result<Vec<Expr>> {
        let corner = |mut choices: usize| {
            let step = |part: Expr| {
                if let Some(ends) =
                    part.try_as_col().and_then(|at| self.noisy.get(at)?.ends.as_ref())
                {
                    let end = ends[level][choices % 2].clone();
                    choices /= 2;
                    return Ok(Transformed::yes(end.into()));
                }
                let lenient = as_kernel(&part).map(|(call, args)| {
                    kernel(Call { lenient: true, ..call.clone() }, args.to_vec())
                });
                Ok(lenient.map_or(Transformed::no(part), Transformed::yes))
            };
            Ok(value.clone().transform_up(step)?.data)
        };
        (0..1 << self.operands(value, &mut vec![]).unwrap_or(0)).map(corner).collect()
    }
}

fn has_subquery(expr: &Expr) -> bool {
    logical::has(expr, |part| matches!(part, Expr::ScalarSubquery(_)))
}
